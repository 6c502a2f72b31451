"""Bayesian linear regression of the sites' means on the features. Time is linear in the sites, and memory bounded.

The coefficients are, in order: the imported values' discrepancy, the blocks' shifts, and the features' own. The root
of their covariance is upper triangular, so dropping its first rows and columns integrates the discrepancy out.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dsyrk

from core.arrays import Floats, Ints
from core.lazy import lazy
from core.prediction.cells import Cells
from core.prediction.features import Features
from core.prediction.hyperparameters import (
    AMPLITUDE,
    DEVIATION,
    DISCREPANCY,
    FLOOR,
    OFFSET,
    SHIFT,
    Hyperparameters,
    inverse_root,
    times_upper,
)
from core.prediction.inputs import Encoded
from core.prediction.priors import PRIORS

SWEEPS = 6
# Rows of up to this many cells are made once, and not for each pass over them.
KEPT_CELLS = 2_000_000

# Some (k,) sites, their (k, r) rows, and the (k,) prior variance that the rows leave to each alone.
Chunk = tuple[Ints, Floats, Floats]


@dataclass(frozen=True)
class Belief:
    """The mean responses of n distinct settings are  means + loadings z + √own e,  with z and e standard normal."""

    means: Floats
    loadings: Floats
    """(n, r)"""
    own: Floats
    noise: Floats
    """(n,) the variance of one response about each mean."""

    @property
    def variances(self) -> Floats:
        return np.einsum("ij,ij->i", self.loadings, self.loadings) + self.own

    def errors(self, rng: np.random.Generator, count: int) -> Floats:
        """(n, count) joint draws of the true means less `means`."""
        shared = self.loadings @ rng.standard_normal((self.loadings.shape[1], count))
        return shared + np.sqrt(self.own)[:, None] * rng.standard_normal(shared.shape)


@dataclass(frozen=True)
class Residuals:
    fitted: Floats
    """(k,) the features' fit at each site."""
    misses: Floats
    """(k,) the site's mean less that."""
    variances: Floats
    """(k,) of the site's mean about the features."""
    free: Floats
    """(k,) one less its leverage."""

    @property
    def surprises(self) -> Floats:
        """(k,) each site's squared error as the others predict it, over that error's variance."""
        return self.misses**2 / self.variances / self.free


