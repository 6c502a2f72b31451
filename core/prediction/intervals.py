"""Intervals for mean responses and for single ones, at settings that may have been chosen for looking good.

They rest on the posterior, which takes its learnt variances as known and may have fitted noise. So they are widened,
and withheld where simulation shows that they cannot be trusted. Their coverage is measured, not proved.
"""

import math

import numpy as np
from scipy.special import chdtri, stdtrit

from core.arrays import Floats
from core.prediction.posterior import Posterior

# δ is shared among at most this many settings that could have been chosen instead.
RIVALS = 1_000
# An interval is widened by the share WIDENING / n, for the variances that were learnt from the same n responses.
WIDENING = 10
SPARE = 4
# The model's errors are checked in groups of an eighth of the settings, and at least so many, at this level.
GROUP, CHECK_LEVEL = 8, 0.01


def critical_value(posterior: Posterior, chance: float) -> float:
    """How many standard deviations an error exceeds on one side with this chance; NaN if the data cannot say."""
    count = len(posterior.dataset)
    return -float(stdtrit(count - 1, chance)) * (1 + WIDENING / count) if _supported(posterior) else math.nan


def margins(
    posterior: Posterior, levels: Floats, variances: Floats, noise: Floats, delta: float
) -> tuple[Floats, Floats]:
    """(n,) half the widths for the means and for single responses, at these predicted levels on the standard scale."""
    variances = variances * _stretch(posterior, levels)
    rivals = min(posterior.inputs.space.size or RIVALS, RIVALS)
    # Rounding is an error that replicates do not average out, unless the noise spans several steps (Sheppard).
    step = posterior.resolution
    bias = step / 2 * np.exp(-2 * np.pi**2 * np.maximum(noise / step**2 - 1 / 12, 0)) if step > 1e-100 else 0.0
    if posterior.dataset.response.kind == "pass_fail":
        bias = 0.0
    means = critical_value(posterior, delta / rivals / 2) * np.sqrt(variances) + bias
    return means, np.hypot(means, critical_value(posterior, delta / 2) * np.sqrt(noise))


def _stretch(posterior: Posterior, levels: Floats) -> Floats:
    """(n,) by how much the variances fall short at these predicted levels, where settings left out in turn show it.

    The variances are learnt mostly where a search crowds. If the response is flat there, it is rougher elsewhere.
    """
    residuals = posterior.likeliest.sampled_residuals
    fitted, surprises = residuals.fitted, residuals.surprises
    order, size = np.argsort(fitted), max(GROUP, len(fitted) // GROUP)
    if len(order) < 2 * size:
        return np.ones(len(levels))
    totals = np.pad(np.cumsum([fitted[order], surprises[order]], axis=1), ((0, 0), (1, 0)))
    shortfalls = np.interp(levels, *(totals[:, size:] - totals[:, :-size]) / size)
    return np.where(shortfalls > chdtri(size, CHECK_LEVEL) / size, shortfalls, 1)


def _supported(posterior: Posterior) -> bool:
    """Either the responses could be fitted by least squares with some to spare, or the fit is sparse.

    Where few settings are fitted with many effects, other effects would fit as well.
    """
    parameters, dataset = posterior.inputs.model.rank, posterior.dataset
    count, settings = len(dataset), len(dataset.replicates[0])
    if not np.ptp(dataset.standard):
        return False
    if settings >= parameters and count >= parameters + SPARE:
        return True
    enough = count >= min(max(30, 9 * math.log(parameters)), parameters / 2 + SPARE) and count >= 4 * SPARE
    return enough and (posterior.fitted <= settings / 4 or count > 2 * parameters)
