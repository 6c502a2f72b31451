"""The posterior against closed forms, and the list of top candidates."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.gaussian_process.kernels import Matern

from benchmarks.cases import action_model, signs, sphere
from benchmarks.peers.linear import linear_bandit
from core.analysis import Analysis
from core.dataset import Dataset
from core.design.solve import solve_design
from core.model.build import build_model
from core.observations import Observations
from core.options import Options
from core.points import Points
from core.policies.batch import Fantasy
from core.prediction import Posterior
from core.prediction.hyperparameters import AMPLITUDE, DEVIATION, SHIFT
from core.space import Offer
from core.space.offer import EVERYTHING
from core.space.spec import SpaceSpec
from core.study import Study

FACTORS = {"ligand": list("abcdef"), "base": list("xyz"), "temp": [20, 40, 60, 80, 100]}
TABLE = Study(build_model(SpaceSpec(factors=FACTORS)), Options())
EVERY = Points.listed(range(90))
LIGAND, BASE, TEMP = TABLE.space.coordinates.T
MEANS = 3.0 * (LIGAND == 2) + (BASE == 1) + TEMP / 50 + 1.5 * (LIGAND == 4) * (BASE == 0)


def responses_at(points, values):
    return Observations.of(points, np.asarray(values, dtype=float), np.ones(len(points), dtype=bool))


def top_candidates(study, observations, count, offer=EVERYTHING):
    return Analysis(study, observations, offer).estimate(count).top


def posterior_of(study, observations):
    return Analysis(study, observations).predictor.posterior(0)


def sampled(means, count, noise, seed=0):
    rng = np.random.default_rng(seed)
    candidates = rng.integers(len(means), size=count)
    return responses_at(Points.listed(candidates), rng.normal(means[candidates], noise))


@pytest.mark.parametrize("blocks", [1, 3])
def test_the_posterior_is_the_gaussian_process_of_its_hyperparameters(blocks):
    """Against the textbook's formulas, with one row for each value."""
    seen = sampled(MEANS, 72, 0.3)
    block = np.arange(72) % blocks
    dataset = Dataset.of(TABLE, replace(seen, values=seen.values + block[:, None], blocks=block))
    posterior = Posterior(TABLE.model, dataset, smooth_only=True)
    learnt, inputs, at = posterior.regressions[0].learnt, posterior.inputs, seen.points.candidates
    rows, embedded = (
        inputs.rows(EVERY) * learnt.emphasis,
        inputs.embed(inputs.unit(EVERY)) * learnt.inverse_lengths[inputs.owners],
    )
    prior = rows @ (learnt.sparsity.pulls / learnt.sparsity.precisions)
    kernel = (rows / learnt.sparsity.precisions) @ rows.T + 1 + learnt.variance(DEVIATION) * np.eye(90)
    kernel += learnt.variance(AMPLITUDE) * Matern(nu=2.5)(embedded)
    belief = posterior.belief(EVERY)
    errors = np.diag(belief.noise[at]) + learnt.variance(SHIFT) * ((block[:, None] == block) - 1 / blocks)
    inverse = np.linalg.inv(kernel[np.ix_(at, at)] + errors)
    weights = inverse @ (posterior.units.standardise(seen.values[:, 0] + block) - prior[at])

    assert belief.means == pytest.approx(prior + kernel[:, at] @ weights, abs=1e-3)
    assert belief.variances == pytest.approx(np.diag(kernel - kernel[:, at] @ inverse @ kernel[at]), rel=2e-2)
    joint, pending = kernel - kernel[:, at] @ inverse @ kernel[at], [5, 5, 31, 77]
    gain = np.linalg.solve(joint[np.ix_(pending, pending)] + np.diag(belief.noise[pending]), joint[pending]).T
    narrowed = Fantasy(posterior, EVERY, Points.listed(pending)).variances
    assert narrowed == pytest.approx(np.diag(joint - gain @ joint[pending]), rel=2e-2)
    if blocks == 1:
        means, variances, noise = posterior.cavities()
        assert posterior.units.standardise(seen.values[:, 0]) - means == pytest.approx(
            weights / inverse.diagonal(), abs=1e-3
        )
        assert variances + noise == pytest.approx(1 / inverse.diagonal(), rel=2e-2)


@pytest.mark.parametrize(("count", "tolerance"), [(100, 0.6), (3000, 0.1)])
def test_few_effects_among_many_are_found(count, tolerance):
    for seed in range(4):
        case = signs(1000, 200, seed)
        posterior = posterior_of(Study(case.model(), Options()), sampled(case.means, count, 1.0, seed))
        unit = posterior.units.scale
        assert np.abs(posterior.coefficients.means * unit - case.theta).max() < tolerance
        assert posterior.belief(Points.listed(range(1000))).noise.mean() ** 0.5 * unit == pytest.approx(
            1, abs=tolerance / 2
        )


def test_a_table_with_far_more_terms_than_rows():
    rng = np.random.default_rng(0)
    actions = rng.choice([-1.0, 1.0], (80, 4000))
    means = actions[:, [5, 900, 3999]] @ [1, -1, 1]
    study = Study(build_model(SpaceSpec(actions=actions.tolist()), for_design=False), Options())
    best = top_candidates(study, responses_at(Points.listed(range(80)), rng.normal(means, 0.3)), 1)[0]
    assert means[best.candidate] == 3
    assert best.lower < 3 < best.upper


