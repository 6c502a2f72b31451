"""From the responses' posteriors to one utility, the chance of meeting the limits, and the front.

`means` and `sds` are (r, n): one row a response, on the standard scale of its `Units`. A known response has sd 0. Rows
that are not `active` are never read. The responses are taken to be independent, given the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from moocore import is_nondominated

from core.arrays import Floats, Ints
from core.goals.gaussian import excess, log_between
from core.goals.volume import discounted, expected_volume, undominated_boxes
from core.response import Response, has_one_best
from core.units import STANDARD_LIMIT, Units, finite

# A known value meets a limit that it equals, though 0.1 + 0.2 is not quite 0.3.
ROUNDING = 1e-9
# The reference point lies this share of the front's width beyond its worst values, as in BoTorch and BayBE.
MARGIN = 0.1
# The front's ends, where a goal fares worse than at the median setting, count for this much. On simulated fronts that
# maps both the middle and the whole a little better than equal weight does.
WORSE_THAN_TYPICAL = 0.1


@dataclass(frozen=True)
class _Aim:
    """What is wanted of one response, on its standard scale."""

    column: int
    response: Response
    units: Units

    def standard(self, value: float | None, missing: float = 0) -> float:
        if value is None or not np.isfinite(value) or (value == 0 and self.response.scale == "log"):
            return missing
        return float(self.units.standardise(self.response.transform(np.array(value))))

    def original(self, means: Floats) -> Floats:
        return self.response.restore(self.units.response(means))

    def stretch(self, means: Floats) -> Floats:
        """How many of the user's units one standard unit is, at these means."""
        return self.units.difference(self.original(means) if self.response.scale == "log" else np.ones_like(means))

    @property
    def limits(self) -> tuple[float, float]:
        low, high = self.standard(self.response.at_least, -np.inf), self.standard(self.response.at_most, np.inf)
        return low - ROUNDING, high + ROUNDING

    @property
    def ideal(self) -> float:
        """The target, or the bound in the goal's direction."""
        low, high = self.response.extent
        if self.response.goal == "target":
            return self.standard(self.response.target)
        return self.standard(high, np.inf) if self.response.goal == "maximize" else self.standard(low, -np.inf)

    def direction(self, means: Floats) -> Floats:
        """1 where more is better, and −1 where less is."""
        if self.response.goal == "target":
            return np.where(means > self.ideal, -1.0, 1.0)
        return np.full(means.shape, 1.0 if self.response.goal == "maximize" else -1.0)

    def score(self, means: Floats, sds: Floats) -> Floats:
        """Higher is better. For a target it is minus the expected distance, so a vague guess is no hit."""
        if self.response.goal == "target":
            return -excess(means, sds, self.ideal) - excess(-means, sds, -self.ideal)
        return self.direction(means) * means

    def tail(self, means: Floats, sds: Floats, levels: Floats, which: slice) -> Floats:
        """As `volume.Tail`. No score passes that of the ideal."""
        means, sds = means[which], sds[which]
        if self.response.goal == "target":
            off, reach = -np.abs(means - self.ideal), np.maximum(-levels, 0)
            return excess(off, sds, -reach) - 2 * excess(off, sds, 0) + excess(off, sds, reach)
        sign = 1 if self.response.goal == "maximize" else -1
        return excess(sign * means, sds, np.minimum(levels, sign * self.ideal))


