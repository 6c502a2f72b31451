"""Tests of the model itself: do replicates disagree with it, does it lack a term, and would a log scale suit it?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, islice

import numpy as np

from core.arrays import Ints
from core.dataset import Dataset
from core.estimators.anova import Anova
from core.estimators.fit import Fit
from core.estimators.popart import term_columns
from core.estimators.regression import Regression, working_columns
from core.estimators.sample import Sample
from core.estimators.scaling import scale
from core.estimators.stepwise import Candidate, baseline, forward, product, with_columns
from core.study import Study

# The chance of a false alarm, for each kind of check.
ALARM = 0.002
# Twice the log likelihood ratio at which a log scale is proposed: the point of χ²₁ for that chance.
LOG_EVIDENCE = 9.55
# With enough responses a trifle is significant too, so a term must also explain this share of what is left.
MATERIAL = 0.01
# The two things that `actions` can lack, in place of a term's factors.
OFFSET, BEND = (-1,), (-2,)


@dataclass(frozen=True)
class Checks:
    missing: tuple[tuple[tuple[int, ...], ...], ...] = ()
    """Up to three terms that the residuals follow, the clearest first. Each is a chain that the data cannot split."""
    replicate_sd: float | None = None
    deviation_sd: float | None = None
    """Both are set where candidates lie further from the model than the scatter of their replicates allows."""
    log_scale: bool = False


def check_model(study: Study, dataset: Dataset, fit: Fit) -> Checks:
    dataset, sample = scale(study, dataset)
    # Beside the established effects alone, the others would pass for misfit.
    columns = working_columns(sample, term_columns(study.model, fit.selected))
    whole = Regression.within_blocks(sample, columns)
    # Responses that were merely rounded lie off the model too.
    trifle = max(1e-6 * float(np.mean(whole.sample.target**2)), 2 * sample.floor)
    if whole.variance <= trifle:
        return Checks()
    checks = Checks(_missing(sample.thinned().capped(), fit), log_scale=_suits_logs(dataset, sample, columns))
    noise = whole.pure_error.mean if whole.pure_error.mean > 2 * sample.floor else 0
    if columns is None and whole.misfit_chance < ALARM and whole.deviation > max(noise / 4, sample.resolution**2 / 6):
        noise_sd, deviation_sd = sample.units.difference(np.sqrt([noise, whole.deviation])).tolist()
        return replace(checks, replicate_sd=noise_sd, deviation_sd=deviation_sd)
    return checks


def _suits_logs(dataset: Dataset, sample: Sample, columns: Ints | None) -> bool:
    """Box and Cox's comparison of the two likelihoods clearly favours the logarithms."""
    values, response = dataset.levelled, dataset.response
    if response.scale == "log" or not sample.model.intercept or dataset.censoring.any() or values.min() <= 0:
        return False
    logs = np.log(values) - np.log(sample.units.scale)
    logged = sample.holding(logs - logs.mean())
    plain, other = (Regression.within_blocks(each, columns) for each in (sample, logged))
    return bool(plain.error.df * (np.log(plain.variance / other.variance) - 2 * logs.mean()) > LOG_EVIDENCE)


def _missing(sample: Sample, fit: Fit) -> tuple[tuple[tuple[int, ...], ...], ...]:
    columns = working_columns(sample, term_columns(sample.model, fit.selected))
    if columns is not None:
        sample = sample.by_cells()
    working = with_columns(baseline(sample), [sample.rows if columns is None else sample.rows[:, columns]])
    active = {at for term in sample.model.terms if fit.selected[term.effects].any() for at in term.factors}
    found = islice(forward(working, list(_candidates(sample, working)), ALARM, active), 3)
    return tuple(tuple(member.factors for member in each.chain) for each in found if each.share >= MATERIAL)


def _candidates(sample: Sample, working: Regression) -> Iterator[Candidate]:
    """Terms that the model lacks, among the leading factors."""
    roots = np.sqrt(sample.weights)[:, None]
    if not sample.model.intercept:
        yield Candidate(OFFSET, roots)
        yield Candidate(BEND, (sample.target - working.residuals)[:, None] ** 2 / roots)
        return
    anova, terms = Anova(sample), sample.model.terms
    present = {members for term in terms for members in term.chain or [term.factors]}
    for first, second in combinations_with_replacement(sorted(anova.leading), 2):
        factors, lines = (anova.factors[first], anova.factors[second]), (anova.line(first), anova.line(second))
        straight = first == second and not sample.model.space.factors[factors[0]].curved
        if not straight and factors not in present and lines[0].shape[1] * lines[1].shape[1] <= len(sample):
            yield Candidate(factors, roots * product(*lines))
        elif first == second and not straight and anova.features[first].shape[1] > 2:
            yield Candidate((*factors, factors[0]), roots * anova.features[first])
