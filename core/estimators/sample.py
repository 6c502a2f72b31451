"""Responses in units of about 1, grouped into cells, in the form that least squares needs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from core.arrays import Bools, Floats, Ints
from core.dataset import Dataset
from core.estimators.constants import CONSTANTS
from core.estimators.linear import Solver
from core.lazy import lazy
from core.model.model import Model
from core.points import Points
from core.units import Units, peaks

# Scatter below this share of the responses' size is the machine's rounding.
PRECISION = 1e-12
_CELLS = ("points", "rows", "target", "weights", "sizes")


@dataclass(frozen=True, eq=False)
class Sample:
    """n responses in u cells, each one setting in one block. Replicates therefore cost almost nothing.

    `rows` and `target` carry the roots of the `weights`, so that their errors have one variance. Whitening mixes the
    cells further, to the same end.
    """

    model: Model
    units: Units
    peaks: Floats
    """(p,) the size of each column of `actions`; 1 in a table, whose columns are scaled already."""
    points: Points
    """(u,)"""
    blocks: Ints
    """(u,) numbered from 0."""
    rows: Floats
    """(u, p) the coded settings, divided by `peaks`."""
    target: Floats
    """(u,) the cells' means."""
    weights: Floats
    """(u,) the precision of each mean, relative to one response."""
    sizes: Floats
    """(u,) how many responses each cell is worth. A censored one is worth less than 1."""
    index: Ints
    """(n,) each response's cell."""
    deviations: Floats
    """(n,) of the responses from their cell's mean."""
    floor: float
    """The variance that the machine's rounding alone could give."""
    resolution: float
    """The step between the values that responses can take; 0 if there is none."""

    @classmethod
    def of(cls, model: Model, dataset: Dataset, units: Units | None = None) -> "Sample":
        """There must be a response. By default the `units` bring all of them within ±1."""
        first, index = dataset.replicates
        blocks = np.unique(dataset.blocks, return_inverse=True)[1]
        if blocks.any():
            _, first, index = np.unique(blocks * len(first) + index, return_index=True, return_inverse=True)
        points = dataset.points[first]
        rows = model.rows(points)
        scales = np.ones(rows.shape[1]) if model.intercept else peaks(rows)
        rows /= scales
        units = units or dataset.units.spanning(dataset.levelled)
        values, ones = units.standardise(dataset.levelled), np.ones(len(first))
        # Values that differ at all do so by 1e-16 of their size, which bounds the offset.
        floor = (PRECISION * (1 + 1e-3 * min(abs(units.centre / 2 / units.scale), 1e16))) ** 2
        step = dataset.resolution * (dataset.units.scale / units.scale)
        blank = cls(model, units, scales, points, blocks[first], rows, ones, ones, ones, index, values, floor, step)
        return blank.holding(values)

    def holding(self, values: Floats, precisions: Floats | None = None) -> "Sample":
        """With other (n,) values, which may have (n,) precisions."""
        precisions = np.ones(len(values)) if precisions is None else precisions
        sizes = self.totals(precisions)
        means = self.totals(precisions * values) / sizes
        deviations = np.sqrt(precisions) * (values - means[self.index])
        return replace(self.weighted(sizes), target=np.sqrt(sizes) * means, sizes=sizes, deviations=deviations)

    def weighted(self, weights: Floats) -> "Sample":
        factors = np.sqrt(weights / self.weights)
        if (factors == 1).all():
            return self
        return replace(self, rows=self.rows * factors[:, None], target=self.target * factors, weights=weights)

    def capped(self) -> "Sample":
        """Weighted so that no cell drowns the rest. Replicates average out noise, but not what a model omits."""
        return self.weighted(self.capped_weights)

    def by_cells(self) -> "Sample":
        """With each cell as one response, so that the noise is judged between cells alone."""
        count = len(self)
        return replace(self, sizes=np.minimum(self.sizes, 1), index=np.arange(count), deviations=np.zeros(count))

    def thinned(self) -> "Sample":
        """With at most so many cells that kernels are quick."""
        if len(cells := self.landmarks) == len(self):
            return self
        kept = np.isin(self.index, cells)
        parts: dict[str, Any] = {name: getattr(self, name)[cells] for name in _CELLS}
        blocks, index = np.unique(self.blocks[cells], return_inverse=True)[1], np.searchsorted(cells, self.index[kept])
        return replace(self, **parts, blocks=blocks, index=index, deviations=self.deviations[kept])

    def within_blocks(self, ratio: float = np.inf) -> "Sample":
        """Whitened for shifts between blocks whose variance is `ratio` times that of a response."""
        if not self.blocks.any():
            return self
        return replace(self, rows=self.demean(self.rows, ratio), target=self.demean(self.target, ratio))

    def demean(self, values: Floats, ratio: float = np.inf) -> Floats:
        """(u, …) less the part of their block's mean that such shifts explain (Fuller and Battese)."""
        parts = 1 - 1 / np.sqrt(1 + ratio * self.block_weights)
        demeaned = values - (self.block_basis * parts) @ (self.block_basis.T @ values)
        return np.where(np.abs(demeaned) > PRECISION * np.abs(values), demeaned, 0)

    def piled(self, values: Floats) -> Bools:
        """(n,) which of the values sit at a limit, such as a yield of 0 or 100. They show no scatter."""
        piled = np.zeros(len(values), dtype=bool)
        for end in (values == values.min(), values == values.max()):
            if np.count_nonzero(end) > 2 and self.votes @ end > CONSTANTS.pile * self.votes.sum():
                piled |= end
        return piled

    def totals(self, values: Floats) -> Floats:
        """(n,) values summed over each of the u cells."""
        return np.asarray(np.bincount(self.index, values, len(self)), dtype=np.float64)

    def __len__(self) -> int:
        return len(self.rows)

    @lazy
    def solver(self) -> Solver:
        """For all columns."""
        return Solver(self.rows)

    @lazy
    def landmarks(self) -> Ints:
        """All cells or, of too many for a kernel, a systematic sample in proportion to leverage: few from a crowd."""
        most = CONSTANTS.kernel_cells
        if len(self) <= most:
            return np.arange(len(self))
        total = np.cumsum(np.ones(len(self)) if self.wide else self.solver.leverages)
        return np.unique(np.searchsorted(total, (np.arange(most) + 0.5) * total[-1] / most))

    @lazy
    def block_weights(self) -> Floats:
        """(b,)"""
        return np.asarray(np.bincount(self.blocks, self.weights), dtype=np.float64)

    @lazy
    def block_basis(self) -> sparse.csr_array:
        """(u, b) orthonormal directions in which the blocks shift the target."""
        entries = np.sqrt(self.weights / self.block_weights[self.blocks])
        return sparse.csr_array((entries, self.blocks, np.arange(len(self) + 1)))

    @lazy
    def counts(self) -> Floats:
        """(u,) the responses in each cell."""
        return np.bincount(self.index).astype(np.float64)

    @lazy
    def votes(self) -> Floats:
        """(n,) each response's say in what is usual, which replicates share."""
        return (self.capped_weights / self.counts)[self.index]

    @lazy
    def scatter(self) -> float:
        """The sum of squares of pure error."""
        return float(self.deviations @ self.deviations)

    @lazy
    def replicates(self) -> float:
        """The degrees of freedom of `scatter`."""
        return float(np.maximum(self.sizes - 1, 0).sum())

    @lazy
    def cells(self) -> float:
        """The degrees of freedom of `target`."""
        return float(np.minimum(self.sizes, 1).sum())

    @lazy
    def preference(self) -> Floats:
        """(p,) factors just above 1 that break ties between columns by the responses, and not by order or name."""
        return 1 + 1e-7 * np.abs(np.sin(1 + 7 * self.target) @ self.rows) / np.sqrt(self.weights.sum())

    @lazy
    def wide(self) -> bool:
        """There are fewer cells than parameters, so only sparsity can tell the effects apart."""
        return len(self) < self.model.rank and len(self) < int(np.count_nonzero(self.rows.any(axis=0)))

    @property
    def capped_weights(self) -> Floats:
        return np.minimum(self.weights, CONSTANTS.replicate_cap * max(np.sort(self.weights)[len(self) // 2], 1))
