"""One session in a lab, in memory or through a server, and how its answer compares with the truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from popart_client import Client

from benchmarks.cases import Table
from benchmarks.labs import Columns, Lab
from benchmarks.peers.kept import Scores
from benchmarks.serving import measure
from core.analysis import Analysis
from core.arrays import Floats, Ints
from core.design import Design, solve_design
from core.estimate import Estimate, Forecast
from core.model import build_model
from core.observations import BELOW, EXACT
from core.options import Options
from core.points import Points
from core.policies.simulate import simulate
from core.space.spec import Settings, SpaceSpec
from core.study import Study

NAMED = 10
# With no noise an interval may have no width, and must still hold.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Answer:
    """The client's records have the same fields as the core's."""

    measured: Sequence[Settings]
    estimate: Estimate
    forecasts: Sequence[Forecast]


class Bench:
    """Plays one kind of lab. An event is scored 1 or 0, and NaN in a run where it cannot happen."""

    def __init__(self, labs: Callable[..., Lab]) -> None:
        self.labs, self.first = labs, labs(0)
        self.model = build_model(self.first.spec)

    def play(
        self, client: Client | None, seed: int, batch: int = 4, budgets: float = 1, noise: float = 1, **options: Any
    ) -> Scores:
        """With a multiple of the lab's usual budget and noise, and the session's options. In memory with no client."""
        lab = self.labs(seed, noise)
        lab = lab if budgets == 1 else replace(lab, budget=round(budgets * lab.budget))
        named = _rows(lab.everywhere, np.random.default_rng([seed, 3]).choice(len(lab.truths), NAMED))
        answer = (partial(_served, client) if client else self._simulated)(lab, batch, named, options | {"seed": seed})
        return self._best(lab, answer, named) | self._effects(lab, answer.estimate) | self._outliers(lab, answer)

    def true_effects(self, lab: Lab) -> Floats:
        return self._least_squares @ (lab.response.transform(lab.truths) if lab.response else lab.truths)

    def _simulated(self, lab: Lab, batch: int, named: list[Settings], options: dict[str, Any]) -> Answer:
        study = Study(self.model, Options(responses=(lab.response,) if lab.response else (), **options), self._design)
        space, read, limit = study.space, lab.responder(study.space, options["seed"]), lab.detection_limit

        def respond(points: Points) -> tuple[Floats, Ints]:
            values = read(points)
            return np.maximum(values, limit), np.where(values < limit, BELOW, EXACT)

        seen = simulate(study, lab.budget, respond, batch).observations
        analysis = Analysis(study, seen)
        return Answer(space.settings(seen.points), analysis.estimate(), analysis.predict(space.locate(named)))

    def _best(self, lab: Lab, answer: Answer, named: list[Settings]) -> Scores:
        estimate, best = answer.estimate, answer.estimate.best
        truth = lab.means([best.settings])[0]
        return {
            "progress": lab.progress(best.settings),
            "best holds": holds(best, truth),
            "named hold": np.mean(list(map(holds, answer.forecasts, lab.means(named)))),
            "settled": bool(estimate.settled),
            "wrongly settled": bool(estimate.settled and lab.truths.max() - truth > estimate.good_enough + ROUNDING),
            "spent": len(answer.measured) / lab.budget,
        }

    def _effects(self, lab: Lab, estimate: Estimate) -> Scores:
        truths = dict(zip(self.model.names, self.true_effects(lab), strict=True))
        effects = [effect for effect in estimate.effects if not effect.aliased_with]
        widths = [np.inf if effect.lower is None else effect.upper - effect.lower for effect in effects]
        matter = {factor.name for factor in estimate.factors if factor.matters}
        large = [name for name, groups in self._groups.items() if _share(groups, lab.truths) > 0.1]
        return {
            "effects hold": all(holds(effect, truths[effect.name]) for effect in effects),
            "width": np.median(widths),
            "large named": np.mean([name in matter for name in large]) if large else np.nan,
            "inert named": bool(matter & set(lab.inert)) if lab.inert else np.nan,
        }

    def _outliers(self, lab: Lab, answer: Answer) -> Scores:
        outliers, best = set(answer.estimate.outliers), answer.estimate.best.settings
        scores = {"real left out": bool(outliers - {lab.glitch}), "glitch set aside": np.nan, "glitch decides": np.nan}
        if lab.glitch is not None and lab.glitch < len(answer.measured):
            misled = best == answer.measured[lab.glitch] and lab.truths.max() - lab.means([best])[0] > lab.noise_sd
            scores |= {"glitch set aside": lab.glitch in outliers, "glitch decides": misled}
        return scores

    @cached_property
    def _design(self) -> Design:
        return solve_design(self.model)

    @cached_property
    def _least_squares(self) -> Floats:
        """(m, K) from the true means at every setting to the true effects."""
        model, everywhere = self.model, _rows(self.first.everywhere, np.arange(len(self.first.truths)))
        return model.contrasts @ np.linalg.pinv(model.rows(model.space.locate(everywhere)), rcond=1e-9)

    @cached_property
    def _groups(self) -> Columns:
        """Each setting's level of each factor, with a number of many levels cut into five."""
        groups = {}
        for name, column in self.first.everywhere.items():
            if column.dtype.kind == "f" and len(set(column)) > 20:
                column = np.searchsorted(np.quantile(column, [0.2, 0.4, 0.6, 0.8]), column)
            groups[name] = np.unique(column, return_inverse=True)[1]
        return groups


def _served(client: Client, lab: Lab, batch: int, named: list[Settings], options: dict[str, Any]) -> Answer:
    given = {field.name: value for field in fields(SpaceSpec) if (value := getattr(lab.spec, field.name))}
    if lab.response:
        given["responses"] = [{key: getattr(lab.response, key) for key in ("name", "goal", "scale", "kind")}]
    session, limit = client.create_session(budget=lab.budget, **given, **options), lab.detection_limit
    instrument = lab.instrument(options["seed"])

    def read(settings: Sequence[Settings]) -> list[float | str]:
        return [f"<{limit}" if value < limit else value for value in instrument(settings).tolist()]

    measured = [each.settings for each in measure(session, read, lab.budget, batch)]
    answer = Answer(measured, session.estimate(), session.predict(named))
    session.delete()
    return answer


def holds(interval: Any, truth: float) -> bool:
    """A null interval is a miss."""
    return (
        None not in (interval.lower, interval.upper) and interval.lower - ROUNDING <= truth <= interval.upper + ROUNDING
    )


def table_lab(table: Table, deal: int = 0) -> Callable[..., Lab]:
    """The table is the truth, read with no noise. Two factors that do nothing are dealt to its rows at random."""
    rng, names = np.random.default_rng(deal), list(table.candidates[0])
    rows = [
        row | {"flask": str(rng.choice(list("ABC"))), "stir": int(rng.choice([200, 400, 600]))}
        for row in table.candidates
    ]
    values = {tuple(row.values()): value for row, value in zip(table.candidates, table.values, strict=True)}

    def look_up(x: Columns) -> Floats:
        return np.array([values[key] for key in zip(*(x[name].tolist() for name in names), strict=True)])

    lab = Lab(SpaceSpec(candidates=rows), look_up, 0, 100, ("flask", "stir"))
    return lambda seed, noise=1: lab


def _rows(columns: Columns, which: np.ndarray) -> list[Settings]:
    cells = zip(*(column[which].tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in cells]


def _share(groups: np.ndarray, truths: Floats) -> float:
    """Of the variance, that between the groups."""
    return (np.bincount(groups, truths) / np.bincount(groups))[groups].var() / truths.var()
