"""`explore_then_commit`: draw from the design, measure the contenders until none is left, then serve the best."""

import math
from dataclasses import dataclass, replace

import numpy as np

from core.points import Points
from core.policies import exploration
from core.policies.acquisition import acquire
from core.policies.base import History, Schedule
from core.policies.pace import review_gap, stock
from core.policies.rechecks import suspected, with_rechecks
from core.study import Study

GROWTH = 0.25
# Fewer draws than this cannot tell an effect from the noise.
FEWEST = 10
# A commitment stands until a rival escapes this share of the confidence that made it, so that it does not flicker.
HYSTERESIS = 0.6


@dataclass(frozen=True)
class ExploreThenCommit:
    study: Study

    def schedule(self, history: History, count: int) -> Schedule:
        study, predictor = self.study, history.analysis.predictor
        if not study.optimises:
            return exploration.explore(study, history, count, gap=history.budget)
        length = exploration.fixed_length(study, history.budget)
        if history.phase == "exploring" and length is not None:
            length = history.explore_until or length
            if exploration.explored(history) < length or not predictor.ready:
                return exploration.explore_exactly(study, history, count, length)
            return self.serve(history, count, exploration.fixed_reason(study, history))
        if history.phase == "exploring":
            owed = exploration.owed(history, screening_length(study, history.budget))
            if owed > 0 or not history.remaining:
                return exploration.explore(study, history, count, gap=max(owed, 1))
        if not predictor.ready:
            return exploration.explore(study, history, count, gap=1)
        if history.phase == "committed" and (history.by_user or length is not None):
            return self.serve(history, count)
        return self._decide(history, count)

    def serve(self, history: History, count: int, reason: str | None = None) -> Schedule:
        """The best predicted candidate, or without repeats the best ones in turn."""
        study, ranking, repeats = self.study, history.analysis.ranking, self.study.options.repeats
        gap = review_gap(history, GROWTH, ranking.settled)
        wanted = stock(study, history, count, gap)
        plain = repeats and not history.fixed
        ranked = ranking.leaders if plain else ranking.ranked(wanted, exploration.available(study.options, history))
        points = with_rechecks(history, lay_out(ranked, wanted, repeats), max(gap, count), ranking.doubts)
        made = exploration.schedule(history, "committed", "greedy", points, wanted, gap, reason)
        return replace(made, settled=ranking.settled)

    def _decide(self, history: History, count: int) -> Schedule:
        study, ranking, responses = self.study, history.analysis.ranking, len(history.observations)
        if history.phase == "committed" and ranking.decided(HYSTERESIS):
            return self.serve(history, count)
        decided = ranking.settled and ranking.decided()
        suspects = suspected(history, committing=decided)
        if decided and (study.options.stop == "settled" or not len(suspects)):
            reason = (
                f"After {responses:,} responses the answer is settled: with probability {1 - study.options.delta:.4g}, "
                f"nothing on offer beats the best by more than {ranking.good_enough:.3g}."
            )
            return self.serve(history, count, reason)
        gap = review_gap(history, GROWTH)
        wanted = exploration.enough(study, history, count, gap)
        doubts = Points.join([ranking.doubts, suspects])
        points = with_rechecks(history, acquire(history, wanted, ruling_out=True), max(gap, count), doubts)
        left = "some setting could still beat the best" if ranking.goals.single else "the front is still to be mapped"
        left = "a surprising reading is still unconfirmed" if decided else left
        reason = f"After {responses:,} responses {left}, so the contenders are measured next."
        changed = history.phase != "adapting"
        return exploration.schedule(history, "adapting", "adaptive", points, wanted, gap, reason if changed else None)


def screening_length(study: Study, budget: int) -> int:
    """The responses before which `"auto"` takes only draws from the design.

    Finding s effects among d takes about 2 s ln d draws, and chosen measurements add little to that, so five effects
    are allowed for. A study with more main effects than measurements is a screen, and may spend most of its budget so.
    A range is searched in many small steps, which need more of the budget than a choice among levels does.
    """
    model = study.model
    ranges = sum(factor.is_range for factor in study.space.factors)
    parameters = max(model.rank - sum(term.square for term in model.terms), 1)
    share = 0.1 if ranges else 0.8 if parameters > budget else 0.3
    return math.ceil(
        max(math.sqrt(budget), min(FEWEST, budget / 2), min(max(30, 10 * math.log(parameters)), share * budget))
    )


def lay_out(ranked: Points, wanted: int, repeats: bool) -> Points:
    return ranked[np.zeros(wanted, dtype=np.int64)] if repeats and len(ranked) else ranked[:wanted]
