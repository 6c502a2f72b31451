"""Which factors matter, through curvature and interactions too, and how much.

A factor matters if one of its effects is established, or if it explains something that no function of the other
factors does. An inert factor is inert in every corner of the space, so greedy measurements count in full here.
"""

from dataclasses import dataclass, replace
from itertools import chain, combinations, islice

import numpy as np

from core.arrays import Floats
from core.dataset import Dataset
from core.estimate import Importance
from core.estimators.anova import Anova, modelled_factors, square_root
from core.estimators.constants import CONSTANTS
from core.estimators.fit import Fit
from core.estimators.regression import Regression
from core.estimators.sample import Sample
from core.estimators.scaling import scale
from core.estimators.stepwise import Candidate, Found, baseline, f_tests, forward, product, with_columns
from core.estimators.whitening import Likelihood, decorrelate
from core.study import Study


@dataclass(frozen=True)
class Tests:
    level_share: float = 0.6
    """Of δ, for factors with no established effect. Their errors and the intervals' mostly fall in the same studies."""
    bent: float = 0.5
    """Ranks are tested, unless the established effects leave less than this share as much of the values unexplained."""
    entry: float = 0.5
    """A term enters the search at this level, after Bonferroni's correction, since large ones hide each other."""
    widest: float = 1 / 8
    """Of the cells. An interaction with more columns would fit single responses, and take their noise for its own."""
    pair_share: float = 0.3
    """The level of the test of a factor's interactions, over that of its main effect."""
    most_pairs: int = 3_000
    evident: float = 4.2
    """The 2% point of a one-sided likelihood ratio test. A random function short of it only fits noise."""
    few_cells: int = 24
    """Among more cells ranks are fine enough to test, and each cell counts once. Repeats of the best may be unusually
    quiet, and other settings are repeated because the model fits them worst."""


TESTS = Tests()


def importances(study: Study, dataset: Dataset, fit: Fit) -> tuple[Importance, ...]:
    """One for each modelled factor, the largest share first. Empty for `actions`."""
    model = study.model
    factors = modelled_factors(model)
    established = [term for term in model.terms if fit.selected[term.effects].any() and not term.chain]
    named = {place for term in established for place in np.searchsorted(factors, term.factors).tolist()}
    shares = np.zeros(len(factors))
    if factors and len(np.unique(dataset.kept.values)) > 1:
        dataset, sample = scale(study, dataset)
        # An inert factor is inert on every scale. Ranks tame long tails, but bend effects that add up.
        search = plain = _Search(replace(sample, floor=max(sample.floor, sample.resolution**2 / 12)), named)
        if len(sample) > TESTS.few_cells:
            ranked = _Search(_ranked(sample, dataset.levelled), named)
            search = plain if plain.unexplained < TESTS.bent * ranked.unexplained else ranked
        named = named | search.significant(TESTS.level_share * study.options.delta)
        shares = plain.shares(named)
    found = (
        Importance(study.space.factors[at].name, place in named, float(shares[place]))
        for place, at in enumerate(factors)
    )
    return tuple(sorted(found, key=lambda each: (-each.share, not each.matters)))


def _ranked(sample: Sample, values: Floats) -> Sample:
    """With the (n,) values replaced by their mid-ranks on (0, 1), in which replicates share their say."""
    place = np.unique(values, return_inverse=True)[1]
    votes = np.bincount(place, sample.votes) / sample.votes.sum()
    return replace(sample.holding((np.cumsum(votes) - votes / 2)[place]), floor=1 / 12 / len(votes) ** 2)


