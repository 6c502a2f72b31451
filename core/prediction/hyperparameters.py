"""The variances and lengths that best explain a bounded sample of the cells: their maximum a posteriori.

They climb the marginal likelihood by Rprop while expectation propagation settles the sparse coefficients.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dpotrf, dtrtri

from core.arrays import Bools, Floats, Ints
from core.prediction.cells import Cells
from core.prediction.inputs import Inputs, distances, matern, matern_slope
from core.prediction.priors import PRIORS, Hypothesis, LogNormal
from core.prediction.sparsity import Sparsity

SAMPLE = 160
STEPS = 20
# The least variance, which keeps noise-free responses from making a covariance singular.
FLOOR = 1e-7
NOISE, SLOPE, IMPORTED_NOISE, DEVIATION, AMPLITUDE, SHIFT, OFFSET, DISCREPANCY, LENGTHS = range(9)


@dataclass(frozen=True)
class Hyperparameters:
    """As named in `priors`."""

    smooth: bool
    """The hypothesis has a Gaussian process."""
    emphasis: Floats
    """(p,) what it multiplies the columns by."""
    logs: Floats
    least_noise: float
    span: tuple[float, float]
    """Of the measured means. The noise is taken to stay level beyond them."""
    sparsity: Sparsity
    sample: Ints
    """The sites that they were learnt from."""
    evidence: float = 0.0
    """The log of the marginal likelihood times the prior, as a share of the prior's peak."""

    def variance(self, which: int) -> float:
        return float(np.exp(self.logs[which]))

    @property
    def inverse_lengths(self) -> Floats:
        """(f,)"""
        return np.exp(self.logs[LENGTHS:] / 2)

    def noise(self, means: Floats, foreign: Bools | bool = False) -> Floats:
        """(n,) the variance of one response about each of these means."""
        logs = self.logs[NOISE] + self.logs[SLOPE] * np.clip(means, *self.span) + self.logs[IMPORTED_NOISE] * foreign
        return self.least_noise + np.exp(logs)


def learn(inputs: Inputs, cells: Cells, least_noise: float, hypothesis: Hypothesis) -> Hyperparameters:
    placement, chosen = cells.placement, _sample(cells)
    sites, site = np.unique(placement.sites[chosen], return_inverse=True)
    points, foreign = placement.points[sites][site], placement.foreign[sites][site]
    means, shares = cells.means[chosen], 1 / cells.weights[chosen]
    emphasis = np.where(inputs.curved_columns, hypothesis.curved, 1.0)
    rows, unit = inputs.rows(points) * emphasis, inputs.unit(points)
    embedded = inputs.embed(unit)
    smooth, mixed = hypothesis.amplitude is not None, bool(foreign.any())

    # The parts of the covariance whose shapes are fixed.
    parts = {DEVIATION: (site[:, None] == site).astype(float)}
    if placement.block_count > 1:
        shifts = (placement.blocks[chosen, None] == np.arange(placement.block_count)) - placement.block_weights
        parts[SHIFT] = shifts @ shifts.T
    if mixed:
        parts[OFFSET] = both = np.outer(foreign, foreign).astype(float)
        parts[DISCREPANCY] = both * (rows @ rows.T) / rows.shape[1]
    # A much-repeated site must not decide the noise everywhere: it may sit at a ceiling.
    first = np.unique(site, return_index=True)[1]
    df = 1 / (1 / np.maximum(cells.df[sites], 1e-300) + 1 / PRIORS.noise_df)
    scatter = cells.scatter[sites] / np.maximum(cells.df[sites], 1)

    centres, widths = _priors(inputs, hypothesis, _has_whole_plots(unit, placement.blocks[chosen]))
    rprop = Rprop(centres.copy(), np.minimum(widths / 2, 0.4))
    sparsity = Sparsity.prior(rows.shape[1], hypothesis.counts)
    span, fitted = (float(cells.means.min()), float(cells.means.max())), means
    for _ in range(STEPS if smooth else STEPS - 5):
        known = Hyperparameters(smooth, emphasis, rprop.position, least_noise, span, sparsity, sites)
        variances, noise = np.exp(known.logs), known.noise(fitted, foreign)
        covariance = (rows / sparsity.precisions) @ rows.T + float(inputs.centred)
        for which, part in parts.items():
            covariance += variances[which] * part
        if smooth:
            scaled = embedded * known.inverse_lengths[inputs.owners]
            distance = distances(scaled, scaled)
            correlation = matern(distance)
            amplitude = variances[AMPLITUDE] + (variances[DISCREPANCY] * both if mixed else 0)
            covariance += amplitude * correlation
        covariance.flat[:: len(rows) + 1] += noise * shares
        whiten = inverse_root(covariance)
        locations = sparsity.pulls / sparsity.precisions
        residuals = whiten @ (means - rows @ locations)
        weights = whiten.T @ residuals

        # Twice the slope of the log likelihood along any change of the covariance is its inner product with this.
        slope = np.outer(weights, weights) - whiten.T @ whiten
        gradient = np.zeros(len(centres))
        by_noise = slope.diagonal() * shares
        by_noise[first] += df * (scatter / noise[first] - 1) / noise[first]
        by_noise *= noise - least_noise
        gradient[:DEVIATION] = by_noise.sum(), by_noise @ np.clip(fitted, *span), by_noise @ foreign
        for which, part in parts.items():
            gradient[which] = variances[which] * np.vdot(slope, part)
        if smooth:
            gradient[AMPLITUDE] = variances[AMPLITUDE] * np.vdot(slope, correlation)
            if mixed:
                gradient[DISCREPANCY] += variances[DISCREPANCY] * np.vdot(slope, both * correlation)
            slope *= amplitude * matern_slope(distance)
            by_column = np.einsum("ij,ij->j", scaled, slope @ scaled - slope.sum(axis=1)[:, None] * scaled)
            gradient[LENGTHS:] = 2 * np.bincount(inputs.owners, by_column)
        gradient[SLOPE] -= 2 * np.sign(known.logs[SLOPE]) / PRIORS.noise_slope
        rprop.step(gradient / 2 - (known.logs - centres) / widths**2)

        fitted = means - noise * shares * weights
        whitened = whiten @ rows
        seen = np.einsum("ij,ij->j", whitened, whitened)
        left = np.maximum(1 - seen / sparsity.precisions, 1e-10)
        cavities = seen / left, (locations * seen + residuals @ whitened) / left
        sparsity = sparsity.updated(*cavities)

    evidence = np.log(whiten.diagonal()).sum() - residuals @ residuals / 2 + known.sparsity.correction(*cavities)
    evidence -= df @ (np.log(noise[first]) + scatter / noise[first]) / 2
    evidence -= np.sum(((known.logs - centres) / widths) ** 2) / 2 + abs(known.logs[SLOPE]) / PRIORS.noise_slope
    return Hyperparameters(smooth, emphasis, rprop.position, least_noise, span, sparsity, sites, float(evidence))


