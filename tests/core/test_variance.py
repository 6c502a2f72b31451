"""The variance function finds noise that grows, and takes no glitch for it."""

import numpy as np
import pytest

from core.estimators.variance import noise_by_level

CELLS = np.repeat(np.arange(40), 3)
LEVELS = np.linspace(50, 99, 40)[CELLS]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seed", range(5))
def test_proportional_noise_is_recovered_despite_a_glitch(sign, seed):
    sds = 0.1 * (100 - LEVELS)
    values = np.random.default_rng(seed).normal(LEVELS, sds)
    values[100] -= 30
    assert np.median(noise_by_level(sign * values, CELLS, sign * LEVELS, 0.5) / sds) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("seed", range(20))
def test_a_glitch_at_one_end_is_no_growth(seed):
    values = np.random.default_rng(seed).normal(LEVELS, 1)
    values[0] += 15
    assert (noise_by_level(values, CELLS, LEVELS, 1.0) == 1).all()


@pytest.mark.parametrize("seed", range(20))
def test_many_glitches_among_many_replicates_are_no_growth(seed):
    rng = np.random.default_rng(seed)
    cells = rng.choice(4, 1_000, p=[0.02, 0.08, 0.3, 0.6])
    values = rng.normal(cells, 1) + rng.choice([-100, 0, 100], 1_000, p=[0.02, 0.96, 0.02])
    assert (noise_by_level(values, cells, 1.0 * cells, 1.0) == 1).all()
