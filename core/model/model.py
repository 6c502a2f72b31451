"""How coded columns relate to factors, and to the effects that are reported."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Bools, Floats, Ints
from core.model.blending import Blend
from core.model.coding import Coding
from core.model.terms import Members, is_square
from core.points import UNLISTED, Points
from core.space import Space
from core.space.identity import digests


@dataclass(frozen=True)
class Term:
    """A main effect, interaction or square: a block of columns and the effects reported for it."""

    name: str
    factors: Members
    """Indices into the space's factors: (i,), (i, j), or (i, i) for a square. Empty for a column of `actions`."""
    columns: slice
    effects: slice
    chain: tuple[Members, ...] = ()
    """Of an alias chain: the terms that share its one column, of which `factors` is the first. The term's first
    effect is their sum, and the rest are their own, aliased; squares that `auto` added have none of their own."""

    @property
    def square(self) -> bool:
        return is_square(self.factors)


@dataclass(frozen=True, eq=False)
class Model:
    """A response is row · β + noise over p coded columns, and the m reported effects are `contrasts` β.

    A numeric factor is one column on [-1, 1]. A categorical factor with two levels is one column of ±1; with L > 2
    it is L centred indicators, 1[level] − 1/L, so that no level is a reference. The parts of a mixture are centred
    on the average blend. Interactions are products. The columns are therefore not independent: β is not unique, but
    each effect that is not aliased is.
    """

    space: Space
    coding: Coding | None
    """None for `actions`, whose rows are their own columns."""
    matrix: Floats
    """(K, p) the coded candidates, retired ones included; (0, p) where they are not listed."""
    terms: tuple[Term, ...]
    names: tuple[str, ...]
    """(m,) `temp`, `ligand[XPhos]`, `a:b`."""
    contrasts: csr_array
    """(m, p); the identity for `actions`."""
    aliased: Bools
    """(m,) effects that the candidates on offer cannot tell apart from others."""
    aliased_with: tuple[tuple[str, ...], ...]
    """(m,) the names of those others, cut short where they are many."""
    per_unit: Floats
    """(m,) multiplies an effect to give it per original unit; NaN where it has no numeric factor or a log scale."""
    rank: int
    """Free parameters, the intercept included. In a finished table it may exceed the number of rows."""
    offered_rank: int
    """Without those that only retired levels and candidates can measure."""
    notes: tuple[str, ...] = ()
    """What the space and the model set aside, alias or approximate, in sentences."""
    blends: tuple[Blend, ...] = ()
    auto: bool = False
    """The squares were added to allow for curvature, and not asked for by name."""
    for_design: bool = True
    """False for the rows of a finished table."""

    @property
    def intercept(self) -> bool:
        """If true, column 0 is all ones and belongs to no term."""
        return self.coding is not None

    @property
    def reduced(self) -> bool:
        """The candidates span less than a complete grid would, so that the effects do not make up the whole model."""
        return self.coding is not None and self.offered_rank < self.coding.free

    def code(self, coordinates: Floats) -> Floats:
        """(n, f) coordinates to (n, p) coded rows."""
        for blend in self.blends:
            coordinates = blend.unround(coordinates)
        return coordinates if self.coding is None else self.coding.code(coordinates)

    def rows(self, points: Points) -> Floats:
        """(n, p) the coded points, in a new array."""
        if not len(points.coordinates):
            return self.matrix[points.candidates]
        return np.array(self.code(self.space.coordinates_of(points)))

    def gather(self, points: Points) -> tuple[Floats, Ints]:
        """The points' distinct coded rows (u, p), listed ones first, and each point's index (n,) into them."""
        listed = points.candidates != UNLISTED
        index = np.empty(len(points), dtype=np.int64)
        candidates, index[listed] = np.unique(points.candidates[listed], return_inverse=True)
        rows = self.matrix[candidates]
        if len(points.coordinates):
            _, first, inverse = np.unique(digests(points.coordinates), return_index=True, return_inverse=True)
            index[~listed] = len(rows) + inverse
            rows = np.concatenate([rows, self.code(points.coordinates[first])])
        return rows, index
