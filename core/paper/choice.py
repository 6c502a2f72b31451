"""The paper's choice: the best candidate under the thresholded estimate from the design's draws."""

import numpy as np

from core.arrays import Floats
from core.dataset import Dataset
from core.model import best_settings
from core.paper import ESTIMATORS
from core.points import Points
from core.prediction.search import descending, search
from core.space import Offer
from core.study import Study
from core.units import Units, finite


def rank(study: Study, dataset: Dataset, offer: Offer, count: int) -> tuple[Points, Floats]:
    """The `count` best on offer, and their predicted responses."""
    from scipy.sparse.linalg import lsqr

    model, space = study.model, study.space
    result = ESTIMATORS[study.options.estimator](study, dataset[dataset.from_design])
    sign = -1 if study.options.objective == "minimize" else 1
    units = Units(result.intercept or 0.0, float(np.abs(result.estimates).max()) or 1.0)
    coefficients = sign * lsqr(model.contrasts, result.estimates / units.scale, atol=1e-12, btol=1e-12)[0]

    def predict(points: Points) -> Floats:
        with np.errstate(over="ignore"):
            return finite(model.rows(points) @ coefficients)

    starts = Points.listed() if space.size else best_settings(model, coefficients, count)
    points = search(space, offer, predict, starts, count, np.random.default_rng(0))
    scores = predict(points)
    order = descending(scores / (np.abs(scores).max(initial=0) or 1))[:count]
    return points[order], units.response(sign * scores[order])
