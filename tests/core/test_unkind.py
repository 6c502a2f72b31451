"""A seeded slice of the unkind labs. Its bounds allow for so few runs; the benchmark measures the true rates."""

from itertools import count

import numpy as np
import pytest
from popart_client import Client

from benchmarks.answers import Bench
from benchmarks.labs import LABS
from benchmarks.playing import scores_of
from tests.support.server import TOKEN

RUNS = 3


@pytest.fixture(scope="module")
def results():
    # Each run has its own seed: labs that shared their noise would make one mistake together.
    benches, seeds = {name: Bench(labs) for name, labs in LABS.items()}, count()
    return {name: [bench.play(None, next(seeds), batch=8) for _ in range(RUNS)] for name, bench in benches.items()}


def overall(results, score):
    return np.nanmean(scores_of([run for runs in results.values() for run in runs], score).astype(float))


def test_every_lab_ends_near_its_optimum(results):
    assert not [name for name, runs in results.items() if scores_of(runs, "progress").mean() < 0.75]
    assert overall(results, "progress") > 0.93


@pytest.mark.parametrize("promise", ["best holds", "named hold", "effects hold", "large named"])
def test_promises_are_kept(results, promise):
    assert overall(results, promise) > 0.85


@pytest.mark.parametrize("mistake", ["wrongly settled", "inert named", "real left out", "glitch decides"])
def test_mistakes_are_rare(results, mistake):
    assert overall(results, mistake) < 0.12


@pytest.mark.parametrize(("name", "runs"), [("long_tail", 12), ("log_normal", 20)])
def test_a_session_with_a_long_tail_does_not_stop_too_soon(name, runs):
    bench = Bench(LABS[name])
    stopped = [bench.play(None, seed, batch=8, budgets=4, stop="settled") for seed in range(runs)]
    assert scores_of(stopped, "wrongly settled").sum() <= 1
    assert scores_of(stopped, "spent").mean() < 0.5


@pytest.mark.parametrize("name", ["glitch", "peak_glitch", "multiplying_glitch", "enzyme_dip"])
def test_a_glitch_is_set_aside(name):
    bench = Bench(LABS[name])
    assert sum(bench.play(None, seed)["glitch set aside"] for seed in range(10)) >= 8


@pytest.mark.parametrize("name", ["cliff", "impurity", "purity"])
def test_a_search_that_crowds_at_an_edge_or_a_floor_keeps_its_promises(name):
    bench = Bench(LABS[name])
    runs = [bench.play(None, seed) for seed in range(30)]
    assert scores_of(runs, "effects hold").sum() >= 27
    assert scores_of(runs, "named hold").mean() > 0.92
    assert scores_of(runs, "real left out").sum() <= 3


def test_adaptive_looks_for_a_far_interaction_before_it_settles():
    bench = Bench(LABS["synergy"])
    assert sum(bench.play(None, seed, policy="adaptive")["wrongly settled"] for seed in range(12)) <= 1


@pytest.mark.parametrize("name", ["peak", "censored"])
def test_a_server_gives_the_answer_that_is_simulated(sqlite_server, name):
    with Client(sqlite_server.url, TOKEN) as client:
        served = Bench(LABS[name]).play(client, 0, batch=8)
    assert served == pytest.approx(Bench(LABS[name]).play(None, 0, batch=8), nan_ok=True)
