"""Second looks: one more measurement tells a glitch from a real value, and from the find of the study."""

import numpy as np

from core.points import Points
from core.policies.base import History
from core.policies.exploration import available
from core.prediction.suspects import disputed, suspects

# Without repeats, this many of a doubted setting's nearest neighbours stand in for it.
NEIGHBOURS = 2
# One setting is suspected for so much of the budget, up to so many.
BUDGET_EACH, SUSPECTS = 16, 3


def suspected(history: History, *, committing: bool = False) -> Points:
    """The `suspects` on offer, in the second half of the budget or before a commitment. Earlier, most surprises are
    explained by the next measurements. Among `actions` the linear model tells a glitch by itself.
    """
    predictor, study = history.analysis.predictor, history.analysis.study
    if not (study.options.repeats and study.space.factors and (committing or 2 * history.remaining <= history.budget)):
        return Points.listed()
    most = min(history.budget // BUDGET_EACH, SUSPECTS)
    found = Points.join(
        [disputed(predictor.dataset(column)) for column in predictor.measured]
        + [suspects(predictor.posterior(column), most) for column in predictor.measured]
    )
    return found[study.space.on_offer(found, history.offer)]


def with_rechecks(history: History, points: Points, served: int, doubts: Points) -> Points:
    """The `doubts` go among the first `served` points, and the first keeps its place where there is room for more."""
    study, space = history.analysis.study, history.analysis.study.space
    if not len(points) or not len(doubts):
        return points
    doubts = space.distinct(doubts) if study.options.repeats else _beside(history, doubts[:1])
    taken = space.keys(Points.join([history.pending, points[:served]]))
    due = doubts[space.on_offer(doubts, history.offer) & ~np.isin(space.keys(doubts), taken)]
    place = min(served, len(points), 2) - 1
    rest = points[place:]
    return Points.join([points[:place], due, rest[~np.isin(space.keys(rest), space.keys(due))]])[: len(points)]


def _beside(history: History, doubt: Points) -> Points:
    """The nearest setting on offer, unless enough that are as near have been measured."""
    predictor, study = history.analysis.predictor, history.analysis.study
    rows = predictor.posterior(predictor.measured[0]).inputs.rows
    offer = available(study.options, history)
    if study.space.size is None:
        free = study.space.neighbours(doubt[np.zeros(64, dtype=np.int64)], np.random.default_rng(0), 0.05, offer)
        free = free[study.space.on_offer(free, offer)]
    else:
        free = study.space.listed_on_offer(offer)
    if not len(free):
        return free
    taken = Points.join([predictor.tried, history.pending])
    to_free, to_taken = (np.sum((rows(each) - rows(doubt)) ** 2, axis=1).round(8) for each in (free, taken))
    return free[np.array([to_free.argmin()] if np.sum(to_taken <= to_free.min()) < NEIGHBOURS else [], dtype=np.int64)]
