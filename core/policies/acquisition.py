"""Choosing a batch to optimise: one pick at a time, each as if the earlier ones had been answered."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.analysis import Analysis
from core.arrays import Floats
from core.dataset import Dataset
from core.points import Points
from core.policies.base import History
from core.policies.batch import Fantasy, fill
from core.policies.criteria import make_criterion
from core.policies.exploration import available
from core.prediction import Predictor, Ranking
from core.prediction.ranking import DEMOTED

POOL = 600
# A pool is taken from a search's ranking at shares raised to this power, so more densely near the top.
THIN = 1.5
# Standard deviations in the bound when the budget left equals the number of settings measured.
WEIGHT = 2.2
# Added where settings may repeat: the last batches then surround the best, which locates it better than repeats do.
LEAST_WEIGHT = 0.5
WEIGHT_OF_ACTIONS = (0.6, 1.5)
# How strongly poor values are pressed together, for each standard deviation below the best.
COMPRESSION = 1.0


def acquire(history: History, wanted: int, *, ruling_out: bool) -> Points:
    """`ruling_out` spends repeats only where they can settle the answer, and none on a best that is well known."""
    analysis = history.analysis
    options, offer = analysis.study.options, available(analysis.study.options, history)
    # Among countless settings the bound itself leads away from the best, so a contest is only held there to stop.
    contest = ruling_out and options.repeats and (analysis.study.space.size is not None or options.stop == "settled")
    ranking = analysis.ranking if contest else _searching(analysis)
    if history.fixed:
        ranking = Ranking(ranking.predictor, history.offer)
    predictor, goals = ranking.predictor, ranking.goals
    criterion = make_criterion(ranking, history.pending, _weight(history, len(predictor.tried)))
    ranked = ranking.by(criterion, 1 if options.repeats else wanted, offer)
    if not len(ranked):
        return ranked
    pool, rest = ranked[:POOL], ranked[POOL:wanted]
    if analysis.study.space.size is None and len(ranked) > POOL >= wanted:
        # The best of a search crowd around one peak, and a batch needs somewhere else to go.
        pool = ranked[np.unique((np.linspace(0, 1, POOL) ** THIN * (len(ranked) - 1)).astype(np.int64))]
    contest = contest and goals.single and not math.isnan(ranking.confidence)
    if contest:
        pool = analysis.study.space.distinct(Points.join([ranking.leaders[:1], ranking.threats(ranking.margin), pool]))
    fantasies = {
        column: Fantasy(predictor.posterior(column), pool, _pending(history, column)) for column in predictor.measured
    }
    means, sds = predictor.moments(pool)

    confidences = ranking.confidences(ranking.leads(pool)) if contest else None

    def scores(picked: Sequence[int]) -> Floats:
        for column, fantasy in fantasies.items():
            sds[column] = np.sqrt(fantasy.variances)
        marks = criterion(means, sds, picked)
        return marks if confidences is None else _challenge(ranking, fantasies, means, sds, marks, confidences)

    return Points.join([pool[fill(list(fantasies.values()), wanted, options.repeats, scores)], rest])[:wanted]


def _challenge(
    ranking: Ranking, fantasies: dict[int, Fantasy], means: Floats, sds: Floats, marks: Floats, confidences: Floats
) -> Floats:
    """Scores under which the strongest rival that is not ruled out is measured, or the best if that is less certain.

    The best is the pool's first point. This is the LUCB rule of Kalyanakrishnan, Tewari, Auer and Stone (2012).
    """
    slopes, utility = ranking.goals.slopes(means), ranking.goals.utility(means, sds)
    spread = ranking.spread(means, sds)
    shared = np.zeros(len(marks))
    for column, fantasy in fantasies.items():
        shared += slopes[column] * slopes[column, 0] * fantasy.covariances(0)[: len(marks)]
    apart = np.sqrt(np.maximum(spread**2 + spread[0] ** 2 - 2 * shared, 0))
    rivals = (utility + confidences * apart > utility[0] + ranking.margin) & ranking.possible(means, sds)
    rivals[0] = False
    if not rivals.any():
        return marks
    marks = marks - 3 * DEMOTED * ~rivals
    if spread[0] > spread[marks.argmax()]:
        marks[0] = np.inf
    return marks


def _pending(history: History, column: int) -> Points:
    observations = history.observations
    return Points.join([history.pending, observations.points[observations.awaited[:, column]]])


def _weight(history: History, measured: int) -> float:
    """What is learnt is worth more, the more of the budget is left to use it.

    Under the linear model of `actions`, every new action teaches about all the others, so little optimism is needed
    until the choice starts to repeat itself. Then it rises, or a wrong early guess would confirm itself for ever.
    """
    study, weight = history.analysis.study, WEIGHT
    if study.options.repeats and not study.space.factors:
        least, most = WEIGHT_OF_ACTIONS
        weight = min(least * len(history.observations) / measured, most)
    # Imported settings say little about how much is left to learn here.
    measured = min(measured, max(history.budget - history.remaining, 5))
    floor = LEAST_WEIGHT if study.options.repeats and study.space.factors else 0
    return floor + weight * math.sqrt(math.log2(1 + history.remaining / measured))


def _searching(analysis: Analysis) -> Ranking:
    """Under the model that finds good settings soonest, which is not the one that predicts best.

    While responses are few the additive account fits by chance, and sends a search of ranges to their corners.
    """
    predictor, study = analysis.predictor, analysis.study
    ranges = study.space.size is None and any(factor.curved for factor in study.space.factors)
    pressed = None if study.options.repeats or not study.space.factors else _compressed(predictor)
    if pressed is None and not ranges:
        return analysis.ranking
    dataset = predictor.dataset if pressed is None else lambda _: pressed
    return Ranking(Predictor(study, dataset, smooth_only=True), analysis.offer)


def _compressed(predictor: Predictor) -> Dataset | None:
    """The values with their poor end pressed together, so that a model spends itself on the good settings.

    That helps to collect the best of a table. None where it would bend a block's shift, a limit or a trade of goals.
    """
    if (column := predictor.sole) is None:
        return None
    dataset, response = predictor.dataset(column).kept, predictor.responses[column]
    if response.limited or response.goal == "target" or np.ptp(dataset.blocks) or not np.ptp(dataset.standard):
        return None
    sign = 1 if response.goal == "maximize" else -1
    values = sign * dataset.units.spanning(dataset.values).standardise(dataset.values)
    return replace(dataset, values=-sign * np.log1p(COMPRESSION * (values.max() - values) / values.std()))
