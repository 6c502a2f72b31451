"""The learnt model as a linear one in r features: coded columns, the Gaussian process, and a constant.

The process is expanded on inducing points (Snelson and Ghahramani, 2006), which is exact while those are all the
measured settings. What the features miss joins each setting's own deviation.
"""

from collections.abc import Callable, Iterator

import numpy as np

from core import limits
from core.arrays import Floats, Ints
from core.prediction.cells import Cells
from core.prediction.hyperparameters import AMPLITUDE, DEVIATION, FLOOR, Hyperparameters, inverse_root, times_upper
from core.prediction.inputs import Encoded, Inputs, distances, matern
from core.prediction.priors import PRIORS

CHUNK_CELLS = 50_000
# Of more columns than this, and than measured settings, only the likeliest to matter get a coefficient.
COLUMNS = 500
# Beside the sample, this many of the highest and of the lowest means are inducing points.
EXTREMES = 48


class Features:
    def __init__(self, inputs: Inputs, cells: Cells, learnt: Hyperparameters) -> None:
        self.inputs, self._learnt = inputs, learnt
        self._scales = learnt.inverse_lengths[inputs.owners]
        placement, order = cells.placement, np.argsort(cells.site_means, kind="stable")
        sites = np.concatenate([learnt.sample, order[:EXTREMES], order[-EXTREMES:]])
        sites = sites[np.unique(placement.keys[sites], return_index=True)[1]]
        unit = inputs.unit(placement.points)
        self._novelty = inputs.novelty(unit)
        self._inducing = inputs.embed(unit[sites]) * self._scales
        self._expand = np.empty((0, 0))
        if learnt.smooth:
            kernel = matern(distances(self._inducing, self._inducing)) + FLOOR * np.eye(len(sites))
            self._expand = np.sqrt(learnt.variance(AMPLITUDE)) * inverse_root(kernel).T
        self.columns = self._screen(cells)
        """The coded columns that are features. They come first."""
        self.size = len(self.columns) + len(self._expand) + 1
        self._left_out = 1 / learnt.sparsity.precisions
        self._left_out[self.columns] = 0

    def of(self, encoded: Encoded) -> tuple[Floats, Floats]:
        """(n, r) features, and (n,) the prior variance that they leave to each point alone."""
        inputs, learnt, columns = self.inputs, self._learnt, len(self.columns)
        features = np.empty((len(encoded.rows), self.size))
        own = np.full(len(features), learnt.variance(DEVIATION))
        rows, unit = encoded.rows * learnt.emphasis, encoded.unit
        if columns < rows.shape[1]:
            own += rows**2 @ self._left_out
            rows = rows[:, self.columns]
        features[:, :columns] = rows
        features[:, -1] = inputs.centred
        own += PRIORS.untried * self._novelty(unit)
        if learnt.smooth:
            expansion = self._expansion(inputs.embed(unit) * self._scales)
            features[:, columns:-1] = expansion
            own += np.maximum(learnt.variance(AMPLITUDE) - np.einsum("ij,ij->i", expansion, expansion), 0)
        return features, own

    def remainder(self, encoded: Encoded) -> tuple[Floats, Callable[[int], Floats]]:
        """The process beyond the features, which `of` counts as each point's own though neighbours share it.

        Gives its (n,) variances, and a function from one of the points to its (n,) covariances with them all.
        """
        amplitude, scaled = self._learnt.variance(AMPLITUDE), self.inputs.embed(encoded.unit) * self._scales
        expansion = self._expansion(scaled)

        def covariances(at: int) -> Floats:
            return amplitude * matern(distances(scaled, scaled[at : at + 1]))[:, 0] - expansion @ expansion[at]

        return amplitude - np.einsum("ij,ij->i", expansion, expansion), covariances

    def chunks(self, count: int) -> Iterator[slice]:
        """Slices of `count` points, each small enough to be coded at once."""
        size = CHUNK_CELLS // (len(self.inputs.scales) + len(self._scales) + len(self._expand)) + 64
        return (slice(start, start + size) for start in range(0, count, size))

    def _expansion(self, scaled: Floats) -> Floats:
        return times_upper(matern(distances(scaled, self._inducing)), self._expand)

    def _screen(self, cells: Cells) -> Ints:
        """The columns that stood out in the sample, and those that go with the means of all the sites."""
        precisions, means = self._learnt.sparsity.precisions, cells.site_means
        count = min(max(COLUMNS, len(means)), limits.TERMS)
        if len(precisions) <= max(count, len(means)):
            return np.arange(len(precisions))
        products = np.zeros(len(precisions))
        for chunk in self.chunks(len(means)):
            products += means[chunk] @ self.inputs.rows(cells.placement.points[chunk])
        scores = np.abs(products)
        scores[np.argsort(precisions, kind="stable")[: count // 2]] = np.inf
        return np.sort(np.argsort(-scores, kind="stable")[:count])
