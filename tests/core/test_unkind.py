"""A seeded slice of the unkind labs. Its bounds allow for so few runs; the benchmark measures the true rates."""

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
    benches = {name: Bench(labs) for name, labs in LABS.items()}
    return {name: [bench.play(None, seed, batch=8) for seed in range(RUNS)] for name, bench in benches.items()}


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


def test_a_rough_surface_with_a_long_tail_is_not_settled_too_soon():
    bench = Bench(LABS["long_tail"])
    assert sum(bench.play(None, seed, batch=8)["wrongly settled"] for seed in range(20)) <= 1


def test_a_glitch_is_set_aside(results):
    assert scores_of(results["glitch"], "glitch set aside").mean() > 0.5


@pytest.mark.parametrize("name", ["peak", "censored"])
def test_a_server_gives_the_answer_that_is_simulated(sqlite_server, name):
    with Client(sqlite_server.url, TOKEN) as client:
        served = Bench(LABS[name]).play(client, 0, batch=8)
    assert served == pytest.approx(Bench(LABS[name]).play(None, 0, batch=8), nan_ok=True)
