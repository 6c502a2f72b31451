"""Numbers and words as they are shown. Decimals, so that no float is too large or too small to round."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from core.estimate import Effect, Interval, Predicted, Prediction, ranked
from core.messages import counted
from core.space.levels import level_name

Bounded = Effect | Interval | Predicted | Prediction
NOTHING = "–"
_MOST_DIGITS = 10


def written(value: Decimal) -> str:
    """With the digits that it has."""
    if not value:
        return f"{abs(value):f}" if -5 < value.adjusted() <= 0 else "0"
    text = f"{value:,f}" if -5 < value.adjusted() < 9 else f"{value.normalize():e}".replace("e+", "e")
    return text.replace("-", "−")


def number(value: float | None, bounds: Bounded | None = None, beside: int | None = None) -> str:
    """To two digits of its interval's width, or else to three of its own.

    It takes one more digit where that lines it up with a column whose last place is `beside`.
    """
    if value is None:
        return NOTHING
    exact = Decimal(value)
    place = None if bounds is None else _place(bounds)
    if place is None:
        place = exact.adjusted() - 2
    elif beside is not None and beside < place:
        place -= 1
    if exact.adjusted() < 9:
        place = min(place, 0)
    if place < exact.adjusted() - _MOST_DIGITS:
        return written(exact.quantize(Decimal(1).scaleb(exact.adjusted() - _MOST_DIGITS)).normalize())
    return written(exact.quantize(Decimal(1).scaleb(place)))


def interval(bounds: Bounded, beside: int | None = None) -> str:
    if bounds.lower is None or bounds.upper is None:
        return NOTHING

    def end(value: float) -> str:
        text = number(value, bounds, beside)
        # Rounded to nothing, it would hide whether the interval holds 0.
        return text if text.strip("0.") or not value else written(Decimal(f"{value:.1g}"))

    return f"{end(bounds.lower)} to {end(bounds.upper)}"


def last_place(column: Sequence[Bounded]) -> int | None:
    return min((place for each in column if (place := _place(each)) is not None), default=None)


def _place(bounds: Bounded) -> int | None:
    if bounds.lower is None or bounds.upper is None:
        return None
    width = Decimal(bounds.upper) - Decimal(bounds.lower)
    return width.adjusted() - 1 if width else Decimal(bounds.upper).adjusted() - 2 * _MOST_DIGITS


def response(value: float | None) -> str:
    """A measured value, cut to six digits but never within its whole part."""
    if value is None:
        return NOTHING
    return written(Decimal(f"{value:.{6 if abs(value) < 1e4 else 9 if abs(value) < 1e9 else 4}g}"))


def as_given(value: Any) -> str:
    """A level or a response with every digit, as it could be typed again."""
    if value is None:
        return ""
    return repr(value).removesuffix(".0") if isinstance(value, float) else level_name(value)


def measured(value: Any) -> str:
    """A value of a measurement: a number, a detection limit, a verdict, or none to come."""
    if isinstance(value, bool):
        return "pass" if value else "fail"
    return "not coming" if value is None else as_given(value)


def percent(share: float, digits: int = 2) -> str:
    """Never rounded up to certainty."""
    text = written(Decimal(f"{100 * share:.{digits}g}"))
    return ">99%" if text == "100" and share < 1 else f"{text}%"


def in_words(words: Sequence[str], most: int = 4) -> str:
    shown = list(words) if len(words) <= most else [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


FILTERS = {
    each.__name__: each
    for each in (number, interval, last_place, response, as_given, measured, counted, percent, in_words, ranked)
}
