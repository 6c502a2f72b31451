"""PopArt's step, the pilot plus Q⁻¹ times the mean of row × residual, and the one interval of each effect."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from core.arrays import Floats, Ints
from core.estimators.constants import CONSTANTS
from core.estimators.inverse import FullInverse, SparseInverse
from core.estimators.regression import Regression
from core.estimators.whitening import Whitened

CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class Step:
    """The m effects, in the sample's units. NaN where nothing can be said."""

    estimates: Floats
    margins: Floats
    """Half the width of intervals that hold all at once."""
    scores: Floats
    """How far each estimate is from 0, as a standard normal score."""
    sparse: bool
    """Most intervals count on sparsity."""

    def at_least(self, other: "Step") -> "Step":
        """With margins no narrower than the other's, and scores that shrink in proportion."""
        margins = np.where(other.margins > self.margins, other.margins, self.margins)
        return replace(self, margins=margins, scores=self.scores * self.margins / margins)


@dataclass(frozen=True)
class Intervals:
    """What all the intervals of a fit share."""

    whitened: Whitened
    chances: Floats
    """(m,) that each misses."""
    rounded: bool
    """The sample's resolution comes from rounding, which repeats its error where the noise is small."""
    piled: float
    """The share of the responses at a limit. A crowd on such a plateau hides what the model omits elsewhere."""

    @property
    def confidence(self) -> float:
        """The paper's L = ln(2m / δ)."""
        return float(np.log(2 / self.chances.max()))

    def step(self, pilot: Ints) -> Step:
        sample = self.whitened.sample
        model = sample.model
        small = Regression.of(sample, pilot)
        effects = np.flatnonzero(~model.aliased)
        results = np.full((3, len(model.names)), np.nan)
        if not sample.wide or 2 * len(sample) > model.rank:
            full = Regression.of(sample)
            # Columns that pass for noise are pooled with it, as in the analysis of an unreplicated factorial.
            pooled = (small.error - full.error).chance(full.error, sample.floor) > CONSTANTS.test_level
            pooled &= full.error.df < model.rank
            results[:, effects] = self._correct(small if pooled else full, FullInverse(full), effects)

        sparse = np.isnan(results[1]) & ~model.aliased
        chosen = effects if 2 * len(sample) < 3 * model.rank else np.flatnonzero(sparse)
        if len(chosen):
            if small.misfit_chance < CONSTANTS.test_level:
                small = Regression.of(sample.capped().by_cells(), pilot)
            inverse = SparseInverse(small)
            others = self._correct(small, inverse, chosen, inverse.inflation)
            ratios = results[1, chosen] / others[1]
            if np.count_nonzero(ratios > CONSTANTS.patience) > np.count_nonzero(ratios <= CONSTANTS.patience):
                sparse[chosen[ratios > 1]] = True
            results[:, sparse] = others[:, sparse[chosen]]
        return Step(results[0], results[1], results[2], bool(2 * sparse.sum() > len(effects)))

    def _correct(
        self, fit: Regression, inverse: FullInverse | SparseInverse, effects: Ints, inflation: float = 1.0
    ) -> Floats:
        """(3, b) the fields of `Step` for these effects."""
        results = np.full((3, len(effects)), np.nan)
        if fit.error.df < CONSTANTS.fewest_df:
            return results
        sample, stray = fit.sample, _plausible_error(fit.singles)
        fit = fit.damped(self.confidence)
        fitted, local = sample.model.contrasts @ fit.coefficients, self._local_variances(fit)
        inflation /= 1 - self.piled * self.whitened.interactions
        size = max(CHUNK_CELLS // max(sample.rows.shape), 1)
        for chunk in (slice(start, start + size) for start in range(0, len(effects), size)):
            weights, leaks = inverse.weights(sample.model.contrasts[effects[chunk]].toarray())
            estimates, squares = fitted[effects[chunk]] + weights @ fit.residuals, weights**2
            lengths = squares.sum(axis=1)
            lengths[lengths == 0] = np.nan
            # The larger of the variances for equal and for unequal noise, and at least what the resolution can show.
            variances = np.maximum(max(fit.variance, fit.sample.resolution**2 / 12) * lengths, squares @ local)
            errors, df = np.sqrt(inflation * variances), self._df(fit, weights, lengths)
            # Where few responses carry an effect, the t distribution cannot speak for the tail of the noise.
            tails = stray * np.sqrt((squares * np.minimum(sample.sizes, 1) / sample.counts).max(axis=1))
            # A level that was never measured may be as far from the average as any that was, to either side.
            bias = 2 * np.abs(fitted).max() * leaks
            margins = np.maximum(-stdtrit(df, self.chances[effects[chunk]] / 2) * errors, tails) + bias
            if rounding := self._rounding(fit):
                margins = np.maximum(margins, rounding * np.abs(weights) @ np.sqrt(sample.weights))
            scores = -ndtri(np.maximum(stdtr(df, -np.fmax(np.abs(estimates) - bias, 0) / errors), 1e-300))
            results[:, chunk] = np.where(np.isnan(margins), np.nan, [estimates, margins, scores])
        return results

    def _local_variances(self, fit: Regression) -> Floats:
        """(u,) for the sandwich, from each cell's own residual and replicates (MacKinnon and White's HC2).

        Omitted interactions are no noise of a known law. For their share it is the jackknife (HC3), which asks how far
        an estimate would move if one of the few cells outside the crowd were missing.
        """
        sample, leverages = fit.sample, fit.solver.leverages
        df = np.maximum(sample.sizes, 1) - leverages
        squares = fit.residuals**2 + sample.totals(sample.deviations**2)
        variances = squares / np.maximum(df, 1e-6) * (1 + self.whitened.interactions * leverages / np.maximum(df, 1e-6))
        return np.where(df > 1e-6, variances, fit.variance)

    def _df(self, fit: Regression, weights: Floats, lengths: Floats) -> Floats:
        """(b,) Satterthwaite's, from each estimate's shares of variance between and within blocks. NaN below 1."""
        between = self.whitened.block_df
        if np.isinf(between):
            return np.full(len(weights), fit.error.df)
        shares = np.sum((weights @ fit.sample.block_basis) ** 2, axis=1) / lengths
        df = 1 / (shares**2 / max(between, 1e-9) + (1 - shares) ** 2 / max(fit.error.df - between, 1e-9))
        return np.where(df > 0.99, np.minimum(df, fit.error.df), np.nan)

    def _rounding(self, fit: Regression) -> float:
        """The bias that rounding may leave in a cell's mean. Noise dithers it away, as exp(−2π² σ² / step²)."""
        if not self.rounded:
            return 0.0
        dither = max(self.whitened.noise / fit.sample.resolution**2 - 1 / 12, 0)
        return float(CONSTANTS.rounding_bias * fit.sample.resolution * np.exp(-2 * np.pi**2 * dither))


def _plausible_error(residuals: Floats) -> float:
    """How far off one response may be unseen: a multiple of the largest residual, which grows with their kurtosis."""
    largest = float(np.abs(residuals).max())
    squares = (residuals / (largest or 1.0)) ** 2
    kurtosis = np.mean(squares**2) / np.mean(squares) ** 2 if largest else 0.0
    return largest * float(np.clip(CONSTANTS.tail[0] * kurtosis / 3, *CONSTANTS.tail))
