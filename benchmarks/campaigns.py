"""Studies that change as they run, plates that shift, and a start from earlier campaigns.

The new level beats the best old one by twice the noise, and comes after half of a budget of 96. Plates shift with a
standard deviation of six times the noise, and the truth is that of their average. An effect's error is the root mean
square over all effects. A warm start has 200 random reactions of the other aryl halides, and asks for one at a time.
Every session runs on a server.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from popart_client import Client, Session

from benchmarks.answers import Bench, holds
from benchmarks.cases import Table, load_table
from benchmarks.labs import LABS, SCREEN, Columns, Lab
from benchmarks.peers.kept import Scores, peer_runs
from benchmarks.playing import POLICIES, chosen, mean_of, print_scores, scores_of, seeds
from benchmarks.report import mean_se, number, percent, print_table
from benchmarks.serving import Servers, measure, serving
from core.arrays import Floats, Ints

PARTS = ("level", "shifts", "cost", "warm")
KINDS = ("linear", "switch")
NEW = "tBuXPhos"
HALIDE, EARLIER, LONGEST = "aryl_halide", 200, 60
SCREENS = Bench(LABS["linear"])


def _with_better_ligand(lab: Lab) -> Lab:
    best = lab.everywhere["ligand"][lab.truths.argmax()]

    def function(x: Columns) -> Floats:
        new = x["ligand"] == NEW
        return lab.function({**x, "ligand": np.where(new, best, x["ligand"])}) + 2 * lab.noise_sd * new

    return replace(lab, function=function)


def new_level(client: Client, seed: int, kind: str, imported: bool = False, plates: bool = False, **given: Any) -> bool:
    """Whether it ends as the best. With `imported`, the first half comes into a new session."""
    read, batch = _with_better_ligand(LABS[kind](seed)).instrument(seed), 24 if plates else 4
    session = client.create_session(factors=SCREEN, budget=48, seed=seed, **given)
    list(measure(session, read, 48, batch, plates))
    factors = SCREEN | {"ligand": [*SCREEN["ligand"], NEW]}
    if imported:
        earlier = list(session.measurements())
        session = client.create_session(factors=factors, budget=48, seed=seed, **given)
        session.observe([each.settings for each in earlier], [each.value for each in earlier])
    else:
        session.update(factors=factors, budget=96)
    list(measure(session, read, 48, batch, plates))
    return session.estimate().best.settings["ligand"] == NEW


def on_plates(
    client: Client,
    seed: int,
    kinds: Sequence[str],
    size: int,
    count: int,
    shift: float,
    blocks: bool = True,
    **given: Any,
) -> Scores:
    """The `kinds` of lab take turns."""
    lab = LABS[kinds[seed % len(kinds)]](seed)
    shifts = np.random.default_rng([seed, 2]).normal(0, shift * lab.noise_sd, count)
    read, left = lab.instrument(seed), iter(shifts)
    session = client.create_session(factors=SCREEN, budget=size * count, seed=seed, **given)
    list(measure(session, lambda settings: read(settings) + next(left), size * count, size, blocks))
    estimate = session.estimate()
    return {
        "false effect": any(each.selected and each.term.split("^")[0] in lab.inert for each in estimate.effects),
        "false factor": any(each.matters and each.name in lab.inert for each in estimate.factors),
        "holds": holds(estimate.best, lab.means([estimate.best.settings])[0] + shifts.mean()),
        "progress": lab.progress(estimate.best.settings),
        "error": float(np.mean((SCREENS.true_effects(lab) - [each.estimate for each in estimate.effects]) ** 2)),
    }


class Transfer:
    """One aryl halide of the Buchwald table, and what is known of the others."""

    def __init__(self, table: Table, seed: int) -> None:
        halides, rng = np.array([row[HALIDE] for row in table.candidates]), np.random.default_rng(seed)
        self.table, self.seed, self.level = table, seed, str(np.unique(halides)[seed % len(set(halides))])
        self.own = np.flatnonzero(halides == self.level)
        self.earlier = rng.choice(np.flatnonzero(halides != self.level), EARLIER, replace=False)
        self.shuffled = rng.permutation(self.earlier)
        self.aim = np.quantile(table.values[self.own], 0.95)

    def score(self, rows: Iterable[int]) -> Scores:
        reached = (at for at, row in enumerate(islice(rows, LONGEST), 1) if self.table.values[row] >= self.aim)
        return {"measurements": next(reached, LONGEST)}

    def cold(self, client: Client, policy: str) -> Scores:
        return self._play(self._session(client, self.own, policy=policy), self.own)

    def warm(self, client: Client, policy: str, shuffled: bool = False) -> Scores:
        rows = np.arange(len(self.table.values))
        session = self._session(client, rows, policy=policy, fixed={HALIDE: self.level})
        session.observe(self.earlier, self.table.values[self.shuffled if shuffled else self.earlier])
        return self._play(session, rows)

    def baybe(self) -> Scores:
        transfer = import_module("benchmarks.peers.baybe").transfer
        return self.score(chain.from_iterable(transfer(self.table, HALIDE, self.level, self.earlier, 1, self.seed)))

    def _session(self, client: Client, rows: Ints, **options: Any) -> Session:
        candidates = [self.table.candidates[row] for row in rows]
        return client.create_session(candidates=candidates, budget=LONGEST, seed=self.seed, repeats=False, **options)

    def _play(self, session: Session, rows: Ints) -> Scores:
        values = {tuple(self.table.candidates[row].values()): self.table.values[row] for row in self.own}
        measured = measure(session, lambda settings: [values[tuple(each.values())] for each in settings], LONGEST, 1)
        scores = self.score(rows[each.candidate] for each in measured)
        session.delete()
        return scores


def level_rows(servers: Servers, runs: int) -> Iterator[list[object]]:
    cases: dict[str, dict[str, Any]] = {
        "Default, batches of 4": {},
        "`adaptive`": {"policy": "adaptive"},
        "Plates of 24": {"plates": True},
        "The first half imported": {"imported": True},
    }
    for name, options in cases.items():
        yield [name, *(percent(servers.map(partial(new_level, kind=kind, **options), seeds(runs))) for kind in KINDS)]


def shift_rows(servers: Servers, runs: int) -> Iterator[list[object]]:
    cases: dict[str, dict[str, Any]] = {
        "4 plates of 24": {},
        "The same, to estimate": {"objective": "estimate"},
        "One level of an inert factor a plate": {"per_block": ["stir"]},
        "One level a plate, to estimate": {"per_block": ["stir"], "objective": "estimate"},
        "16 plates of 6": {"size": 6, "count": 16},
    }
    for name, options in cases.items():
        given = {"kinds": KINDS, "size": 24, "count": 4, "shift": 6} | options
        results = servers.map(partial(on_plates, **given), seeds(runs))
        rates = (percent(scores_of(results, event)) for event in ("false effect", "false factor", "holds"))
        yield [name, *rates, mean_se(scores_of(results, "progress"))]


def cost_rows(servers: Servers, runs: int) -> Iterator[list[object]]:
    for size, count, objective in ((24, 4, "estimate"), (8, 6, "estimate"), (4, 12, "estimate"), (24, 4, "maximize")):
        play = partial(on_plates, kinds=["linear"], size=size, count=count, shift=0, objective=objective)
        blocked, plain = (servers.map(partial(play, blocks=blocks), seeds(runs)) for blocks in (True, False))
        errors = [np.sqrt(mean_of(each, "error")) for each in (blocked, plain)]
        progress = (mean_se(scores_of(each, "progress")) for each in (blocked, plain))
        yield [f"{count} of {size}", f"`{objective}`", *map(number, [*errors, errors[0] / errors[1]]), *progress]


def warm_results(servers: Servers, table: Table, runs: int, peers: bool) -> dict[str, dict[str, list[Scores]]]:
    cases = [Transfer(table, seed) for seed in seeds(runs)]
    starts: dict[str, Callable[..., Scores]] = {
        "Cold": lambda client, case, policy: case.cold(client, policy),
        "Related": lambda client, case, policy: case.warm(client, policy),
        "Shuffled": lambda client, case, policy: case.warm(client, policy, shuffled=True),
    }
    results = {
        start: {name: servers.map(partial(play, policy=policy), cases) for name, policy in POLICIES.items()}
        for start, play in starts.items()
    }
    theirs = baybe_runs(table, peers)
    paired = {name: ours[: len(theirs)] for name, ours in results["Related"].items()}
    return results | {"Related, on BayBE's cases": paired | {"BayBE": theirs}}


def baybe_runs(table: Table, again: bool) -> list[Scores]:
    """Once for each aryl halide."""
    return peer_runs("campaigns", "Related", "BayBE", lambda seed: Transfer(table, seed).baybe(), again, runs=15)


def run(
    data: Path | None, quick: bool, runs: int = 150, only: Sequence[str] | None = None, peers: bool = False
) -> None:
    runs, parts = 2 if quick else runs, chosen(PARTS, only)
    print(f"\n{__doc__}Each figure is of {runs} runs.")
    with serving() as servers:
        if "level" in parts:
            print_table("A better level added midway ends as the best", ["", *KINDS], level_rows(servers, runs))
        if "shifts" in parts:
            header = ["", "An inert effect is selected", "An inert factor is named", "Best's interval holds"]
            print_table("Blocks that shift", [*header, "Progress"], shift_rows(servers, runs))
        if "cost" in parts:
            header = ["Blocks", "Objective", "Error", "Without blocks", "Ratio", "Progress", "Without blocks"]
            print_table("Blocks where nothing shifts", header, cost_rows(servers, runs))
        if "warm" in parts and data:
            results = warm_results(servers, load_table(data, "Buchwald"), runs, peers)
            title = f"Buchwald, a new aryl halide: measurements to its best 5%, {LONGEST} at most"
            print_scores(title, results, "measurements")
