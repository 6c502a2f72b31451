"""Which settings on offer are best, and whether anything could still beat them."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import exprel, ndtri

from core.arrays import Bools, Floats
from core.lazy import lazy
from core.model import best_settings
from core.observations import EXACT
from core.points import Points
from core.prediction.intervals import critical_value
from core.prediction.predictor import Predictor
from core.prediction.regression import Belief
from core.prediction.search import descending, search
from core.space import Offer
from core.units import LARGEST

# From (r, n) means and standard deviations to (n,) scores.
Scoring = Callable[[Floats, Floats], Floats]

# Puts one class of settings below another, whatever their utilities.
DEMOTED = 1e3
STARTS = 32
# The settings with the highest upper bounds are compared with the best one by one.
RIVALS = 256
# Rivals that are alike rise and fall together, and few are close. So δ is shared as if among this many.
COMPARISONS = 4
DRAWS = 200
# Where each rival errs by itself, δ is shared among them all. Bonferroni's bound for a hundred is this much wider.
SURPRISE = 1.5
# Noise-free responses would make any gain count. This share of their spread never does.
TRIFLE = 0.01
# This share of their spread always does, however noisy they are.
MATERIAL = 0.2


class Ranking:
    def __init__(self, predictor: Predictor, offer: Offer) -> None:
        self.predictor, self.offer, self.goals = predictor, offer, predictor.goals
        self._space, self._options = predictor.study.space, predictor.study.options

    def by(self, scoring: Scoring, count: int, offer: Offer | None = None) -> Points:
        """As `search`. The result depends only on the seed and the observations."""
        return search(
            self._space,
            offer or self.offer,
            lambda points: scoring(*self.predictor.moments(points)),
            self._starts,
            count,
            self._rng(),
        )

    def merit(self, means: Floats, sds: Floats) -> Floats:
        """The utility of what meets the limits with probability 1 − δ. Below those come the closest of the others."""
        utility = self.goals.utility(means, sds)
        if not self.goals.limited:
            return utility
        safe = self.goals.log_chance(means, sds) >= math.log1p(-self._options.delta)
        return np.where(safe, np.maximum(utility, -DEMOTED), -DEMOTED - self.goals.shortfall(means, sds))

    def spread(self, means: Floats, sds: Floats) -> Floats:
        """(n,) the standard deviation of the utility."""
        return np.linalg.norm(self.goals.slopes(means) * sds, axis=0)

    def ranked(self, count: int, offer: Offer | None = None) -> Points:
        """By merit. Of equals, one that was measured comes first."""
        points = self.by(self.merit, count, offer)[: count + RIVALS]
        tried = np.isin(self._space.keys(points), self._space.keys(self.predictor.tried))
        points = points[np.argsort(~tried, kind="stable")]
        return points[descending(self.merit(*self.predictor.moments(points)))] if len(points) else points

    @lazy
    def leaders(self) -> Points:
        return self.ranked(RIVALS)

    def top(self, count: int) -> Points:
        """The best distinct settings. Rows of a table that repeat each other are one."""
        points = self._space.distinct(self.leaders)
        if count > RIVALS or (len(points) < count and self._space.size is not None):
            points = Points.join([points, self.by(self.merit, count)])
        return self._space.distinct(points)[:count]

    def front(self, most: int) -> Points:
        """Of a list's candidates, or else of what was measured and is on offer. A long one is thinned out evenly."""
        space, tried = self._space, self.predictor.tried
        points = space.listed_on_offer(self.offer) if space.size else tried[space.on_offer(tried, self.offer)]
        points = space.distinct(points)
        front = points[self.goals.front(*self.predictor.moments(points))] if len(points) else points
        return front[np.linspace(0, len(front) - 1, min(len(front), most)).round().astype(np.int64)]

    def leads(self, points: Points) -> Belief:
        """Of how far the best's utility exceeds each point's."""
        both = Points.join([self.leaders[:1], points])
        means, sds = self.predictor.moments(both)
        slopes, loadings, own = self.goals.slopes(means), [np.empty((len(points), 0))], np.zeros(len(points))
        for column in self.predictor.measured:
            belief = self.predictor.posterior(column).belief(both)
            shared, alone = slopes[column, :, None] * belief.loadings, slopes[column] ** 2 * belief.own
            loadings += [shared[0] - shared[1:], np.full((len(points), 1), np.sqrt(alone[0]))]
            own += alone[1:]
        keys, utility = self._space.keys(both), self.goals.utility(means, sds)
        other = keys[1:] != keys[0]
        return Belief(utility[0] - utility[1:], np.hstack(loadings) * other[:, None], own * other, 0 * own)

    @lazy
    def good_enough(self) -> float:
        """In the user's units."""
        given = self._options.good_enough
        return min(self.tolerance * self._unit, LARGEST) if given is None else given

    @lazy
    def tolerance(self) -> float:
        """`good_enough` as a utility. By default it is the noise of one response at the best."""
        given = self._options.good_enough
        return self._noise if given is None else given / self._unit

    @lazy
    def margin(self) -> float:
        """The gain to rule out before the rest of a budget goes to the best. A budget that will be spent anyway can
        find gains smaller than a large noise, unless the user has said what is good enough.
        """
        spent = self._options.good_enough is None and self._options.stop == "budget"
        return min(self.tolerance, MATERIAL) if spent else self.tolerance

    @lazy
    def confidence(self) -> float:
        """How many standard deviations rule a rival out; NaN while the data support no interval.

        A posterior probability does not depend on when or how often it is read.
        """
        posteriors = map(self.predictor.posterior, self.predictor.measured)
        return float(np.max([0, *(critical_value(each, self._options.delta / COMPARISONS) for each in posteriors)]))

    def confidences(self, leads: Belief) -> Floats:
        """(n,) the same for each rival. What no other setting says about one is a separate chance of a surprise, and
        responses with a long tail towards the goal surprise by more than Gaussian ones.
        """
        alone = leads.own / np.maximum(leads.variances, np.finfo(float).tiny)
        gaussian = self.confidence * np.sqrt(1 + (SURPRISE**2 - 1) * alone)
        return np.asarray(gaussian * exprel(gaussian * self._tail))

    def possible(self, means: Floats, sds: Floats) -> Bools:
        """(n,) the settings that may meet the limits."""
        return self.goals.log_chance(means, sds) >= math.log(self._options.delta)

    def threats(self, gain: float, strictness: float = 1.0) -> Points:
        """Settings that are not ruled out, one by one, from beating the best by more than this utility."""
        rivals, leads = self._rivals
        return rivals[strictness * self.confidences(leads) * np.sqrt(leads.variances) - leads.means > gain]

    def decided(self, strictness: float = 1.0) -> bool:
        """`unrivalled` by the `margin`."""
        return bool(self.goals.single and len(self.leaders)) and self.unrivalled(self.margin, strictness)

    def unrivalled(self, gain: float, strictness: float = 1.0) -> bool:
        """The best meets the limits, and nothing beats it by more than this utility.

        Each rival is ruled out by itself, and all of them together with probability 1 − δ. `strictness` multiplies
        the standard deviations.
        """
        if math.isnan(self.confidence) or self.merit(*self.predictor.moments(self.leaders[:1]))[0] < -DEMOTED:
            return False
        if self._headroom(strictness) <= gain:
            return True
        if len(self.threats(gain, strictness)):
            return False
        leads, delta = self._rivals[1], self._options.delta
        errors = leads.errors(np.random.default_rng(0), DRAWS) * self.confidence / -ndtri(delta / COMPARISONS)
        return bool(np.mean((strictness * errors - leads.means[:, None] > gain).any(axis=0)) <= delta)

    @lazy
    def doubts(self) -> Points:
        """Settings on offer whose only value would beat the best: an outlier at all, and any other by more than the
        best's own noise could. The models may have taken a find for a glitch, or for noise.
        """
        predictor, found = self.predictor, [Points.listed()]
        for column in predictor.measured:
            dataset = predictor.dataset(column)
            alone = (np.bincount(dataset.replicates[1]) == 1)[dataset.replicates[1]]
            own = self.goals.single & ~dataset.imported & (dataset.censoring == EXACT)
            if len(lone := dataset[alone & (dataset.outliers | own)]) and len(self.leaders):
                posterior = predictor.posterior(column)
                means, sds = predictor.moments(Points.join([self.leaders[:1], lone.points]))
                means[column, 1:] = posterior.units.standardise(lone.levelled) - posterior.shifts_of(lone.blocks)
                utility = self.goals.utility(means, sds)
                beats = utility[1:] - utility[0] > np.where(lone.outliers, 0, self.confidence * self._noise)
                beats &= self.possible(means, sds)[1:] & self._space.on_offer(lone.points, self.offer)
                found.append(lone.points[beats])
        return Points.join(found)

    @lazy
    def settled(self) -> bool:
        return bool(
            len(self.leaders) and self.goals.single and self.unrivalled(self.tolerance) and not len(self.doubts)
        )

    @lazy
    def _rivals(self) -> tuple[Points, Belief]:
        """The settings with the highest upper bounds or means that may meet the limits, with their `leads`."""

        def upper_bound(means: Floats, sds: Floats) -> Floats:
            bounds = self.goals.utility(means) + self.confidence * self.spread(means, sds)
            return bounds - DEMOTED * ~self.possible(means, sds)

        def compared(points: Points) -> tuple[Points, Belief]:
            points = self._space.distinct(Points.join([points[:RIVALS], self.leaders[:RIVALS]]))
            points = points[self.possible(*self.predictor.moments(points))]
            return points, self.leads(points)

        # Most of the time some setting is plainly a threat, and no search is needed to show it.
        if self._space.size is None:
            _, leads = found = compared(self._space.sample(self._rng(), RIVALS // 4, self.offer))
            if np.count_nonzero(self.confidence / 2 * np.sqrt(leads.variances) - leads.means > self.tolerance) > STARTS:
                return found
        return compared(self.by(upper_bound, RIVALS))

    @lazy
    def _noise(self) -> float:
        """The standard deviation of the utility of one response at the best, and at least a TRIFLE."""
        best, noise = self.leaders[:1], np.zeros((len(self.predictor.responses), 1))
        for column in self.predictor.measured:
            noise[column] = self.predictor.posterior(column).belief(best).noise
        return max(float(self.spread(self.predictor.moments(best)[0], np.sqrt(noise))[0]), TRIFLE)

    @lazy
    def _tail(self) -> float:
        """The standard deviation of the logarithm of a log-normal distribution that is as skewed towards the goal as
        the measured settings' means: about a third of the skewness. The fitted means would hide what passed for noise.
        """
        best, moments = self.predictor.moments(self.leaders[:1])[0], np.zeros(2)
        for column in self.predictor.measured:
            readings = self.predictor.posterior(column).likeliest.site_means
            means = np.repeat(best, len(readings), axis=1)
            means[column] = readings
            utility = self.goals.utility(means)
            moments += [np.mean((utility - utility.mean()) ** power) for power in (2, 3)]
        return float(np.clip(moments[1] / (moments[0] ** 1.5 or 1) / 3, 0, 1))

    def _headroom(self, strictness: float) -> float:
        """How far the best may lie from a ceiling of the one response with a goal. Nothing can pass that."""
        posterior = None if self.predictor.sole is None else self.predictor.posterior(self.predictor.sole)
        if posterior is None or posterior.ceiling is None:
            return math.inf
        (mean,), (variance,), _ = posterior.moments(self.leaders[:1])
        room = posterior.ceiling.side * (float(posterior.units.standardise(posterior.ceiling.value)) - mean)
        return float(room + strictness * self.confidence * np.sqrt(variance))

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self._options.seed % 2**128, len(self.predictor.tried)])

    @lazy
    def _unit(self) -> float:
        return self.goals.unit_at(self.predictor.moments(self.leaders[:1])[0][:, 0])

    @lazy
    def _starts(self) -> Points:
        """Where a search begins: the best that were measured, and the best under the study's terms alone."""
        predictor = self.predictor
        if self._space.size is not None or not len(predictor.tried):
            return Points.listed()
        means, sds = predictor.moments(predictor.tried)
        best = descending(self.merit(means, sds))[:STARTS]
        slopes = self.goals.slopes(means[:, best[:1]])[:, 0]
        coefficients = sum(
            slopes[column] * predictor.posterior(column).coefficients.means for column in predictor.measured
        )
        return Points.join([predictor.tried[best], best_settings(predictor.study.model, np.asarray(coefficients), 4)])
