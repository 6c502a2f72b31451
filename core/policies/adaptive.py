"""`adaptive`: a short start from the design, then every batch is chosen on all the responses so far."""

from dataclasses import dataclass, replace

import numpy as np

from core.points import Points
from core.policies import exploration
from core.policies.acquisition import acquire
from core.policies.base import History, Schedule
from core.policies.commit import ExploreThenCommit, screening_length
from core.policies.information import choose_informatively
from core.policies.pace import review_gap
from core.policies.rechecks import suspected, with_rechecks
from core.study import Study

GROWTH = 0.08
START = 5
# To estimate, this share of the responses comes from the design, so that an effect written off too soon can come back.
SCREENED = 0.12


@dataclass(frozen=True)
class Adaptive:
    study: Study

    def schedule(self, history: History, count: int) -> Schedule:
        study, ready = self.study, history.analysis.predictor.ready
        if history.phase == "committed" and history.by_user and ready and study.optimises:
            return ExploreThenCommit(study).serve(history, count)
        if history.phase == "adapting" or history.by_user:
            return self._adapt(history, count)
        length = exploration.fixed_length(study, history.budget)
        if history.phase == "committed":
            reason = "The policy is now adaptive, which keeps choosing on the evidence."
        elif length is not None:
            length = history.explore_until or length
            if exploration.explored(history) < length or not ready:
                return exploration.explore_exactly(study, history, count, length)
            reason = exploration.fixed_reason(study, history)
        else:
            if (owed := exploration.owed(history, self._start(history.budget))) > 0:
                return exploration.explore(study, history, count, gap=owed)
            responses = len(history.observations)
            reason = f"With {responses:,} responses to start from, each measurement is now chosen on the evidence."
        return replace(self._adapt(replace(history, phase="adapting"), count), reason=reason)

    def _start(self, budget: int) -> int:
        """To optimise, a few draws: the model then tries every level by itself, at good settings of the others."""
        if not self.study.optimises:
            return max(START, min(budget // 4, 60))
        return max(START, min(2 * sum(factor.curved for factor in self.study.space.factors), budget // 8, 10))

    def _adapt(self, history: History, count: int) -> Schedule:
        study, analysis = self.study, history.analysis
        gap = review_gap(history, GROWTH * (1 if study.optimises else 3))
        owed = 0 if study.optimises else int(SCREENED * len(history.observations)) - exploration.explored(history)
        if not analysis.predictor.ready or owed > gap // 10:
            return exploration.explore(study, history, count, gap=max(owed, 1))
        wanted = exploration.enough(study, history, count, gap)
        if not study.optimises:
            points = choose_informatively(study, history, wanted)
            return exploration.schedule(history, history.phase, "adaptive", points, wanted, gap)
        stops, predictor, doubts = study.options.stop == "settled", analysis.predictor, suspected(history)
        if stops or any(predictor.dataset(column).outliers.any() for column in predictor.measured):
            doubts = Points.join([analysis.ranking.doubts, doubts])
        points = with_rechecks(history, acquire(history, wanted, ruling_out=stops), max(gap, count), doubts)
        # Whether it is settled costs a second search, and matters only to stop or to say that a batch is all repeats.
        asked = stops or np.isin(study.space.keys(points), analysis.dataset().keys).all()
        settled = bool(asked) and analysis.ranking.settled
        if settled and (owed := self._unscreened(history)) > 0:
            return exploration.explore(study, history, count, gap=min(owed, gap))
        return replace(exploration.schedule(history, history.phase, "adaptive", points, wanted, gap), settled=settled)

    def _unscreened(self, history: History) -> int:
        """The draws owed before a settled answer is believed. Picks near the best cannot show a far interaction."""
        if self.study.options.exploration != "auto" or not self.study.space.factors:
            return 0
        return screening_length(self.study, history.budget) - exploration.explored(history)
