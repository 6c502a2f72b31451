"""From the models' arrays to what is reported: plain numbers in the user's units, with None for what is not known."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.dataset import Dataset
from core.estimate import Effect, Forecast, Interval, Predicted, Prediction
from core.estimators.fit import Fit
from core.messages import SHOWN, listing, quote
from core.model import Model
from core.points import UNLISTED, Points
from core.prediction import Predictor, Ranking
from core.response import Response
from core.space import Space
from core.study import Study
from core.units import finite

# A lead of fewer standard deviations is a tie.
TIE = 2.0
# Larger lists of candidates are compared with the best in parts of this size.
CHUNK = 2_000


def effects(model: Model, fit: Fit, response: Response) -> tuple[Effect, ...]:
    sizes = np.column_stack([fit.estimates, fit.lower, fit.upper])
    with np.errstate(over="ignore", invalid="ignore"):
        per_unit, ratios = finite(sizes * model.per_unit[:, None]), finite(np.exp(sizes))
    return tuple(
        Effect(
            name=model.names[at],
            term=term.name,
            estimate=float(fit.estimates[at]),
            lower=_known(fit.lower[at]),
            upper=_known(fit.upper[at]),
            selected=bool(fit.selected[at]),
            unthresholded=_known(fit.unthresholded[at]),
            evidence=_known(fit.evidence[at]),
            per_unit=_interval(*per_unit[at]),
            aliased_with=model.aliased_with[at],
            ratio=_interval(*ratios[at]) if response.scale == "log" else None,
        )
        for term in model.terms
        for at in range(term.effects.start, term.effects.stop)
    )


def forecasts(predictor: Predictor, points: Points, column: int) -> tuple[Forecast, ...]:
    named = predictor.study.options.responses
    columns = [each for each in range(len(named)) if predictor.has_values(each)] or [column]
    found = {each: predictor.intervals(each, points).T.tolist() for each in columns}
    chances: list[float | None] = [None] * len(points)
    if predictor.ready and predictor.goals.limited:
        chances = np.exp(predictor.goals.log_chance(*predictor.moments(points))).tolist()

    def forecast(at: int) -> Forecast:
        rows = {each: found[each][at] for each in columns}
        if math.isnan(rows[column][0]):
            raise predictor.unknown(column, at)
        by_response = {
            named[each].name: Predicted(row[0], _known(row[1]), _known(row[2]))
            for each, row in rows.items()
            if named and not math.isnan(row[0])
        }
        predicted, lower, upper, low, high = rows[column]
        return Forecast(
            predicted, _known(lower), _known(upper), _known(low), _known(high), by_response or None, chances[at]
        )

    return tuple(map(forecast, range(len(points))))


def describe(study: Study, dataset: Dataset, points: Points, predicted: Floats) -> tuple[Prediction, ...]:
    """With what was measured at each point, and no intervals."""
    first, setting = dataset.replicates
    kept = np.bincount(setting, ~dataset.outliers)
    # Each value is divided first, which keeps the sum finite.
    means = np.bincount(setting, dataset.values * ~dataset.outliers / np.maximum(kept, 1)[setting])
    means = np.where(kept > 0, np.exp(means) if dataset.response.scale == "log" else finite(means), np.nan)
    seen = dict(zip(dataset.keys[first].tolist(), zip(np.bincount(setting).tolist(), means, strict=True), strict=True))
    predictions = []
    for key, row, settings, value in zip(
        study.space.keys(points).tolist(),
        points.candidates.tolist(),
        study.space.settings(points),
        predicted,
        strict=True,
    ):
        count, mean = seen.get(key, (0, math.nan))
        predictions.append(
            Prediction(None if row == UNLISTED else row, settings, float(value), None, None, count, _known(mean))
        )
    return tuple(predictions)


def recommend(ranking: Ranking, points: Points, column: int) -> tuple[Prediction, ...]:
    """Points of the ranking, with the predictions of the response in this column."""
    if not len(points):
        return ()
    predictor, tied = ranking.predictor, np.zeros(len(points), dtype=bool)
    if ranking.goals.single and not math.isnan(ranking.confidence):
        for start in range(1, len(points), CHUNK):
            leads = ranking.leads(points[start : start + CHUNK])
            tied[start : start + CHUNK] = np.abs(leads.means) < TIE * np.sqrt(leads.variances)
    made = forecasts(predictor, points, column)
    plain = describe(predictor.study, predictor.dataset(column), points, np.array([each.predicted for each in made]))
    return tuple(
        replace(each, lower=at.lower, upper=at.upper, tied=tie, by_response=at.by_response, chance=at.chance)
        for each, at, tie in zip(plain, made, tied.tolist(), strict=True)
    )


def ranking_notes(ranking: Ranking, leaders: Sequence[Prediction]) -> tuple[str, ...]:
    """`leaders` are the best candidates, best first, or the front."""
    notes = []
    chance = leaders[0].chance if leaders else 0.0
    limited = listing([each.name for each in ranking.predictor.responses if each.limited])
    if ranking.goals.limited and chance is not None and chance < 0.5:
        closest = " The first of the top candidates comes closest." if leaders else ""
        notes.append(f"Nothing on offer seems to meet the limits on {limited}.{closest}")
    elif ranking.goals.single and chance is not None and chance < 1 - ranking.predictor.study.options.delta:
        notes.append(f"No setting is yet sure to meet the limits on {limited}. The best has a chance of {chance:.0%}.")
    if ranking.goals.single and len(ranking.doubts):
        notes.append(
            "A setting's only response beats the best by far, and nothing else bears it out: "
            f"{_named(ranking.predictor.study.space, ranking.doubts[:1])}. Measure it again."
        )
    if tied := sum(leader.tied for leader in leaders):
        advice = "" if ranking.settled else ", or measure them again"
        notes.append(
            f"The top candidates are tied: the data cannot yet tell the best from {tied} of the next "
            f"{len(leaders) - 1}. Choose among them by cost or convenience{advice}."
        )
    return tuple(notes)


def _named(space: Space, point: Points) -> str:
    settings = space.settings(point)[0]
    if isinstance(settings, dict) and (len(settings) <= SHOWN or point.candidates[0] == UNLISTED):
        return ", ".join(f"{name} {quote(level)}" for name, level in settings.items())
    return f"candidate {point.candidates[0]}"


def _interval(estimate: float, lower: float, upper: float) -> Interval | None:
    return None if math.isnan(estimate) else Interval(float(estimate), _known(lower), _known(upper))


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
