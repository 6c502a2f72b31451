"""Effects where the model omits interactions, from the design's draws and after a default session.

The truth is least squares over the whole table. Sessions have batches of 5, and measure no row of a real table twice.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.cases import load_table
from benchmarks.estimation.trials import Trial, changed, drawn, explore, seeded, seeds
from benchmarks.labs import LABS
from benchmarks.playing import Prepared
from benchmarks.report import print_table
from core.arrays import Floats
from core.design.solve import solve_design
from core.model import build_model
from core.observations import Observations
from core.options import Options
from core.points import Points
from core.policies.simulate import simulate
from core.space.spec import SpaceSpec, Terms
from core.study import Study

TABLES: list[tuple[str, Terms, int]] = [
    ("Arylation", "auto", 100),
    ("Buchwald", "auto", 100),
    ("Poelwijk", "interactions", 300),
]


def run(data: Path | None, runs: int) -> None:
    print(f"\n{__doc__}", end="")
    if data:
        header = ["Table", "n", "Runs", "Three largest effects found", "Covered", "Wrong sign", "Outliers"]
        print_table("Real tables, from the design", header, _designed(data, runs // 4))
    header = ["", "Runs", "Two largest effects found", "Covered", "As a finished table", "No heredity", "No whitening"]
    print_table("After a default session", header, _after_sessions(data, max(runs // 8, 2)))


def _least_squares(study: Study, means: Floats) -> Floats:
    return study.model.contrasts @ np.linalg.lstsq(study.model.matrix, means, rcond=1e-9)[0]


def _real(data: Path, name: str, terms: Terms) -> tuple[Study, Callable[[Points], Floats], Floats]:
    table = load_table(data, name)
    model = table.model(terms)
    study = Study(model, Options(repeats=False), solve_design(model))
    return study, lambda points: table.values[points.candidates], _least_squares(study, table.values)


def _found(batch: list[Trial], count: int) -> str:
    found = np.mean([trial.fit.selected[np.argsort(-np.abs(trial.truth))[:count]] for trial in batch], axis=0)
    return ", ".join(f"{share:.0%}" for share in found)


def _designed(data: Path, runs: int) -> Iterator[list[object]]:
    for name, terms, count in TABLES:
        study, respond, truth = _real(data, name, terms)
        draws = (explore(seeded(study, seed), count) for seed in seeds(runs))
        batch = [Trial(study, drawn(points, respond(points)), truth) for points in draws]
        events = [(t.covered, (t.fit.estimates * truth < 0).any(), t.analysis.dataset().outliers.any()) for t in batch]
        yield [name, count, runs, _found(batch, 3), *(f"{share:.0%}" for share in np.mean(events, axis=0))]


def _sessions(data: Path | None, runs: int) -> Iterator[tuple[str, list[Trial]]]:
    study, batch = Prepared.of(LABS["saturation"](0).spec).study, []
    for seed in seeds(runs):
        lab = LABS["saturation"](seed)
        seen = simulate(seeded(study, seed), lab.budget, lab.responder(study.space, seed), 5).observations
        means = lab.means_at(study.space, Points.listed(np.arange(study.space.size)))
        batch.append(Trial(study, seen, _least_squares(study, means)))
    yield "The lab that saturates", batch
    for name, terms, count in TABLES[:2] if data else ():
        study, respond, truth = _real(data, name, terms)
        seen = (simulate(seeded(study, seed), count, respond, 5).observations for seed in seeds(runs))
        yield name, [Trial(study, each, truth) for each in seen]


def _exported(trial: Trial) -> Trial:
    """The same rows, with nothing known of the space or the design. An effect that they lack has no truth."""
    model = build_model(SpaceSpec(candidates=trial.study.space.settings(trial.responses.points)), for_design=False)
    truths = dict(zip(trial.study.model.names, trial.truth, strict=True))
    rows = Observations.of(Points.listed(np.arange(len(trial.responses))), trial.responses.values)
    return Trial(Study(model, Options()), rows, np.array([truths.get(name, np.nan) for name in model.names]))


def _after_sessions(data: Path | None, runs: int) -> Iterator[list[object]]:
    for name, batch in _sessions(data, runs):
        covered = [np.mean([trial.covered for trial in each]) for each in (batch, map(_exported, batch))]
        for change in ({"interaction_size": 0}, {"crowding_level": 0}):
            with changed(**change):
                covered.append(np.mean([replace(trial).covered for trial in batch]))
        yield [name, runs, _found(batch, 2), *(f"{share:.0%}" for share in covered)]