class Goals:
    """With one goal the utility is its score, and with weights their sum in the user's units. With limits and no goal,
    it is the room left by the tightest limit. Several goals without weights have a front, and no single best.
    """

    def __init__(self, responses: Sequence[Response], units: Sequence[Units]) -> None:
        aims = [_Aim(column, *each) for column, each in enumerate(zip(responses, units, strict=True))]
        self._goals = [aim for aim in aims if aim.response.goal]
        self._limits = [aim for aim in aims if aim.response.limited]
        self._weighted = len(self._goals) > 1 and has_one_best(responses)
        self.active = tuple(aim.column for aim in aims if aim.response.goal or aim.response.limited)
        """The columns with a goal or a limit."""
        self.limited = bool(self._limits)
        self.single = bool(self.active) and has_one_best(responses)
        """There is one best setting."""
        self.unit = self.unit_at(np.zeros(len(aims))) if self.active else 1.0
        """How many of the user's units of worth one of utility is, at a typical setting."""

    def unit_at(self, means: Floats) -> float:
        """As `unit`, at one setting's (r,) means. It differs only for one goal on a log scale."""
        if self._weighted:
            return max(
                np.finfo(float).tiny, *(float(self._worth(aim, aim.stretch(np.zeros(())))) for aim in self._goals)
            )
        aim = (self._goals or self._limits)[0]
        return max(float(aim.stretch(means[aim.column])), np.finfo(float).tiny)

    def utility(self, means: Floats, sds: Floats | None = None) -> Floats:
        """(n,) higher is better. `sds` count against a setting that may be far from a target."""
        sds = np.zeros_like(means) if sds is None else sds
        if not self._goals:
            return self._room(means).min(axis=(0, 1))
        if not self._weighted:
            return sum((aim.score(means[aim.column], sds[aim.column]) for aim in self._goals), np.zeros(1))
        total = np.zeros(means.shape[1])
        for aim in self._goals:
            mean, sd, response = means[aim.column], sds[aim.column], aim.response
            origin = aim.original(np.zeros(1)) if response.target is None else response.target
            gain = finite(aim.original(mean) / 2 - origin / 2)
            if response.goal == "target":
                gain = np.hypot(gain, finite(aim.stretch(mean) / 2 * sd * np.sqrt(2 / np.pi)))
            total += (2 if response.goal == "maximize" else -2) * self._relative(aim, gain)
        return total

    def slopes(self, means: Floats) -> Floats:
        """(r, n) the utility's derivatives. They ignore bounds, so that a mean past one is still seen as uncertain."""
        slopes = np.zeros_like(means)
        for aim in self._goals:
            mean = means[aim.column]
            slopes[aim.column] = aim.direction(mean) * (self._relative(aim, aim.stretch(mean)) if self._weighted else 1)
        if not self._goals:
            room = self._room(means)
            limit, side = np.divmod(room.reshape(-1, means.shape[1]).argmin(axis=0), 2)
            slopes[np.array(self.active)[limit], np.arange(means.shape[1])] = 1 - 2 * side
        return slopes

    def log_chance(self, means: Floats, sds: Floats) -> Floats:
        """(n,) of meeting every limit. It is finite, however hopeless the setting."""
        chances = (log_between(means[aim.column], sds[aim.column], *aim.limits) for aim in self._limits)
        return sum(chances, np.zeros(means.shape[1]))

    def shortfall(self, means: Floats, sds: Floats) -> Floats:
        """(n,) the expected distance outside the limits, summed over the responses' standard scales."""
        total = np.zeros(means.shape[1])
        for aim in self._limits:
            mean, sd, (low, high) = means[aim.column], sds[aim.column], aim.limits
            total += excess(mean, sd, high) + excess(-mean, sd, -low)
        return total

    def front(self, means: Floats, sds: Floats) -> Ints:
        """Of the settings that probably meet the limits, those that no other beats in all goals, by the first goal."""
        allowed = np.flatnonzero(self.log_chance(means, sds) >= np.log(0.5))
        scores = self._scores(means[:, allowed], sds[:, allowed])
        on_front = is_nondominated(scores, maximise=True) if len(allowed) else np.zeros(0, dtype=bool)
        return allowed[on_front][np.argsort(-scores[on_front, 0], kind="stable")]

    def front_gain(self, means: Floats, sds: Floats, achieved: Floats, spread: Floats) -> Floats:
        """(n,) the logarithm of the volume that each setting is expected to add to the front, within the limits.

        `achieved` (r, u) are the means at what is measured or already picked, and `spread` all over the space.
        """
        certain = np.zeros_like(achieved)
        front = self._scores(achieved, certain)[self.front(achieved, certain)]
        reference = typical = np.median(self._scores(spread, np.zeros_like(spread)), axis=0)
        if len(front):
            reference = np.minimum(typical, front.min(axis=0) - MARGIN * np.ptp(front, axis=0))
        tails = [
            discounted(partial(aim.tail, means[aim.column], sds[aim.column]), level, WORSE_THAN_TYPICAL)
            for aim, level in zip(self._goals, typical, strict=True)
        ]
        volumes = expected_volume(*undominated_boxes(front, reference), tails, means.shape[1])
        return np.log(np.maximum(volumes, np.finfo(float).tiny)) + self.log_chance(means, sds)

    def _scores(self, means: Floats, sds: Floats) -> Floats:
        """(n, m) one column a goal."""
        return np.column_stack([aim.score(means[aim.column], sds[aim.column]) for aim in self._goals])

    def _room(self, means: Floats) -> Floats:
        """(limits, 2, n) how far above the lower limit, and below the upper."""
        return np.array(
            [[means[aim.column] - aim.limits[0], aim.limits[1] - means[aim.column]] for aim in self._limits]
        )

    def _worth(self, aim: _Aim, amounts: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return finite(amounts * (aim.response.weight or 1))

    def _relative(self, aim: _Aim, amounts: Floats) -> Floats:
        """Amounts of one response as utility."""
        with np.errstate(over="ignore"):
            return np.clip(self._worth(aim, amounts) / self.unit, -STANDARD_LIMIT, STANDARD_LIMIT)
