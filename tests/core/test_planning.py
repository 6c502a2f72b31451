import json
from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pytest
from scipy import stats

from core.design.solve import solve_design
from core.errors import InputError, LimitError
from core.model.build import build_model
from core.options import Options
from core.planning import plan_budget
from core.response import Response
from core.space.spec import SpaceSpec
from core.study import Study

FACTORS = {
    "signs": {name: [-1, 1] for name in "abcde"},
    "levels": {"ligand": list("pqrs"), "stirred": [False, True]},
    "ranges": {name: {"low": 0, "high": 100} for name in "abc"},
    "unlisted": {f"x{at}": [0, 1] for at in range(30)},
}


@cache
def study(name="signs", **options):
    model = build_model(SpaceSpec(factors=FACTORS[name]))
    return Study(model, Options(**{"objective": "estimate"} | options), solve_design(model))


def t_test_power(budget, size, effects):
    """Five orthogonal factors, each tested at 0.05 / 5."""
    df = budget - 6
    return stats.nct.sf(stats.t.isf(0.005, df), df, size * np.sqrt(budget)) ** effects


def test_the_chances_match_a_power_calculation():
    plan = plan_budget(study(), noise_sd=2, effect_size=0.5, effects=2, budgets=[256, 64, 128], runs=300)
    assert [each.budget for each in plan.budgets] == [64, 128, 256]
    for each in plan.budgets:
        assert each.chance == pytest.approx(t_test_power(each.budget, 0.25, 2), abs=3 * each.standard_error + 0.03)
        assert each.share_found == pytest.approx(t_test_power(each.budget, 0.25, 1), abs=0.09)
        assert each.false_chance < 0.08


def test_the_budget_needed_matches_a_power_calculation():
    shares = []
    plan = plan_budget(study(), noise_sd=1, effect_size=0.25, effects=1, power=0.9, runs=150, progress=shares.append)
    needed = next(budget for budget in range(10, 1000) if t_test_power(budget, 0.25, 1) >= 0.9)
    assert plan.budget_needed == pytest.approx(needed, rel=0.2)
    assert plan.budgets[0].chance < 0.5
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert json.loads(json.dumps(asdict(plan), allow_nan=False))["runs"] == 150


@pytest.mark.parametrize(("name", "effects"), [("levels", 1), ("levels", 4), ("unlisted", 3), ("ranges", 3)])
def test_large_effects_are_all_found_and_nothing_else(name, effects):
    plan = plan_budget(study(name), noise_sd=1e-3, effect_size=1, effects=effects, budgets=[1, 64], runs=20)
    assert [each.chance for each in plan.budgets] == [0, 1]
    assert plan.budgets[1].false_chance <= 0.15
    assert plan.budget_needed == 64


def test_the_sessions_own_policy_and_estimator_are_simulated():
    def chance(**options):
        plan = plan_budget(study(**options), noise_sd=1, effect_size=0.5, effects=2, budgets=[120], runs=20)
        return plan.budgets[0].chance

    assert chance() > 0.8
    assert chance(objective="maximize", exploration=8) < 0.8
    assert chance(estimator="popart_cold", noise_sd=1, response_bound=5) == 0


def test_a_difference_is_twice_an_effect_and_the_summary_says_what_was_planned():
    asked = {"noise_sd": 5, "effects": 1, "budget": 12, "budgets": [60], "runs": 40}
    plan = plan_budget(study(), difference=10, **asked)
    assert plan == plan_budget(study(), effect_size=5, **asked)
    mine, larger = plan.budgets
    assert plan.at_budget == mine
    assert mine.lower < mine.chance < mine.upper < larger.lower
    assert "only estimates, and 1 effect that changes the response by 10 from low to high" in plan.summary
    assert f"Your budget of 12 does so in {mine.chance:.0%} of studies ({mine.lower:.0%} to" in plan.summary


def test_a_mixture_is_planned_with_effects_that_it_can_have():
    spec = SpaceSpec(factors=FACTORS["ranges"], constraints=[{"sum": list("abc"), "equals": 100}])
    model = build_model(spec)
    mixture, asked = Study(model, Options("estimate"), solve_design(model)), {"noise_sd": 0.01, "difference": 2}
    assert plan_budget(mixture, effects=2, budgets=[30], runs=10, **asked).budgets[0].chance == 1
    with pytest.raises(InputError, match="more than the 2"):
        plan_budget(mixture, effects=3, budgets=[30], runs=10, **asked)


def test_no_effect_is_sought_in_a_factor_that_is_held():
    held = replace(study(), options=Options("estimate", fixed={"a": 1, "b": -1}))
    assert plan_budget(held, noise_sd=0.01, difference=2, effects=3, budgets=[24], runs=10).budgets[0].chance == 1


@pytest.mark.parametrize(("name", "difference"), [("yield", 2), ("impurity", 2), ("crystals", 0.8)])
def test_any_one_of_several_responses_can_be_planned_for(name, difference):
    responses = (
        Response("cost", "minimize", weight=1e6, known={"a": 1}),
        Response("yield", "maximize", weight=1, bounds=(0, 100)),
        Response("impurity", at_most=1e-3, scale="log"),
        Response("crystals", kind="pass_fail"),
    )
    several = replace(study(), options=Options(responses=responses, exploration=32))
    asked = {"noise_sd": 0.3, "difference": difference, "effects": 1, "budgets": [36], "runs": 10}
    plan = plan_budget(several, response=name, **asked)
    assert plan.budgets[0].chance >= 0.8
    assert name in plan.summary
    with pytest.raises(InputError, match="known in advance"):
        plan_budget(several, response="cost", **asked)


def test_the_plan_is_the_same_in_any_unit():
    plans = [
        plan_budget(study(), noise_sd=unit, effect_size=unit, effects=1, budgets=[12], runs=20)
        for unit in (1, 2.0**-1000, 2.0**1000)
    ]
    assert plans[0].budgets == plans[1].budgets == plans[2].budgets


def test_an_effect_out_of_reach_gets_no_budget_and_a_reason():
    plan = plan_budget(study(repeats=False), noise_sd=1e300, effect_size=1e-300, effects=1, runs=10)
    assert plan.budget_needed is None
    assert plan.budgets[-1].budget == 32
    assert "With repeats off" in plan.notes[-1]
    assert "above the limit" in plan.notes[-1]


@pytest.mark.parametrize(
    "change",
    [
        {"difference": 2},
        {"response": "purity"},
        {"effects": 6},
        {"effect_size": 0},
        {"noise_sd": np.nan},
        {"power": 1},
        {"budgets": []},
        {"runs": 0},
    ],
)
def test_bad_input_names_its_field(change):
    with pytest.raises(InputError) as error:
        plan_budget(study(), **{"noise_sd": 1, "effect_size": 1, "effects": 1} | change)
    assert error.value.field == next(iter(change))


def test_too_much_work_is_refused():
    with pytest.raises(LimitError, match="fewer `runs`"):
        plan_budget(study(), noise_sd=1, effect_size=1, effects=1, budgets=[1_000_000], runs=2_000)


def test_a_design_at_the_ends_of_ranges_pays_nothing_for_jumps_that_nothing_shows():
    plan = plan_budget(study("ranges"), noise_sd=1, difference=4, effects=1, budgets=[20], runs=60)
    assert plan.budgets[0].chance > 0.75
