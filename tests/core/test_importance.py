"""Which factors are said to matter, and their shares."""

import numpy as np
import pytest

from core.importance import importances
from tests.support.tables import analyse, finished, grid

MODEL = grid("main", ligand=list("ABCDE"), temp=[1, 2, 3, 4, 5], dose=[-1, 1], gas=[-1, 1], vial=list("xyz"))
LIGAND, TEMP, DOSE, GAS, _ = MODEL.space.coordinates.T


def factors(model, values, rows=None):
    analysis = analyse(model, values, rows)
    return importances(analysis.study, analysis.dataset(), analysis.fit())


def mattering(model, values, rows=None):
    return {factor.name for factor in factors(model, values, rows) if factor.matters}


@pytest.mark.parametrize(
    ("means", "names"),
    [
        (-((TEMP - 3) ** 2), {"temp"}),
        (2 * DOSE * GAS, {"dose", "gas"}),
        (4 * DOSE * ((LIGAND == 0) - 0.2), {"ligand", "dose"}),
        (0 * TEMP, set()),
    ],
)
def test_factors_with_no_average_effect_are_named_and_inert_ones_are_not(means, names):
    found = wrong = 0
    for rng in map(np.random.default_rng, range(100)):
        rows = rng.choice(len(means), 60)
        named = mattering(MODEL, means[rows] + rng.standard_normal(60), rows)
        found, wrong = found + (names <= named), wrong + bool(named - names)
    assert found >= 90 and wrong <= 10


def test_an_inert_factor_is_not_blamed_for_what_the_model_omits_where_greedy_rows_crowd():
    means = np.exp(0.5 * (LIGAND == 0) + 0.3 * TEMP + 0.5 * DOSE)
    crowd, found, wrong = np.flatnonzero((means > np.quantile(means, 0.85)) & (GAS > 0)), 0, 0
    for rng in map(np.random.default_rng, range(40)):
        rows = np.concatenate([rng.choice(len(means), 20), rng.choice(crowd, 40)])
        named = mattering(MODEL, means[rows] + rng.normal(0, 0.2, 60), rows)
        found, wrong = found + (named >= {"ligand", "temp", "dose"}), wrong + bool(named & {"gas", "vial"})
    assert found >= 38 and wrong <= 4


def test_a_long_tail_does_not_hide_the_factors_that_matter():
    found = 0
    for rng in map(np.random.default_rng, range(20)):
        rows = rng.choice(len(DOSE), 60)
        found += {"dose", "temp"} <= mattering(
            MODEL, np.exp(2 * (DOSE + TEMP / 2)[rows] + rng.normal(0, 2, 60)) - 5, rows
        )
    assert found >= 18


def test_an_interaction_is_found_with_fewer_rows_than_factors():
    rng = np.random.default_rng(0)
    settings = rng.choice([-1, 1], (60, 100))
    model = finished(candidates=[{f"f{at}": level for at, level in enumerate(row)} for row in settings.tolist()])
    values = 3 * settings[:, 7] + 2 * settings[:, 7] * settings[:, 50] + rng.normal(0, 0.5, 60)
    assert mattering(model, values) == {"f7", "f50"}


def test_shares_are_parts_of_the_variance_over_the_whole_space():
    parts = {"ligand": 5.0 * (LIGAND == 0), "temp": -((TEMP - 3) ** 2), "dose": DOSE}
    means, rng = sum(parts.values()), np.random.default_rng(1)
    rows = np.concatenate([rng.choice(len(means), 60), rng.choice(np.argsort(-means)[:20], 60)])
    found = factors(MODEL, means[rows] + rng.normal(0, 0.3, 120), rows)
    assert [factor.name for factor in found[:3]] == list(parts)
    expected = [part.var() / means.var() for part in parts.values()]
    assert [factor.share for factor in found] == pytest.approx([*expected, 0, 0], abs=0.06)


def test_actions_have_no_factors():
    assert factors(finished(actions=np.eye(3)), [1.0, 2, 3]) == ()


def test_a_lone_factor_has_all_that_is_not_noise():
    (temp,) = factors(finished(candidates=[{"temp": 90}, {"temp": 120}] * 2), [4.1, 8.0, 3.9, 8.2])
    assert temp.matters and temp.share == pytest.approx(1, abs=0.02)


def test_parts_of_a_mixture_matter_through_curvature_but_a_filler_does_not():
    found = wrong = 0
    for rng in map(np.random.default_rng, range(20)):
        amounts = rng.dirichlet(np.ones(4), 50)
        model = finished(candidates=[dict(zip("abcd", row, strict=True)) for row in amounts.tolist()], terms="main")
        noise = rng.normal(0, 0.2, 50)
        found += "a" in mattering(model, 30 * (amounts[:, 0] - 0.33) ** 2 + noise)
        wrong += "d" in mattering(
            model, amounts @ [*np.linalg.svd(amounts.mean(axis=0)[None, :3])[2][1], 0] * 10 + noise
        )
    assert found >= 18 and wrong <= 2