@pytest.mark.parametrize("size", [1.0, 0.0])
def test_the_intervals_cover_although_the_candidates_were_chosen(size):
    case = sphere(90, 12, regret=True)
    study, means = Study(case.model(), Options()), size * case.means
    tops = [top_candidates(study, sampled(means, 80, 0.1, seed), 3) for seed in range(60)]
    stated = [top for top in tops if top[0].lower is not None]
    assert len(stated) > 55
    assert np.mean([all(each.lower <= means[each.candidate] <= each.upper for each in top) for top in stated]) >= 0.95
    assert np.median([top[0].upper - top[0].lower for top in stated]) < 0.4


def test_no_interval_from_few_responses_and_a_wide_one_where_nothing_was_tried():
    assert top_candidates(TABLE, sampled(MEANS, 0, 0.1), 3) == ()
    assert top_candidates(TABLE, sampled(MEANS, 6, 0.1), 1)[0].lower is None
    ends = np.flatnonzero((TEMP == 20) | (TEMP == 100))
    analysis = Analysis(TABLE, responses_at(Points.listed(ends), MEANS[ends]))
    widths = np.array([each.upper - each.lower for each in analysis.predict(EVERY)])
    assert 3 * widths[ends].max() < np.ptp(MEANS) < widths[TEMP == 60].min()
    assert not analysis.estimate().settled


@pytest.mark.parametrize(
    ("objective", "best"), [("maximize", MEANS.max()), ("estimate", MEANS.max()), ("minimize", 0.4)]
)
def test_noise_free_responses_are_reproduced(objective, best):
    study = replace(TABLE, options=Options(objective=objective))
    first = top_candidates(study, responses_at(Points.join([EVERY, EVERY]), np.tile(MEANS, 2)), 1)[0]
    assert first.predicted == pytest.approx(best, abs=5e-3)
    assert (first.responses, first.observed) == (2, pytest.approx(best))
    assert first.lower <= best <= first.upper


def test_constant_responses_predict_the_constant_with_no_interval():
    first, second = top_candidates(TABLE, responses_at(EVERY, np.full(90, 7.25)), 2)
    assert (first.predicted, second.predicted, first.lower) == (7.25, 7.25, None)


def test_of_equals_a_measured_candidate_is_the_best():
    assert top_candidates(TABLE, responses_at(Points.listed([41]), [2.5]), 1)[0].candidate == 41


def test_a_barred_candidate_is_passed_over():
    responses = sampled(MEANS, 200, 0.05)
    first, second = top_candidates(TABLE, responses, 2)
    assert not second.tied
    assert top_candidates(TABLE, responses, 1, Offer(Points.listed([first.candidate])))[0].candidate == second.candidate


def test_settings_outside_the_table_inform_the_choice():
    coordinates = np.array(list(product(range(6), range(3), (30.0, 70.0))))
    values = 2.0 * (coordinates[:, 0] == 3) + (coordinates[:, 1] == 2) - coordinates[:, 2] / 40
    best = top_candidates(TABLE, responses_at(Points.unlisted(coordinates), values), 1)[0]
    assert (best.settings, best.responses) == ({"ligand": "d", "base": "z", "temp": 20}, 0)


def test_actions_of_any_scale_with_an_offset():
    rng = np.random.default_rng(0)
    plain = np.column_stack([np.ones(50), rng.standard_normal((50, 4))])
    means = plain @ [1e6, 1, 0, -1, 0]
    study = Study(action_model(plain * [1, 1e-9, 1, 1e9, 1e100]), Options())
    best = top_candidates(study, sampled(means, 40, 0.01), 1)[0]
    assert (best.candidate, best.predicted) == (means.argmax(), pytest.approx(means.max(), abs=0.05))


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e12])
def test_the_papers_ranking_holds_at_any_scale_of_the_actions(scale):
    case = sphere(40, 5, regret=True)
    options = Options(estimator="popart_cold", exploration=4000, noise_sd=0.01, response_bound=1.5)
    model = action_model(case.actions * scale)
    study = Study(model, options, solve_design(model, "uniform"))
    best = top_candidates(study, sampled(case.means, 4000, 0.01), 1)[0]
    assert (best.candidate, best.lower) == (case.means.argmax(), None)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 89), st.floats(allow_nan=False, allow_infinity=False)), min_size=1, max_size=60)
)
def test_any_finite_responses_give_finite_ordered_predictions(pairs):
    candidates, values = zip(*pairs, strict=True)
    top = top_candidates(TABLE, responses_at(Points.listed(candidates), values), 4)
    numbers = [number for each in top for number in (each.predicted, each.lower, each.upper, each.observed)]
    assert np.isfinite([number for number in numbers if number is not None]).all()
    assert all(each.lower is None or each.lower <= each.predicted <= each.upper for each in top)


def test_the_linucb_peer_plays_as_the_textbook_does():
    case = sphere(30, 5, regret=True)
    noise = 0.1 * np.random.default_rng(4).standard_normal(60)
    played = linear_bandit(case, 60, seed=4, prior_sd=0.5, width=2.0, thompson=False)
    for step in range(1, 60):
        rows = case.actions[played[:step]]
        covariance = np.linalg.inv(np.eye(5) / 0.25 + rows.T @ rows / 0.01)
        theta = covariance @ rows.T @ (rows @ case.theta + noise[:step]) / 0.01
        bounds = case.actions @ theta + 2 * np.sqrt(np.sum(case.actions @ covariance * case.actions, axis=1))
        assert played[step] == bounds.argmax()