class _Search:
    """Factors go by their place in `Anova.factors`."""

    def __init__(self, sample: Sample, named: set[int]) -> None:
        sample = sample.thinned().capped()
        if len(sample) > TESTS.few_cells:
            sample = sample.weighted(np.minimum(sample.weights, 1)).by_cells()
        anova = Anova(sample)
        self._anova, self._named = anova, named
        self._roots = np.sqrt(anova.sample.weights)[:, None]
        self._base = baseline(anova.sample)
        self._start = self._beside(self._base, named)

    @property
    def unexplained(self) -> float:
        """The share of the variation that the main effects of the named factors leave."""
        return self._start.error.total / self._base.error.total if self._base.error.total else 1.0

    def significant(self, level: float) -> set[int]:
        """Those not named yet that pass their test, of which any inert one does with the chance `level`."""
        anova = self._anova
        if not (others := set(range(len(anova.factors))) - self._named):
            return set()
        steps = forward(self._start, self._candidates(), TESTS.entry, self._named)
        found = list(islice(steps, 2 * CONSTANTS.kernel_factors))
        while found and found[-1].chance >= level:
            found.pop()
        tried = {at for each in found for at in each.chain[0].factors} | set(anova.leading)
        passed: set[int] = set()
        # Holm's procedure.
        for chance, at in sorted((self._chance(at, found), at) for at in others & tried):
            if chance >= level / (len(others) - len(passed)):
                break
            passed.add(at)
        return passed

    def shares(self, named: set[int]) -> Floats:
        """(f,) Sobol's total indices of a Gaussian process, which add up to the part of the variance that it fits."""
        anova, shares = self._anova, np.zeros(len(self._anova.factors))
        members = sorted(named | set(anova.leading))
        kernel = anova.kernel(members) * self._roots * self._roots.T
        ratio = Likelihood(self._base, square_root(kernel)).interaction_ratio(0, anova.strengths.sum())
        covariance = np.eye(len(kernel)) + ratio * self._base.free(self._base.free(kernel).T)
        duals = np.linalg.solve(covariance, self._base.residuals)
        noise = (duals @ self._base.residuals + anova.sample.scatter) / max(self._base.error.df, 1)
        weights = anova.weights(members)
        duals = duals * self._roots[:, 0] * ratio / (np.prod(1 + weights) - 1)

        def moment(at: int, weight: float) -> Floats:
            """The mean over the factor's values of the product of its kernels at two cells. It is divided by."""
            mean = 1 + weight**2 * anova.features[at] @ anova.bases[at].covariance @ anova.features[at].T
            return np.where(mean == 0, 1e-12, mean)

        whole = np.ones_like(kernel)
        for at, weight in zip(members, weights, strict=True):
            whole *= moment(at, weight)
        for at, weight in zip(members, weights, strict=True):
            shares[at] = max(duals @ (whole - whole / moment(at, weight)) @ duals, 0)
        fitted = max(duals @ whole @ duals, 0)
        return shares / shares.sum() * fitted / (fitted + noise) if shares.any() else shares

    def _candidates(self) -> list[Candidate]:
        anova = self._anova
        mains = [((at,), anova.line(at)) for at in range(len(anova.factors))]
        curves = [((at,), each) for at, each in enumerate(anova.features) if each.shape != anova.line(at).shape]
        bends = [(factors, each[:, 1:2]) for factors, each in curves]
        leading, everyone = anova.strongest(2 * CONSTANTS.kernel_factors), anova.strongest(len(mains))
        # Any two leading factors, and then an established one with any other.
        couples = chain(combinations(leading, 2), ((at, other) for other in everyone for at in self._named - {other}))
        pairs = [
            ((first, second), product(anova.line(first), anova.line(second)))
            for first, second in sorted({(min(each), max(each)) for each in islice(couples, TESTS.most_pairs)})
            if anova.line(first).shape[1] * anova.line(second).shape[1] <= TESTS.widest * len(self._roots)
        ]
        return [Candidate(factors, self._roots * columns) for factors, columns in mains + bends + curves + pairs]

    def _chance(self, at: int, found: list[Found]) -> float:
        """A factor's p-value: of its main effect, straight or not, and of the interactions that were found of it."""
        anova, base = self._anova, self._base
        mains = [self._roots * anova.features[at], self._roots * anova.line(at)]
        mains, chances = mains[: 1 + (mains[0].shape != mains[1].shape)], []
        if (others := self._rest_of_blend(at)) is not None:
            # The other parts of a mixture give one away, so it is also tested along its direction alone.
            base = with_columns(base, [self._roots * others])
            chances += list(f_tests(base, mains[:1])[0])
        own = [each for each in found if all(at in member.factors for member in each.chain)]
        rest = [each.chain[0] for each in found if each not in own]
        # Terms of many columns are left to the random function, which spends fewer degrees of freedom on them.
        narrow = [each.columns for each in rest if each.columns.shape[1] <= 2]
        null = with_columns(self._beside(base, self._named), narrow)
        chances += list(self._tests(null, at, mains))
        chance = len(chances) * min(chances)
        if pairs := [each for each in own if len(each.chain[0].factors) > 1]:
            # Beside its own main effect too, for which an interaction could stand in where the partner hardly varies.
            null = with_columns(null, [each.columns for each in rest])
            null = self._beside(null, {other for each in pairs for other in each.chain[0].factors})
            picks = max(float(np.prod([each.tests / len(anova.factors) for each in pairs])), 1.0)
            columns = np.hstack([each.chain[0].columns for each in pairs])
            chance = min(chance, picks * self._tests(null, at, [columns])[0] / TESTS.pair_share)
        return float(chance)

    def _tests(self, null: Regression, at: int, groups: list[Floats]) -> Floats:
        """The p-value of each group of a factor's columns, beside the null's and a random function of the others."""
        if members := [other for other in self._anova.leading if other != at]:
            features = square_root(self._anova.kernel(members)) * self._roots
            features *= np.sqrt(Likelihood(with_columns(null, groups), features).interaction_ratio(0, 0, TESTS.evident))
            sample = decorrelate(replace(null.sample, rows=np.hstack([null.solver.basis, *groups])), features)
            widths = [null.solver.rank, *(each.shape[1] for each in groups[:-1])]
            basis, *groups = np.split(sample.rows, np.cumsum(widths), axis=1)
            null = Regression.of(replace(sample, rows=basis))
        return f_tests(null, groups)[0]

    def _beside(self, fit: Regression, factors: set[int]) -> Regression:
        return with_columns(fit, [self._roots * self._anova.line(at) for at in factors])

    def _rest_of_blend(self, at: int) -> Floats | None:
        """For a part of a mixture, (c, q) what changes across Piepel's direction, and the named factors outside it."""
        anova, model = self._anova, self._anova.sample.model
        for blend in model.blends:
            members = list(blend.mixture.factors)
            if anova.factors[at] in members and not blend.mixture.is_pool(model.space.factors):
                own, amounts = members.index(anova.factors[at]), model.space.coordinates_of(anova.sample.points)
                across = amounts[:, members] - np.outer(amounts[:, members[own]], blend.directions[own])
                return np.hstack(
                    [across, *(anova.line(each) for each in self._named if anova.factors[each] not in members)]
                )
        return None
