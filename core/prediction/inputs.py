"""Points as the predictive model sees them: coded rows of one scale, and coordinates for the kernel."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, occurrences
from core.model import Model
from core.points import Points
from core.units import peaks

# Settings that a lab ran far outside the space are taken to lie this far out, so that their squares stay finite.
FAR = 1e3
# A range with no point further than this share of it from a measured one counts as covered.
REACH = 0.15


@dataclass(frozen=True)
class Encoded:
    rows: Floats
    """(n, p) coded rows whose columns are all about 1 in size."""
    unit: Floats
    """(n, f) as `Space.unit`."""


class Inputs:
    def __init__(self, model: Model) -> None:
        self.model, self.space = model, model.space
        self.scales = np.ones(model.matrix.shape[1])
        """(p,) what each coded column is divided by."""
        self.centred = model.intercept
        """Whether adding a constant to every response stays within the model."""
        if not model.intercept:
            first, largest = model.matrix[0], peaks(model.matrix)
            self.centred = bool(np.any((model.matrix == first).all(axis=0) & (first != 0)))
            sizes = np.sqrt(np.mean((model.matrix / largest) ** 2, axis=0))
            self.scales = np.where(sizes > 0, sizes * largest, 1.0)
        factors = self.space.factors
        self.curved = np.array([factor.curved for factor in factors], dtype=bool)
        """(f,) the factors with values between their ends."""
        self.curved_columns = np.zeros(len(self.scales), dtype=bool)
        """(p,) those of the terms that have only such factors."""
        for term in model.terms if self.curved.any() else ():
            self.curved_columns[term.columns] = self.curved[list(term.factors)].all()
        widths = [len(each.levels) if each.categorical and len(each.levels) > 2 else 1 for each in factors]
        self.owners = np.repeat(np.arange(len(factors)), widths)
        """(q,) the factor of each of the kernel's coordinates."""
        self._indicators = np.flatnonzero(np.repeat(widths, widths) > 1)
        self._levels = occurrences(self.owners)[self._indicators]

    def encode(self, points: Points) -> Encoded:
        return Encoded(self.rows(points), self.unit(points))

    def rows(self, points: Points) -> Floats:
        with np.errstate(over="ignore"):
            rows = self.model.rows(points) / self.scales
        return np.clip(rows, -FAR, FAR, out=rows) if len(points.coordinates) else rows

    def unit(self, points: Points) -> Floats:
        return np.clip(self.space.unit(points), -FAR, FAR) if len(self.owners) else np.empty((len(points), 0))

    def embed(self, unit: Floats) -> Floats:
        """(n, q) in which two levels of a categorical factor, or the two ends of a numeric one, lie 1 apart."""
        embedded = unit[:, self.owners]
        embedded[:, self._indicators] = (embedded[:, self._indicators] == self._levels) * np.sqrt(0.5)
        return embedded

    def novelty(self, measured: Floats) -> Callable[[Floats], Floats]:
        """How new (n, f) unit coordinates are, beside the (u, f) `measured`, in the factor where they are newest.

        It is 1 at a level that was never tried, and midway between the ends of a range that has only those. It falls
        with the sixth power of the gap, as does the variance of what a parabola misses in a smooth curve.
        """
        gaps = {}
        for index, factor in enumerate(self.space.factors):
            seen = np.unique(measured[:, index])
            if factor.curved:
                gap = max(seen[0], 1 - seen[-1], np.diff(seen).max(initial=0) / 2) > REACH
            else:
                gap = len(seen) < (len(factor.levels) if factor.categorical else 2)
            if gap:
                gaps[index] = np.concatenate([[-np.inf], seen, [np.inf]])

        def novelty(unit: Floats) -> Floats:
            widest = np.zeros(len(unit))
            for index, seen in gaps.items():
                after = np.searchsorted(seen, unit[:, index])
                widest = np.maximum(widest, np.minimum(seen[after] - unit[:, index], unit[:, index] - seen[after - 1]))
            return np.minimum(2 * widest, 1) ** 6

        return novelty


def distances(left: Floats, right: Floats) -> Floats:
    """(n, m) √5 times the distances between the rows of two arrays."""
    squares = left @ (-10 * right.T)
    squares += 5 * np.einsum("ij,ij->i", left, left)[:, None]
    squares += 5 * np.einsum("ij,ij->i", right, right)
    return np.sqrt(np.clip(squares, 0, 1e4, out=squares), out=squares)


def matern(distance: Floats) -> Floats:
    """The Matérn 5/2 correlation at `distances`. This is the hottest loop of a search, so it works in place."""
    correlation = distance / 3
    correlation += 1
    correlation *= distance
    correlation += 1
    correlation *= np.exp(-distance)
    return correlation


def matern_slope(distance: Floats) -> Floats:
    """Minus its derivative by the squared distance."""
    return 5 / 6 * (1 + distance) * np.exp(-distance)