def _has_whole_plots(unit: Floats, blocks: Ints) -> bool:
    """Whether some factor varies between the blocks of these (c, f) settings, and within none."""
    _, first, block = np.unique(blocks, return_index=True, return_inverse=True)
    return bool(np.any((unit == unit[first][block]).all(axis=0) & (unit != unit[0]).any(axis=0)))


def _priors(inputs: Inputs, hypothesis: Hypothesis, whole_plots: bool) -> tuple[Floats, Floats]:
    """The means and standard deviations of the hyperparameters' logarithms."""
    count = max(len(inputs.curved), 2)
    lengths = [PRIORS.range_distance if curved else PRIORS.level_distance for curved in inputs.curved]
    priors = [
        hypothesis.noise,
        LogNormal(1, np.inf),
        PRIORS.imported_noise,
        hypothesis.deviation,
        hypothesis.amplitude or LogNormal(1, 1),
        PRIORS.whole_plot_shift if whole_plots else PRIORS.shift,
        PRIORS.offset,
        PRIORS.discrepancy,
        *(LogNormal(each.median / count, each.width) for each in lengths),
    ]
    return np.log([each.median for each in priors]), np.array([each.width for each in priors])


def inverse_root(matrix: Floats) -> Floats:
    """L⁻¹, where L Lᵀ is the positive definite `matrix`, whose diagonal is raised in place to cover rounding."""
    matrix.flat[:: len(matrix) + 1] *= 1 + 1e-12
    root, failure = dpotrf(matrix, lower=True, clean=True)
    if failure:
        raise np.linalg.LinAlgError("A covariance is not positive definite.")
    return dtrtri(root, lower=True, overwrite_c=True)[0]


def times_upper(rows: Floats, upper: Floats) -> Floats:
    """The product with an upper triangular matrix, which takes half of the work."""
    return dtrmm(1.0, upper.T, rows.T, lower=True).T


def _sample(cells: Cells) -> Ints:
    """The most replicated cells of each source in turn. Choosing on the responses would bias what is learnt."""
    count, foreign = len(cells.means), cells.placement.foreign[cells.placement.sites]
    if count <= SAMPLE:
        return np.arange(count)
    order = np.argsort(np.random.default_rng(0).random(count) - cells.weights)
    turns = np.where(foreign[order], np.cumsum(foreign[order]), np.cumsum(~foreign[order]))
    return order[np.argsort(turns, kind="stable")[:SAMPLE]]


class Rprop:
    """Resilient propagation (Riedmiller and Braun, 1993): each step grows while its slope keeps its sign. It needs no
    fixed objective, which a line search would, and so tolerates the sparsity moving underneath it.
    """

    def __init__(self, position: Floats, steps: Floats) -> None:
        self.position, self._steps, self._signs = position, steps, np.zeros(len(position))

    def step(self, gradient: Floats) -> None:
        signs = np.where(np.abs(gradient) > 1e-6, np.sign(gradient), 0)
        agreement = signs * self._signs
        self._steps = np.minimum(self._steps * np.where(agreement < 0, 0.5, 1 + 0.3 * agreement), 1.5)
        self._signs = signs
        self.position = np.clip(self.position + signs * self._steps, np.log(FLOOR), np.log(100))
