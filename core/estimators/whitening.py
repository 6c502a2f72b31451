"""Generalised least squares: the cells are mixed until their errors are independent and alike.

Three things tie errors together, and each is a variance component. A setting's deviation from the model is shared by
its replicates. A block's shift is shared by its cells. And interactions that the model omits are shared by settings
that have levels in common: draws spread over the space average them out, but greedy measurements crowd into one
corner, where they pass for effects.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from core.arrays import Floats, Ints
from core.estimators.anova import Anova
from core.estimators.constants import CONSTANTS
from core.estimators.regression import Regression, working_columns
from core.estimators.sample import Sample

# The ratios of a component's variance to that of the noise, among which the likeliest is sought.
RATIOS = np.concatenate([[0], np.geomspace(0.03, 300, 17)])


@dataclass(frozen=True)
class Whitened:
    sample: Sample
    noise: float
    """The variance of one response about the model, within a block."""
    interactions: float = 0.0
    """The share of that which is put down to omitted interactions, where the cells crowd."""
    block_df: float = np.inf
    """The degrees of freedom on which the variation between blocks is judged."""
    additive: Sample | None = None
    """Where `sample` allows for interactions, the same without that allowance."""


def whiten(sample: Sample, pilot: Ints) -> Whitened:
    columns = working_columns(sample, pilot)
    sample, noise = weigh_replicates(sample, columns)
    omitted, shapes, expected = _omitted(sample)
    if not sample.blocks.any() and not omitted.size + shapes.size:
        return Whitened(sample, noise)

    fit = Regression.of(sample, columns)
    likelihood = Likelihood(fit, omitted)
    shifts = likelihood.block_ratio(0)
    if shapes.size and fit.error.df >= 1:
        # A design at the ends of a range could never refute a jump between them, so jumps must be shown.
        jumping = Likelihood(fit, both := np.hstack([omitted, shapes]))
        if likelihood.profile(shifts)[0].min() - jumping.profile(shifts)[0].min() > CONSTANTS.refuted:
            likelihood, omitted = jumping, both
        else:
            shapes = shapes[:, :0]
    if interactions := likelihood.interaction_ratio(shifts, expected):
        shifts = likelihood.block_ratio(interactions)
    whitened, block_df = sample.within_blocks(shifts), np.inf
    if sample.blocks.any():
        used = sample.block_basis.T @ Regression.of(whitened, columns).solver.basis
        block_df = max(len(used) - float(np.sum(used**2)), 0)
    if not interactions:
        return Whitened(whitened, noise, 0.0, block_df)
    allowing, additive = (
        decorrelate(whitened, np.sqrt(interactions) * sample.demean(each, shifts)) for each in (omitted, shapes)
    )
    return Whitened(allowing, noise, interactions / (1 + interactions), block_df, additive)


def weigh_replicates(sample: Sample, columns: Ints | None) -> tuple[Sample, float]:
    """Where settings deviate from the model, replicates count for less. Also the variance of one response."""
    fit = Regression.within_blocks(sample, columns)
    if sample.wide:
        # Faint effects may hide in a much-repeated setting, and never show as a lack of fit.
        return sample.capped().by_cells(), fit.variance
    if fit.misfit_chance >= CONSTANTS.test_level:
        return sample, fit.variance
    # Weighted by the counts, τ² may rest on the one difference between two much-repeated settings.
    deviation = max(fit.deviation, Regression.within_blocks(sample.capped(), columns).deviation)
    noise = max(fit.pure_error.mean, sample.floor)
    return sample.weighted((noise + deviation) / (noise / sample.sizes + deviation)).by_cells(), noise + deviation


def decorrelate(sample: Sample, features: Floats) -> Sample:
    """For errors with the covariance I + F Fᵀ. The symmetric root keeps each new cell close to an old one."""
    spectrum, directions = np.linalg.eigh(features.T @ features)
    roots = np.sqrt(1 + np.maximum(spectrum, 0))
    core = (directions / (roots * (roots + 1))) @ directions.T
    rows, target = (each - features @ (core @ (features.T @ each)) for each in (sample.rows, sample.target))
    return replace(sample, rows=rows, target=target)


def _omitted(sample: Sample) -> tuple[Floats, Floats, float]:
    """`Anova.omitted`, but nothing unless the cells crowd, and the variance to expect of it."""
    if sample.model.intercept and (anova := Anova(sample)).crowded:
        interactions, shapes = (each * np.sqrt(sample.weights)[:, None] for each in anova.omitted())
        return interactions, shapes, CONSTANTS.interaction_size * anova.strengths.sum()
    nothing = np.empty((len(sample), 0))
    return nothing, nothing, 0.0


class Likelihood:
    """Restricted maximum likelihood, through Henderson's equations. Ratios are to the variance of the noise."""

    def __init__(self, fit: Regression, omitted: Floats) -> None:
        self._sample, self._df, self._omitted = fit.sample, fit.error.df, omitted.shape[1]
        columns = np.column_stack([omitted, fit.solver.basis, fit.residuals])
        self._gram, self._means = columns.T @ columns, fit.sample.block_basis.T @ columns
        self._gram[-1, -1] += fit.sample.scatter + fit.sample.floor * max(self._df, 1)
        self._profiles: dict[float, Floats] = {}

    def block_ratio(self, interactions: float) -> float:
        if not self._sample.blocks.any() or self._df < 1:
            return 0.0
        from scipy.optimize import minimize_scalar

        found = minimize_scalar(
            lambda log: self._deviance(self._ratio(log), interactions)[0], bounds=(0, 25), options={"xatol": 0.01}
        )
        return self._ratio(found.x)

    def interaction_ratio(self, shifts: float, expected: float, evidence: float = 0.0) -> float:
        """The likeliest, or else the largest that the data cannot refute, up to that of the `expected` variance.

        Crowded cells can hardly tell interactions from noise, and real responses nearly always have some. The
        likeliest counts as 0 unless it gains this much `evidence`, which is twice a log likelihood ratio.
        """
        if not self._omitted or self._df < 1:
            return 0.0
        deviances, noises = self.profile(shifts)
        best, usual = int(deviances.argmin()), int(np.count_nonzero(RATIOS[:-1] * noises[:-1] < expected))
        best *= deviances[0] - deviances[best] > evidence
        plausible = np.flatnonzero(deviances[: usual + 1] - deviances.min() < CONSTANTS.refuted)
        return float(RATIOS[plausible.max(initial=best)])

    def profile(self, shifts: float) -> Floats:
        """(2, r) the deviance and the variance of the noise at each of the `RATIOS` for interactions."""
        if shifts not in self._profiles:
            self._profiles[shifts] = np.transpose([self._deviance(shifts, ratio) for ratio in RATIOS])
        return self._profiles[shifts]

    def _ratio(self, log: float) -> float:
        """From the log of the factor by which shifts inflate the variance of a usual block's mean."""
        return float(np.expm1(log) / self._sample.block_weights.mean())

    def _deviance(self, shifts: float, interactions: float) -> tuple[float, float]:
        """−2 ln of the likelihood, but for a constant, and the variance of the noise."""
        inflation, random = shifts * self._sample.block_weights, np.arange(self._omitted)
        gram = self._gram - (self._means.T * (inflation / (1 + inflation))) @ self._means
        gram[: len(random)] *= np.sqrt(interactions)
        gram[:, : len(random)] *= np.sqrt(interactions)
        gram[random, random] += 1
        factor, failed = lapack.dpotrf(gram)
        if failed:
            return 1e30, 0.0
        logs = 2 * np.log(factor.diagonal())
        return self._df * logs[-1] + logs[:-1].sum() + np.log1p(inflation).sum(), np.exp(logs[-1]) / self._df
