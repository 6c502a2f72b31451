"""Is the default answer right in labs that break the model? Every session runs on a server.

Progress is how far `best` truly gets from the average setting (0) to the optimum (1). An interval that is null counts
as a miss. `settled` is wrong where the optimum beats `best` by more than `good_enough`. A large factor carries over a
tenth of the variance. A real table is read with no noise, with two inert factors added and a budget of 100.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, repeat
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.answers import Bench, table_lab
from benchmarks.cases import REAL_TABLES, load_table
from benchmarks.labs import DEVELOPMENT, LABS
from benchmarks.peers.kept import Scores
from benchmarks.playing import chosen, scores_of, seeds
from benchmarks.report import mean_se, number, print_table
from benchmarks.serving import Servers, serving

EVENTS = {
    "best holds": "Best's interval holds",
    "named hold": "Named settings' hold",
    "effects hold": "All effects' hold",
    "settled": "Settled",
    "wrongly settled": "Wrongly",
    "large named": "Large factors named",
    "inert named": "An inert one",
    "real left out": "A real value left out",
    "glitch set aside": "Glitch set aside",
    "glitch decides": "It decides the best",
}
CONDITIONS: dict[str, dict[str, Any]] = {
    "One at a time": {"batch": 1},
    "Batches of 24": {"batch": 24},
    "Three times the budget, batches of 12": {"budgets": 3, "batch": 12},
    "A third of the noise": {"noise": 1 / 3},
    "Three times the noise": {"noise": 3},
}
# A table's inert factors are dealt this many times, since one deal may happen to follow the response.
DEALS = 20
# Besides labs, `--only` takes these, which are otherwise left out of a slice.
PARTS = ("adaptive", "conditions", "stopping")


def rate(runs: Sequence[Scores], event: str) -> str:
    values = scores_of(runs, event).astype(float)
    return "" if np.isnan(values).all() else f"{np.nanmean(values):.1%}"


def row(name: str, runs: Sequence[Scores]) -> list[str]:
    return [name, str(len(runs)), mean_se(scores_of(runs, "progress")), *(rate(runs, event) for event in EVENTS)]


def play(servers: Servers, benches: Iterable[Bench], run_seeds: Iterable[int], **options: Any) -> list[Scores]:
    return servers.map(
        lambda client, case: case[0].play(client, case[1], **options), zip(benches, run_seeds, strict=False)
    )


def lab_rows(servers: Servers, cases: dict[str, list[Bench]], runs: int, **options: Any) -> Iterator[list[str]]:
    for name, benches in cases.items():
        results = play(servers, cycle(benches), seeds(runs), **options)
        yield [*row(name, results), number(np.median(scores_of(results, "width")))]


def condition_rows(servers: Servers, labs: dict[str, Bench], runs: int) -> Iterator[list[str]]:
    """The labs take turns."""
    for name, options in CONDITIONS.items():
        yield row(name, play(servers, cycle(labs.values()), seeds(runs), **options))


def stopping_rows(servers: Servers, labs: dict[str, Bench], runs: int) -> Iterator[list[str]]:
    for name, bench in labs.items():
        results = play(servers, repeat(bench), seeds(runs), batch=8, budgets=4, stop="settled")
        means = (mean_se(scores_of(results, score)) for score in ("spent", "progress"))
        yield [name, str(runs), *means, rate(results, "settled"), rate(results, "wrongly settled")]


def run(data: Path | None, quick: bool, runs: int = 200, only: Sequence[str] | None = None) -> None:
    runs = 2 if quick else runs
    parts, names = chosen(PARTS, only), [name for name in only or () if name not in PARTS] or None
    labs = {name: Bench(LABS[name]) for name in chosen(LABS, names)}
    cases = {name: [bench] for name, bench in labs.items()}
    for name in chosen(REAL_TABLES if data else (), names):
        table = load_table(data, name)
        cases[name] = [Bench(table_lab(table, deal)) for deal in range(min(runs, DEALS))]
    developed = [lab.__name__ for lab in DEVELOPMENT] + [name for name, each in REAL_TABLES.items() if each.development]
    print(f"\n{__doc__}Constants were chosen on {', '.join(developed)}.")
    header, fewer = ["", "Runs", "Progress", *EVENTS.values()], max(runs // 10, 2)
    wide = [*header, "Effects' median width"]
    with serving() as servers:
        print_table("Default options, batches of 4", wide, lab_rows(servers, cases, runs))
        if "adaptive" in parts:
            print_table("`adaptive`, batches of 4", wide, lab_rows(servers, cases, fewer, policy="adaptive"))
        if "conditions" in parts:
            rows = condition_rows(servers, labs, max(runs // 2, 2))
            print_table("Default options, all simulated labs together", header, rows)
        if "stopping" in parts:
            header = ["", "Runs", "Share of the budget spent", "Progress", "Settled", "Wrongly"]
            title = '`stop: "settled"`, with four times the budget in batches of 8'
            print_table(title, header, stopping_rows(servers, labs, fewer))
