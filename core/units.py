"""Responses in units of about 1, so that no accepted value overflows or underflows a fit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats

LARGEST = float(np.finfo(np.float64).max)
# Sums of fourth powers of standard values stay finite.
STANDARD_LIMIT = 1e50
# A step below this share of the usual gap between values counts as none, as does such a share of a step.
_FINEST = 1e-4


@dataclass(frozen=True)
class Units:
    """response = centre + scale × standard value. Results are cut off at the largest float; NaN stays NaN."""

    centre: float
    scale: float

    @classmethod
    def of(cls, values: Floats, centred: bool) -> "Units":
        """The median (0 unless `centred`, for a model with no intercept) and the typical distance from it.

        Medians, so that one wild value does not round the others away. Constant responses get the scale 1.
        """
        centre = _middle(values) if centred and len(values) else 0.0
        halves = np.abs(values / 2 - centre / 2)
        halves = halves[halves > 0]
        return cls(centre, min(2 * _middle(halves), LARGEST) if len(halves) else 1.0)

    def spanning(self, values: Floats) -> "Units":
        """The same centre, and a scale that brings all of these values within about ±1."""
        half = float(np.abs(values / 2 - self.centre / 2).max())
        return Units(self.centre, min(2 * half, LARGEST) or self.scale)

    def standardise(self, values: ArrayLike) -> Floats:
        """Responses to standard values within ±STANDARD_LIMIT. Wild ones stay wild, for the screening to find."""
        with np.errstate(over="ignore"):
            standard = (np.divide(values, 2) - self.centre / 2) / self.scale * 2
        return np.clip(standard, -STANDARD_LIMIT, STANDARD_LIMIT)

    def response(self, standard: ArrayLike) -> Floats:
        """A prediction or an intercept, back in the responses' units."""
        with np.errstate(over="ignore"):
            return finite((np.divide(standard, 2) * self.scale + self.centre / 2) * 2)

    def difference(self, standard: ArrayLike) -> Floats:
        """An effect or a standard deviation, back in the responses' units."""
        with np.errstate(over="ignore"):
            return finite(np.multiply(standard, self.scale))


def finite(values: ArrayLike) -> Floats:
    """Infinities become the largest float."""
    return np.clip(np.asarray(values, dtype=np.float64), -LARGEST, LARGEST)


def peaks(matrix: Floats, axis: int = 0) -> Floats:
    """The largest size along the axis; 1 where there are only zeros."""
    largest = np.maximum(matrix.max(axis=axis), -matrix.min(axis=axis))
    return np.where(largest > 0, largest, 1.0)


def rescale(values: Floats, times: float, over: Floats | float) -> Floats:
    """values × times / over, with no overflow on the way, cut off at the largest float."""
    (large, up), (small, down) = np.frexp(times), np.frexp(over)
    with np.errstate(over="ignore"):
        return finite(np.ldexp(values * large / small, up - down))


def lattice_step(values: Floats) -> float:
    """The greatest common divisor of the values' differences, by Euclid's algorithm; 0 if it is lost in rounding."""
    gaps = np.diff(np.unique(values))
    if not len(gaps):
        return 0.0
    usual = _middle(gaps)
    # The gap to a wild value has too few digits to show a step.
    gaps = gaps[gaps * _FINEST**2 <= usual]
    step = float(gaps.min())
    while step > _FINEST * usual:
        remainders = np.fmod(gaps, step)
        remainders = np.minimum(remainders, step - remainders)
        remainders = remainders[remainders > _FINEST * step]
        if not len(remainders):
            return step
        step = float(remainders.min())
    return 0.0


def _middle(values: Floats) -> float:
    """The lower median: averaging the middle two could overflow."""
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle])
