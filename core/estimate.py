"""What is reported about a study's responses. Every number is a finite Python float or None."""

from collections.abc import Iterable
from dataclasses import dataclass

from core.space.spec import Settings


@dataclass(frozen=True)
class Interval:
    estimate: float
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class Effect:
    name: str
    term: str
    """The factor or interaction that this effect belongs to."""
    estimate: float
    """0 unless `selected`."""
    lower: float | None
    """The intervals hold for all effects at once with probability 1 − delta. Null while the data cannot support one."""
    upper: float | None
    selected: bool
    unthresholded: float | None
    """The estimate before the threshold, for effects that are not established too."""
    evidence: float | None
    """From 0 to 1: how strongly the data suggest that the effect is real."""
    per_unit: Interval | None
    """The effect per original unit of a numeric factor."""
    aliased_with: tuple[str, ...]
    """Effects that the candidates cannot tell apart from this one."""
    ratio: Interval | None = None
    """On a log scale, by what factor the effect multiplies the response."""

    @property
    def rough(self) -> float | None:
        """The estimate; before the threshold where the effect is not established."""
        return self.estimate if self.selected else self.unthresholded


def ranked(effects: Iterable[Effect]) -> list[Effect]:
    """The established by size, then the rest by their evidence."""
    return sorted(effects, key=lambda each: (-abs(each.estimate), -(each.evidence or 0), -abs(each.rough or 0)))


@dataclass(frozen=True)
class Importance:
    name: str
    matters: bool
    """The response depends on this factor in some way. A study says so of any inert one with chance delta."""
    share: float
    """Roughly its part of the variation."""


@dataclass(frozen=True)
class Predicted:
    predicted: float
    lower: float | None
    """Of the mean response."""
    upper: float | None


@dataclass(frozen=True)
class Forecast(Predicted):
    """At settings that the user named."""

    single_lower: float | None
    """Of one new response."""
    single_upper: float | None
    by_response: dict[str, Predicted] | None = None
    """Null in a study that names no `responses`."""
    chance: float | None = None
    """Of meeting the limits; null where there are none."""


@dataclass(frozen=True)
class Prediction:
    candidate: int | None
    settings: Settings
    predicted: float
    lower: float | None
    upper: float | None
    responses: int
    """How often this candidate was measured."""
    observed: float | None
    """The mean of its responses, without any outliers."""
    tied: bool = False
    """The data cannot yet tell it from the best candidate. False for the best itself."""
    by_response: dict[str, Predicted] | None = None
    """Null in a study that names no `responses`."""
    chance: float | None = None
    """Of meeting the limits; null where there are none."""


@dataclass(frozen=True)
class Estimate:
    n: int
    noise_sd: float | None
    intercept: float | None
    effects: tuple[Effect, ...]
    best: Prediction | None
    top: tuple[Prediction, ...]
    """The best candidates, best first."""
    notes: tuple[str, ...]
    outliers: tuple[int, ...]
    """The responses that look like outliers: sequence numbers in a session, rows from 0 in a table."""
    factors: tuple[Importance, ...] = ()
    """Which factors matter, through curvature and interactions too. The largest share comes first."""
    settled: bool | None = None
    """With probability 1 − delta, however often it is read, nothing on offer beats `best` by more than `good_enough`.
    Null where there is no single best."""
    good_enough: float | None = None
    """The gain that is not worth more measurements: the option, or else the estimated noise."""
    front: tuple[Prediction, ...] | None = None
    """With several goals and no weights, the candidates that no other beats in all of them."""
    response: str | None = None
    """Whose effects and predictions these are, in a study that names its `responses`."""
