"""The default estimator, in five steps. The second, the screening for glitches, has been taken for both models."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from core.arrays import Bools, Floats, Ints
from core.dataset import Dataset
from core.estimators.constants import CONSTANTS
from core.estimators.fit import Fit
from core.estimators.pilot import find_pilot
from core.estimators.regression import Regression
from core.estimators.sample import Sample
from core.estimators.scaling import scale, undetected
from core.estimators.step import Intervals, Step
from core.estimators.whitening import whiten
from core.model.model import Model
from core.observations import EXACT
from core.study import Study
from core.units import rescale


def popart(study: Study, dataset: Dataset) -> Fit:
    model, delta = study.model, study.options.delta
    if not len(dataset.kept):
        return Fit.unknown(len(model.names))
    counted, sample = scale(study, dataset)
    unknown = replace(Fit.unknown(len(model.names)), contradicted=len(counted) < len(dataset.kept))
    if not sample.target.any() and not sample.scatter:
        # Responses that never vary cannot show how large the noise is, and so bound no effect.
        intercept = sample.units.centre if model.intercept else None
        return replace(unknown, noise_sd=0.0 if len(counted) > 1 else None, intercept=intercept)

    pilot = find_pilot(sample.within_blocks(), delta)
    whitened = whiten(sample, pilot)
    if whitened.interactions or sample.blocks.any():
        pilot = find_pilot(whitened.sample, delta)

    graded = len(np.unique(counted.values)) > 2
    piled = np.average(sample.piled(counted.values) & (counted.censoring == EXACT), weights=sample.votes)
    intervals = Intervals(whitened, _chances(model, delta), graded and sample.resolution > 1e-9, graded * piled)
    step = intervals.step(pilot)
    if whitened.additive is not None:
        # A crowd on a flat stretch makes the interactions look well known, so allowing for them may narrow nothing.
        step = step.at_least(replace(intervals, whitened=replace(whitened, sample=whitened.additive)).step(pilot))
    centres = _against_median(model, step.estimates)
    lower, upper = centres - step.margins, centres + step.margins
    if counted.censoring.any():
        open_ends = CONSTANTS.undetected * (model.contrasts @ undetected(counted, sample, pilot))
        lower, upper = lower + np.minimum(open_ends, 0), upper + np.maximum(open_ends, 0)
    selected = (lower > 0) | (upper < 0)

    refit = Regression.of(whitened.sample, _refitted(sample, step, selected, pilot)).damped(intervals.confidence)
    estimates = _against_median(model, model.contrasts @ refit.coefficients)
    estimates = np.where(selected & (lower <= estimates) & (estimates <= upper), estimates, centres)
    sizes = sample.peaks if not model.intercept else 1.0
    noise_sd = float(sample.units.difference(np.sqrt(whitened.noise))) if whitened.noise > 2 * sample.floor else 0.0
    return replace(
        unknown,
        estimates=rescale(np.where(selected, estimates, 0), sample.units.scale, sizes),
        selected=selected,
        lower=rescale(lower, sample.units.scale, sizes),
        upper=rescale(upper, sample.units.scale, sizes),
        unthresholded=rescale(estimates, sample.units.scale, sizes),
        evidence=_evidence(step.scores, selected, delta),
        noise_sd=None if np.isnan(step.margins).all() else noise_sd,
        intercept=float(sample.units.response(refit.coefficients[0])) if model.intercept else None,
        crowded=whitened.interactions > 1 / 2,
    )


def _chances(model: Model, delta: float) -> Floats:
    """(m,) that each interval misses, by Bonferroni. A factor's two levels are one test with two signs."""
    weights, total = np.ones(len(model.names)), 0.0
    for term in model.terms:
        weights[term.effects] = weight = CONSTANTS.square_share if model.auto and term.square else 1.0
        total += weight * min(term.effects.stop - term.effects.start, term.columns.stop - term.columns.start)
    return np.maximum(delta * weights / total, 1e-100)


def term_columns(model: Model, effects: Bools) -> Ints:
    """The intercept, and every column that bears on these (m,) effects."""
    return np.union1d(np.arange(int(model.intercept)), model.contrasts[np.flatnonzero(effects)].indices)


def _against_median(model: Model, estimates: Floats) -> Floats:
    """In pools of many compounds, each one's effect is taken from the median compound's, which is usually inert.

    From the average, a few hits would give every other compound a small effect of the opposite sign.
    """
    estimates = estimates.copy()
    for mixture in model.space.mixtures:
        parts = {(at,) for at in mixture.factors}
        if mixture.is_pool(model.space.factors):
            at = np.array([term.effects.start for term in model.terms if term.factors in parts], dtype=np.int64)
            if len(known := estimates[at][~np.isnan(estimates[at])]):
                estimates[at] -= np.median(known)
    return estimates


def _refitted(sample: Sample, step: Step, selected: Bools, pilot: Ints) -> Ints:
    """The columns beside which the selected effects are estimated again, free of the noise in all the others."""
    if not step.sparse or not selected.any():
        return np.union1d(pilot, term_columns(sample.model, selected))
    contrasts = sample.model.contrasts[np.flatnonzero(selected)].toarray()
    return np.union1d(pilot, (np.abs(contrasts) * sample.preference).argmax(axis=1))


def _evidence(scores: Floats, selected: Bools, delta: float) -> Floats:
    """The posterior probability of a real effect, by empirical Bayes on the (m,) scores.

    Real effects are taken to be as common as they seem. A selected one counts half, since a clear effect says little
    about how many faint ones there are.
    """
    spread = CONSTANTS.effect_size**2
    log_factors = (np.fmax(scores, 0) ** 2 * spread / (1 + spread) - np.log1p(spread)) / 2
    evidence = selected.astype(np.float64)
    for _ in range(3):
        share = min((evidence.sum() - selected.sum() / 2 + 0.5) / (len(scores) + 2), CONSTANTS.effect_share)
        evidence = np.maximum(expit(log_factors + np.log(share / (1 - share))), (1 - delta) * selected)
    return np.where(np.isnan(scores), np.nan, evidence)
