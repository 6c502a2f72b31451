"""Glitches are set aside, rare real values are not, and no accepted value breaks an estimate."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.cases import CASES
from core.importance import importances
from core.model import build_model
from core.notes import write_notes
from core.space import SpaceSpec
from tests.support.tables import analyse, finished, grid

MODELS = [
    build_model(SpaceSpec(factors={"a": list("xyz"), "t": [0, 1e-300, 3e-300], "b": [True, False]}, terms="quadratic")),
    build_model(SpaceSpec(factors={"a": list("wxyz"), "t": [1, 2, 3]})),
    build_model(SpaceSpec(actions=np.random.default_rng(0).standard_normal((12, 4)) * [1e-100, 1, 1, 1e100])),
    build_model(SpaceSpec(actions=[[0, 0], [1, 0], [0, 1], [1e-200, 1]])),
    build_model(SpaceSpec(actions=np.random.default_rng(0).choice([-1.0, 1.0], (12, 30))), for_design=False),
]


def outliers(model, values, rows=None, **known):
    return np.flatnonzero(analyse(model, values, rows, **known).dataset().outliers).tolist()


@pytest.mark.parametrize("name", ["hard(10)", "correlated(300, 30)", "signs(1000, 200)"])
@pytest.mark.parametrize("sizes", [(100, -100, 100), (1e306, -1e306, 100)])
def test_glitches_give_the_estimate_of_the_other_responses(name, sizes):
    case, rng = CASES[name](), np.random.default_rng(0)
    model, rows, at = case.model(), rng.choice(len(case.actions), 150), [5, 70, 149]
    values = case.means[rows] + case.noise_sd * rng.standard_normal(150)
    values[at] = case.noise_sd * np.array(sizes)
    assert outliers(model, values, rows) == at
    clean = analyse(model, np.delete(values, at), np.delete(rows, at)).fit()
    assert analyse(model, values, rows).fit().estimates == pytest.approx(clean.estimates)


@pytest.mark.parametrize("replicates", [2, 3, 8])
@pytest.mark.parametrize("seed", range(3))
def test_opposite_glitches_at_one_setting_are_both_left_out(replicates, seed):
    rng = np.random.default_rng(seed)
    actions, rows = rng.standard_normal((40, 4)), np.repeat(np.arange(40), replicates)
    values = actions[rows] @ np.arange(4) + rng.standard_normal(len(rows))
    values[:2] += [100, -80]
    assert outliers(finished(actions=actions), values, rows) == [0, 1]


def test_a_glitch_inside_the_range_of_the_responses_is_found():
    rng = np.random.default_rng(1)
    actions = rng.standard_normal((60, 8))
    values = actions @ np.arange(8) + 0.01 * rng.standard_normal(60)
    values[9] += 1
    assert outliers(finished(actions=actions), values) == [9]


def test_a_rare_level_with_a_huge_effect_is_real():
    model = grid(strain=[f"s{i}" for i in range(50)], temp=[30, 33, 37])
    values = np.random.default_rng(2).standard_normal(150) + 1000 * (model.space.coordinates[:, 0] == 7)
    assert not outliers(model, values)
    assert analyse(model, values).fit().estimates[7] == pytest.approx(980, abs=2)


def test_replicates_that_agree_are_real_even_where_the_model_cannot_explain_them():
    rows = np.tile(np.arange(12), 3)
    assert not outliers(MODELS[1], np.random.default_rng(3).standard_normal(36) + 200 * (rows == 4), rows)


@pytest.mark.parametrize(("replicates", "glitches"), [(3, 2), (9, 3)])
def test_glitches_that_fall_on_one_candidate_do_not_vouch_for_each_other(replicates, glitches):
    rows = np.repeat(np.arange(12), replicates)
    values = np.random.default_rng(5).standard_normal(len(rows))
    values[:glitches] += 100
    assert outliers(MODELS[1], values, rows) == list(range(glitches))


@pytest.mark.parametrize("background", [0, 1])
@pytest.mark.parametrize("hits", [1, 8])
def test_hits_among_yields_near_zero_are_real(hits, background):
    rng = np.random.default_rng(4)
    values = background * rng.normal(2, 1, 128)
    values[rng.choice(128, hits, replace=False)] = rng.uniform(20, 90, hits)
    assert not outliers(grid(**{name: [0, 1] for name in "abcdefg"}), values)


@pytest.mark.parametrize("wild", [1e16, 3.7e19, 9.9e37, -1e300])
def test_an_instruments_error_code_among_rounded_readings_is_set_aside(wild):
    for rng in map(np.random.default_rng, range(20)):
        values = np.append(rng.normal(5, 1, 23).round(1), wild * rng.uniform(1, 2))
        dataset = analyse(MODELS[1], values, np.arange(24) % 12).dataset()
        assert dataset.units.difference(dataset.resolution) == pytest.approx(0.1)
        assert np.flatnonzero(dataset.outliers).tolist() == [23]


VALUES = st.one_of(
    st.floats(allow_nan=False, allow_infinity=False),
    st.floats(-2, 2),
    st.sampled_from([0.0, 1.0, 1e308, -1.7976931348623157e308, 5e-324, 1e-300]),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(MODELS), st.integers(0, 60), st.lists(VALUES, min_size=1, max_size=8), st.integers(0, 10**6))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_no_accepted_value_breaks_an_estimate(model, count, odd, seed):
    rng = np.random.default_rng(seed)
    usual = rng.standard_normal(count) * rng.choice([0, 1])
    values = np.where(rng.random(count) < rng.choice([0.05, 0.5, 1]), rng.choice(odd, count), usual)
    estimate = analyse(model, values, rng.choice(rng.integers(model.space.size) + 1, count)).estimate()
    json.dumps(asdict(estimate), allow_nan=False)
    for effect in estimate.effects:
        assert effect.selected or effect.estimate == 0
        assert effect.lower is None or effect.lower <= effect.estimate <= effect.upper
        assert effect.evidence is None or 0 <= effect.evidence <= 1


SCREEN = grid(ligand=list("ABCDEF"), base=list("WXYZ"), temp=[40, 60, 80, 100])
CUBE = grid(a=[0, 1, 2, 3, 4], b=[0, 1, 2, 3, 4], c=[0, 1, 2, 3, 4])
PEAK = 94 * np.exp(-np.sum(((CUBE.space.coordinates - [2, 1.5, 2.5]) / 3) ** 2, axis=1))
ADDITIVE = 50 + SCREEN.matrix[:, 1:] @ np.random.default_rng(0).normal(0, 6, SCREEN.matrix.shape[1] - 1)


@pytest.mark.parametrize(("model", "means", "least"), [(SCREEN, ADDITIVE, 57), (CUBE, PEAK, 45)], ids=["flat", "peak"])
def test_a_lone_glitch_of_15_sigma_is_set_aside_and_nothing_else(model, means, least):
    """On the peak, a lone run in a far corner cannot be predicted well enough to be doubted."""
    found = 0
    for rng in map(np.random.default_rng, range(60)):
        rows = rng.choice(len(means), 72)
        values = means[rows] + rng.normal(0, 2, 72)
        assert not outliers(model, values, rows)
        values[0] += rng.choice([-30, 30])
        found += outliers(model, values, rows) == [0]
    assert found >= least


def test_one_replicate_shows_a_glitch_where_the_neighbours_could_not():
    found = 0
    for rng in map(np.random.default_rng, range(40)):
        rows = rng.choice(len(PEAK), 36, replace=False)
        rows = np.concatenate([rows[:1], rows, np.full(10, PEAK.argmax())])
        values = PEAK[rows] + rng.normal(0, 2, len(rows))
        values[0] += 30
        found += outliers(CUBE, values, rows) == [0]
    assert found >= 30


@pytest.mark.parametrize("multiplied", [False, True])
def test_a_long_upper_tail_is_no_glitch(multiplied):
    lost = 0
    for rng in map(np.random.default_rng, range(100)):
        rows, noise = rng.choice(len(ADDITIVE), 72), rng.lognormal(0, 0.8, 72)
        lost += bool(outliers(SCREEN, ADDITIVE[rows] * noise if multiplied else ADDITIVE[rows] + 2 * noise, rows))
    assert lost <= 5


@pytest.mark.parametrize("readings", [1, 2])
def test_the_only_readings_past_a_cliff_are_kept(readings):
    temp = SCREEN.space.coordinates[:, 2]
    rows = np.concatenate([np.flatnonzero(temp == 100)[::7][:readings], np.flatnonzero(temp < 100)])
    values = np.where(temp == 100, 0, ADDITIVE)[rows] + np.random.default_rng(0).normal(0, 0.5, len(rows))
    assert not outliers(SCREEN, values, rows)


def test_own_responses_that_contradict_the_imports_are_no_glitches():
    rows, imported = np.tile(np.arange(96), 3)[:200], np.arange(200) < 192
    values = ADDITIVE[rows] - 60 * ~imported + np.random.default_rng(0).standard_normal(200)
    assert not outliers(SCREEN, values, rows, imported=imported)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(MODELS), st.integers(1, 40), st.integers(1, 40), VALUES, st.integers(0, 10**6))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_no_mix_of_blocks_imports_and_limits_breaks_an_estimate(model, count, blocks, odd, seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice(rng.integers(model.space.size) + 1, count)
    values = np.where(rng.random(count) < rng.choice([0, 0.1]), odd, rng.standard_normal(count).round(rng.integers(3)))
    censored, imported = rng.random((2, count)) < rng.choice([0, 0.3, 1], (2, 1))
    known = {
        "blocks": rng.integers(blocks, size=count),
        "imported": imported,
        "censoring": censored * rng.choice([-1, 1]),
    }
    analysis = analyse(model, values, rows, **known)
    study, dataset, fit = analysis.study, analysis.dataset(), analysis.fit()
    assert np.array_equal(fit.selected, (fit.lower > 0) | (fit.upper < 0)) and np.isfinite(fit.estimates).all()
    assert all(0 <= factor.share <= 1 for factor in importances(study, dataset, fit))
    assert "nan" not in " ".join(write_notes(study, dataset, fit)).split()


@pytest.mark.parametrize("seed", range(5))
def test_negated_responses_have_the_same_outliers(seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice(len(ADDITIVE), 72)
    values = ADDITIVE[rows] * rng.lognormal(0, 1.2, 72)
    assert outliers(SCREEN, -values, rows) == outliers(SCREEN, values, rows)
