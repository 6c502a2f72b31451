"""Choosing a batch to estimate: each pick most narrows the effects that are still in question.

An effect that the posterior has written off has next to no variance left, so it draws no measurements. That is a
greedy design for the sum of the effects' standard deviations, which is what their ℓ1 error follows.
"""

from collections.abc import Sequence

import numpy as np

from core.arrays import Floats
from core.points import Points
from core.policies.base import History
from core.policies.batch import Fantasy, fill
from core.policies.exploration import available, next_draws
from core.prediction.posterior import Posterior
from core.prediction.search import descending
from core.study import Study

POOL = 1_000
IN_QUESTION = 64
# An effect that will be reported as 0 has no error to narrow. So one that is not yet this many standard deviations
# from 0 counts for less, down to the square of UNLIKELY.
CLEAR = 2.0
UNLIKELY = 0.4


def choose_informatively(study: Study, history: History, wanted: int) -> Points:
    points, predictor = _pool(study, history, wanted), history.analysis.predictor
    if not len(points):
        return points
    pool, fantasies, weights = points[:POOL], [], []
    for column, response in enumerate(study.responses):
        if response.known is False and predictor.has_values(column):
            effects, worth = _in_question(predictor.posterior(column))
            fantasies.append(Fantasy(predictor.posterior(column), pool, history.pending, watched=effects))
            weights.append(worth)

    def gains(_: Sequence[int]) -> Floats:
        total = np.zeros(len(pool))
        for each, worth in zip(fantasies, weights, strict=True):
            sizes = np.sqrt(each.watched_variances) + 1e-100
            narrowing = each.watched_covariances**2 @ (worth / sizes) / (each.variances + each.noise)
            total += narrowing / (narrowing.max() or 1)
        return total

    return Points.join([pool[fill(fantasies, wanted, study.options.repeats, gains)], points[POOL:]])[:wanted]


def _in_question(posterior: Posterior) -> tuple[Floats, Floats]:
    """The loadings (m, r) of the most uncertain effects, and (m,) how much each one's error counts."""
    model = posterior.inputs.model
    contrasts, belief = model.contrasts[~model.aliased], posterior.coefficients
    unit = np.abs(belief.loadings).max()
    effects, means = contrasts @ (belief.loadings / unit), contrasts @ (belief.means / unit)
    sizes = np.linalg.norm(effects, axis=1) + 1e-100
    weights = np.clip(np.abs(means) / (CLEAR * sizes), UNLIKELY, 1) ** 2
    chosen = descending(weights * sizes / sizes.max())[:IN_QUESTION]
    return effects[chosen], weights[chosen]


def _pool(study: Study, history: History, wanted: int) -> Points:
    if study.space.size is None:
        return study.space.distinct(next_draws(study, history, POOL + wanted))
    points = study.space.listed_on_offer(available(study.options, history))
    return points[
        np.random.default_rng([study.options.seed % 2**128, len(history.observations)]).permutation(len(points))
    ]
