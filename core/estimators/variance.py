"""A variance function from replicates: noise that changes with the level, as a share of it or of its shortfall does."""

import numpy as np

from core.arrays import Floats, Ints, occurrences

# The standard deviations tried: at the quiet end of the levels, over the usual one, and their growth to the other end.
SCALES, GROWTHS = np.geomspace(1 / 8, 2, 13), np.concatenate([[0], np.geomspace(0.5, 500, 13)])
# The chance that a reading is a glitch, which may lie anywhere in the span of the values.
GLITCH_RATE = 0.01
# Twice the log likelihood ratio that shows growth: the 0.1% point of χ²₁. With less, a lone glitch passes for it.
SHOWN = 10.8


def noise_by_level(values: Floats, cells: Ints, levels: Floats, usual: float) -> Floats:
    """(n,) the likeliest standard deviations that are linear in the `levels`, or the `usual` one if no growth shows.

    The values of a cell are replicates. They are taken in threes, of which none, one or two may be glitches: leaving
    the far values out beforehand would leave out the evidence.
    """
    cells = np.unique(cells * len(cells) + occurrences(cells) // 3, return_inverse=True)[1]
    constant, counts = np.full(len(values), usual), np.bincount(cells)
    if not (repeated := counts > 1).any() or not np.ptp(levels):
        return constant
    places = (levels - levels.min()) / np.ptp(levels)
    squares, worst = (values - np.bincount(cells, values)[cells] / counts[cells]) ** 2, np.zeros(len(counts))
    np.maximum.at(worst, cells, squares)
    k, scatter = counts[repeated], np.bincount(cells, squares)[repeated]
    at, without_worst = np.bincount(cells, places)[repeated] / k, scatter - worst[repeated] * k / (k - 1)
    odds = np.log(GLITCH_RATE / np.ptp(values) * np.sqrt(2 * np.pi * k / (k - 1)))

    def fit(growth: float, end: int) -> tuple[float, float, float, int]:
        sds = usual * SCALES[:, None] * (1 + growth * np.abs(at - end))
        either = np.logaddexp(-scatter / sds**2 / 2, odds + np.log(sds) - without_worst / sds**2 / 2)
        deviances = -2 * np.logaddexp(either - (k - 1) * np.log(sds), np.where(k > 2, 2 * odds, -np.inf)).sum(axis=1)
        return deviances.min(), usual * SCALES[deviances.argmin()], growth, end

    fits = [fit(growth, end) for end in (0, 1) for growth in GROWTHS]
    deviance, quietest, growth, end = min(fits)
    return quietest * (1 + growth * np.abs(places - end)) if fits[0][0] - deviance > SHOWN else constant
