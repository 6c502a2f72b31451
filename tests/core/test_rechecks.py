"""Second looks at readings that may be glitches or finds, and what they cost."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from core.design.solve import solve_design
from core.points import Points
from core.policies.base import History
from core.policies.choose import make_policy
from core.policies.rechecks import SUSPECTS, suspected
from core.space import Offer
from tests.support.tables import analyse, grid

CUBE = grid(a=list(range(5)), b=list(range(5)), c=list(range(5)))
PEAK = 94 * np.exp(-np.sum((CUBE.space.coordinates - [2, 1, 3]) ** 2, axis=1) / 8)
# A grid of ends and middles, some of the other settings, and repeats of the best.
ROWS = np.concatenate(
    [[25 * a + 5 * b + c for a, b, c in product([0, 2, 4], repeat=3)], np.arange(1, 125, 6), np.full(8, PEAK.argmax())]
)


def history(values, rows=ROWS, remaining=20, barred=(), **options):
    analysis = analyse(CUBE, values, rows)
    study = replace(analysis.study, options=replace(analysis.study.options, **options), design=solve_design(CUBE))
    analysis = type(analysis)(study, analysis.observations, Offer(barred=Points.listed(barred)))
    return History(analysis, Points.listed(), 0, remaining, len(rows) + remaining, "adapting")


def readings(seed, glitch=0, rows=ROWS):
    values = PEAK[rows] + np.random.default_rng(seed).normal(0, 1, len(rows))
    values[0] += glitch
    return values


def batch(past):
    return make_policy(past.analysis.study).schedule(past, 4).points[:4].candidates


@pytest.mark.parametrize("policy", ["explore_then_commit", "adaptive"])
@pytest.mark.parametrize("seed", range(3))
def test_a_glitch_that_its_neighbours_cannot_expose_is_measured_again(policy, seed):
    past = history(readings(seed, 15), policy=policy)
    assert past.analysis.dataset().outliers[0] or ROWS[0] in batch(past)
    assert ROWS[0] not in batch(history(readings(seed), policy=policy))


def test_an_outlier_is_measured_until_two_readings_outvote_it():
    for repeats, glitch, again in ((0, -200, True), (1, 15, True), (2, 15, False)):
        rows = np.concatenate([ROWS, ROWS[:1].repeat(repeats)])
        past = history(readings(0, glitch, rows), rows)
        assert np.flatnonzero(past.analysis.dataset().outliers).tolist() == [0]
        assert (ROWS[0] in batch(past)) == again


def test_no_second_look_is_pending_twice_withdrawn_or_against_the_options():
    values = readings(0, 15)
    assert ROWS[0] not in batch(replace(history(values), pending=Points.listed(ROWS[:1])))
    assert ROWS[0] not in batch(history(values, barred=ROWS[:1]))
    assert ROWS[0] not in batch(history(values, repeats=False))
    assert ROWS[0] not in batch(replace(history(values, exploration=20), phase="committed"))


@pytest.mark.parametrize("seed", range(3))
def test_a_rough_surface_is_not_measured_twice_over(seed):
    rough = PEAK + np.random.default_rng(seed).normal(0, 10, len(PEAK))
    rows = ROWS
    while len(more := suspected(history(rough[rows], rows)).candidates):
        rows = np.concatenate([rows, more])
    assert 0 < len(rows) - len(ROWS) <= 3 * SUSPECTS


def test_a_reading_far_above_the_best_is_not_written_off_as_noise():
    held = 0
    for rng in map(np.random.default_rng, range(20)):
        rows = rng.choice(125, 90, replace=False)
        values = rng.lognormal(2.3, 0.8, 90)
        estimate = analyse(CUBE, values, rows).estimate()
        top = CUBE.space.settings(Points.listed([rows[values.argmax()]]))[0]
        far = values.max() - estimate.best.predicted > 4 * estimate.good_enough
        held += far and estimate.best.settings != top
        if far and estimate.best.settings != top:
            assert not estimate.settled
            assert any("only response beats the best" in note for note in estimate.notes)
    assert held