class Regression:
    def __init__(self, features: Features, cells: Cells, learnt: Hyperparameters) -> None:
        self.features, self._cells, self.learnt = features, cells, learnt
        placement = cells.placement
        self.sparsity = learnt.sparsity.of(features.columns)
        self.blocks = placement.block_count if placement.block_count > 1 else 0
        self._foreign = features.size if placement.foreign.any() else 0
        self._columns = slice(self._foreign + self.blocks, self._foreign + self.blocks + len(features.columns))
        self.site_means, self.site_weights = cells.site_means, cells.site_weights
        if self.blocks:
            shares = cells.weights / self.site_weights[placement.sites]
            self._shares = sparse.csr_array((shares, (placement.sites, placement.blocks)))
        self.inflation = 1.0
        """Multiplies the noise and the deviations, where the sites outside the sample call for it."""

        # The noise depends on the mean. A first fit, on a bounded sample, can only take that from the values.
        count = len(self.site_means)
        stride = count * features.size // KEPT_CELLS + 1
        self._sampled = np.arange(0, count, stride)
        sample = list(self._rows(self._sampled))
        self._kept = sample if stride == 1 else None
        self.noise = self._site_noise(self.site_means, np.arange(count))
        self._solve(*self._moments(sample)[:2])
        gram, moment, total = self._moments(map(self._with_fitted_noise, self._chunks()))
        if len(self.site_means) > len(learnt.sample):
            self._refine(gram, moment, total)
        self._solve(gram, moment)

    @property
    def weights(self) -> Floats:
        """(b + r,) the posterior means of the shifts and of the features' coefficients."""
        return self._weights[self._foreign :]

    @property
    def root(self) -> Floats:
        """(b + r, b + r) times its own transpose, their covariance."""
        return self._root[self._foreign :, self._foreign :]

    @property
    def shifts(self) -> Floats:
        """(b,) from the average of the blocks."""
        shifts = self.weights[: self.blocks]
        return shifts - shifts @ self._cells.placement.block_weights if self.blocks else np.zeros(1)

    @property
    def fitted(self) -> float:
        """How many of the terms' coefficients the values determine, and not the prior."""
        return float(np.sum(1 - np.sum(self._root[self._columns] ** 2, axis=1) * self.sparsity.precisions))

    def belief(self, encoded: Encoded, at: Ints, sites: Ints) -> Belief:
        """The points at the positions `at` were measured, as these `sites`."""
        features, own = self.features.of(encoded)
        rows = np.hstack([np.zeros((len(own), self.blocks)), features]) if self.blocks else features
        # Where a setting was measured, its mean lies between the features' and that of its values less their shifts.
        errors = self._errors(sites)
        modelled = errors / (own[at] + errors)
        rows[at] *= modelled[:, None]
        rows[at, : self.blocks] = (modelled - 1)[:, None] * self.block_shares(sites)
        own[at] *= modelled
        means = rows @ self.weights
        means[at] += (1 - modelled) * self.site_means[sites]
        noise = self.learnt.noise(means)
        noise[at] = self.noise[sites]
        return Belief(means, times_upper(rows, self.root), own * self.inflation, noise * self.inflation)

    def coefficients(self, scales: Floats) -> Belief:
        """Of β, for columns that were divided by the (p,) `scales`."""
        found = np.zeros((len(scales), 1 + len(self.weights)))
        found[self.features.columns] = np.column_stack([self._weights, self._root[:, self._foreign :]])[self._columns]
        found *= (self.learnt.emphasis / scales)[:, None]
        return Belief(found[:, 0], found[:, 1:], np.zeros(len(scales)), np.zeros(len(scales)))

    def block_shares(self, sites: Ints) -> Floats:
        """(k, b) how much of each site's mean comes from each block, less the average's share."""
        if not self.blocks:
            return np.empty((len(self.site_means[sites]), 0))
        return self._shares[sites].toarray() - self._cells.placement.block_weights

    @lazy
    def residuals(self) -> Residuals:
        """Of every site."""
        return self._residuals(self._chunks())

    @lazy
    def sampled_residuals(self) -> Residuals:
        """Of a bounded, even sample of the sites."""
        return self.residuals if self._kept else self._residuals(self._rows(self._sampled))

    def _residuals(self, chunks: Iterable[Chunk]) -> Residuals:
        parts = []
        for sites, rows, own in chunks:
            fitted, variances = rows @ self._weights, (own + self._errors(sites)) * self.inflation
            free = np.maximum(1 - np.sum((rows @ self._root) ** 2, axis=1) / variances, 1e-12)
            parts.append([fitted, self.site_means[sites] - fitted, variances, free])
        return Residuals(*np.hstack(parts))

    def _errors(self, sites: Ints) -> Floats:
        """(k,) the variance that noise gives these sites' means."""
        return self.noise[sites] / self.site_weights[sites]

    def _site_noise(self, means: Floats, sites: Ints) -> Floats:
        """(k,) between the model's and what the site's own replicates show, who may only halve it."""
        cells, modelled = self._cells, self.learnt.noise(means, self._cells.placement.foreign[sites])
        pooled = (PRIORS.noise_df * modelled + cells.scatter[sites]) / (PRIORS.noise_df + cells.df[sites])
        return np.maximum(pooled, modelled / 2)

    def _with_fitted_noise(self, chunk: Chunk) -> Chunk:
        """Takes these sites' noise from the fit so far, as the chunk goes by."""
        sites, rows, _ = chunk
        means, errors = self.site_means[sites], self._errors(sites)
        share = errors / (errors + self.learnt.variance(DEVIATION))
        self.noise[sites] = self._site_noise(means - share * (means - rows @ self._weights), sites)
        return chunk

    def _chunks(self) -> Iterable[Chunk]:
        return self._kept or self._rows(np.arange(len(self.site_means)))

    def _rows(self, chosen: Ints) -> Iterator[Chunk]:
        placement = self._cells.placement
        for sites in (chosen[part] for part in self.features.chunks(len(chosen))):
            features, own = self.features.of(self.features.inputs.encode(placement.points[sites]))
            foreign = features[:, : self._foreign] * placement.foreign[sites, None]
            foreign[:, -1:] = placement.foreign[sites, None]
            yield sites, np.hstack([foreign, self.block_shares(sites), features]), own

    def _moments(self, chunks: Iterable[Chunk]) -> tuple[Floats, Floats, float]:
        """The weighted products of rows with rows, of rows with means, and of means with means."""
        size = self._foreign + self.blocks + self.features.size
        upper = np.zeros((size + 1, size + 1), order="F")
        for sites, rows, own in chunks:
            weighted = np.column_stack([rows, self.site_means[sites]]) / np.sqrt(own + self._errors(sites))[:, None]
            upper = dsyrk(1.0, weighted.T, 1.0, upper, overwrite_c=True)
        products = upper + np.triu(upper, 1).T
        if self.blocks:
            # A site that was measured in several blocks shows their differences, whatever its own mean is.
            cells, placement, at = self._cells, self._cells.placement, slice(self._foreign, self._columns.start)
            precisions = cells.weights / self.noise[placement.sites]
            shared = self._shares.T @ (self._shares * (self.site_weights / self.noise)[:, None])
            products[at, at] += np.diag(np.bincount(placement.blocks, precisions)) - shared.toarray()
            deviations = cells.means - self.site_means[placement.sites]
            products[-1, at] += np.bincount(placement.blocks, precisions * deviations)
            products[-1, -1] += precisions @ deviations**2
        return products[:-1, :-1], products[-1, :-1], products[-1, -1]

    def _prior(self) -> tuple[Floats, Floats]:
        """Each coefficient's precision, and its mean times that."""
        learnt, columns = self.learnt, len(self.features.columns)
        precisions = np.ones(self._columns.start + self.features.size)
        if self._foreign:
            precisions[:columns] = len(learnt.sparsity.precisions) / learnt.variance(DISCREPANCY)
            precisions[columns : self._foreign] = learnt.variance(AMPLITUDE) / learnt.variance(DISCREPANCY)
            precisions[self._foreign - 1] = 1 / learnt.variance(OFFSET)
        precisions[self._foreign : self._columns.start] = 1 / learnt.variance(SHIFT)
        pulls = np.zeros(len(precisions))
        precisions[self._columns], pulls[self._columns] = self.sparsity.precisions, self.sparsity.pulls
        return precisions, pulls

    def _solve(self, gram: Floats, moment: Floats) -> None:
        precisions, pulls = self._prior()
        self._root = inverse_root(gram / self.inflation + np.diag(precisions)).T
        self._weights = self._root @ ((moment / self.inflation + pulls) @ self._root)

    def _refine(self, gram: Floats, moment: Floats, total: float) -> None:
        """Brings the sites outside the sample to bear on the sparsity and on the size of the errors."""
        cells = self._cells
        least = FLOOR / (self.learnt.variance(DEVIATION) + float(np.min(self.noise / self.site_weights)))
        for _ in range(SWEEPS):
            self._solve(gram, moment)
            variances = np.einsum("ij,ij->i", self._root, self._root)
            fitted = np.sum(1 - variances * self._prior()[0])
            misfit = total - 2 * moment @ self._weights + self._weights @ gram @ self._weights
            misfit += np.sum(cells.scatter / self.noise)
            self.inflation = max((misfit + 1) / (len(cells.means) - fitted + cells.df.sum() + 1), least)
            precisions, sparsity = 1 / variances[self._columns], self.sparsity
            pulls = self._weights[self._columns] * precisions
            self.sparsity = sparsity.updated(precisions - sparsity.precisions, pulls - sparsity.pulls)
