"""Something that is measured, and what is wanted of it."""

import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.messages import quote
from core.observations import ABOVE, BELOW, EXACT
from core.units import finite

# Noise takes a yield to 103 or -2, but not this share of the bounds' width past them. That is a slip or a wrong unit.
OVERSHOOT = 0.25
_CENSORED = re.compile(
    r"([<>]=?|[≤≥])\s*([-+]?(?:\d{1,400}(?:\.\d{0,400})?|\.\d{1,400})(?:[eE][-+]?\d{1,4})?)", re.ASCII
)
_VERDICTS = dict.fromkeys(("true", "pass", "yes", "1"), 1.0) | dict.fromkeys(("false", "fail", "no", "0"), 0.0)


@dataclass(frozen=True)
class Response:
    name: str
    goal: Literal["maximize", "minimize", "target"] | None = None
    target: float | None = None
    weight: float | None = None
    """The worth of one unit, where goals are traded against each other."""
    at_least: float | None = None
    """A limit on the mean, which on a log scale is the geometric one; for `pass_fail`, on the chance of true."""
    at_most: float | None = None
    bounds: tuple[float | None, float | None] = (None, None)
    """What the response can physically be."""
    scale: Literal["linear", "log"] = "linear"
    kind: Literal["number", "pass_fail"] = "number"
    known: bool | Mapping[str, float | Mapping[str, float]] = False
    """True for the candidates' column of this name; or a price for each level, or each unit, of some factors."""

    @property
    def limited(self) -> bool:
        return self.at_least is not None or self.at_most is not None

    @property
    def noise_at_limit(self) -> float:
        """The standard deviation of a pass or fail whose chance is at a limit; 0 for other responses."""
        limits = (self.at_least, self.at_most) if self.kind == "pass_fail" else ()
        return max((math.sqrt(limit * (1 - limit)) for limit in limits if limit), default=0.0)

    @property
    def extent(self) -> tuple[float, float]:
        """The least and the most that the mean can be, in the user's units."""
        low, high = (0.0, 1.0) if self.kind == "pass_fail" else self.bounds
        floor = 0.0 if self.scale == "log" else -math.inf
        return floor if low is None else max(low, floor), math.inf if high is None else high

    def parse(self, value: object) -> tuple[float, int]:
        """A reported value as a number and its censoring. Raises InputError, which names the response."""
        if self.known is not False:
            raise self._refusal(value, "it is known in advance, and takes no measured values.")
        if self.kind == "pass_fail":
            verdict = _VERDICTS.get(value.strip().lower()) if isinstance(value, str) else value
            if not isinstance(verdict, int | float) or verdict not in (0, 1):
                raise self._refusal(value, "it takes true or false, pass or fail, yes or no, or 1 or 0.")
            return float(verdict), EXACT
        number, censoring = value, EXACT
        if isinstance(value, str) and (match := _CENSORED.fullmatch(value.strip())):
            number, censoring = float(match[2]), BELOW if match[1][0] in "<≤" else ABOVE
        if isinstance(number, bool):
            raise self._refusal(value, 'it takes numbers. For true and false, declare it with kind "pass_fail".')
        if not isinstance(number, int | float) or not abs(number) <= sys.float_info.max:
            raise self._refusal(value, 'it takes a finite number, or a detection limit such as "<0.05".')
        if self.scale == "log" and number <= 0:
            raise self._refusal(value, 'a log scale takes only values above 0. Give the detection limit, as "<0.05".')
        low, high = self.extent
        if max(low - number, number - high) > OVERSHOOT * (high - low):
            raise self._refusal(value, f"its bounds are {low:g} and {high:g}, and noise does not go so far past them.")
        return float(number), censoring

    def transform(self, values: Floats) -> Floats:
        """From the user's units to the scale on which the response is modelled."""
        return np.log(values) if self.scale == "log" else values

    def restore(self, modelled: Floats) -> Floats:
        """Back to the user's units, within the bounds. NaN stays NaN."""
        with np.errstate(over="ignore"):
            values = finite(np.exp(modelled)) if self.scale == "log" else modelled
        return np.clip(values, *self.extent)

    def _refusal(self, value: object, reason: str) -> InputError:
        return InputError(f"Response {quote(self.name)} cannot be {quote(value)}: {reason}", f"values.{self.name}")


def has_one_best(responses: Sequence[Response]) -> bool:
    """There is at most one goal, or the goals have weights. Otherwise there is a front."""
    goals = [each for each in responses if each.goal]
    return len(goals) <= 1 or goals[0].weight is not None
