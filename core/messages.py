"""The wording that refusals and notes share."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import TypeVar

from core.errors import InputError, LimitError, RowError

SHOWN = 8

Known = TypeVar("Known")


def quote(value: object) -> str:
    """A user's value, cut short where it would swamp the message."""
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, int) and value.bit_length() > 200:
        return "a number of over 60 digits"
    text = repr(value)
    return text if len(text) <= 80 else text[:79] + "…"


def listing(values: Sequence[object]) -> str:
    shown = ", ".join(map(quote, values[:SHOWN]))
    return shown if len(values) <= SHOWN else f"{shown} and {len(values) - SHOWN:,} more"


def nearest(name: object, known: Iterable[Known]) -> Known | None:
    """The known name that `name` is most likely a slip for, in any case of letters."""
    folded = {str(other)[:80].casefold(): other for other in islice(known, 2_000)}
    near = get_close_matches(str(name)[:80].casefold(), folded, n=1)
    return folded[near[0]] if near else None


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence with the known name that is nearest to `name`, or else with the known names."""
    names = list(known)
    near = nearest(name, names)
    return f"Expected one of {listing(names)}." if near is None else f"Did you mean {quote(near)}?"


def check_keys(given: Iterable[str], known: Collection[str], field: str) -> None:
    for key in given:
        if key not in known:
            raise InputError(f"{field}: {quote(key)} is not known. {suggestion(key, known)}", field)


def check_known(names: Iterable[str], columns: Collection[str], field: str) -> None:
    for name in names:
        if name not in columns:
            raise InputError(f"{field}: there is no column {quote(name)}. {suggestion(name, columns)}", field)


def check_limit(count: int, limit: int, what: str, field: str, advice: str = "") -> None:
    if count > limit:
        raise LimitError(f"{count:,} {what} are past the limit of {limit:,}. {advice}".strip(), field)


def row_error(field: str, row: int, column: str | int | None, problem: str) -> RowError:
    within = "" if column is None else f"[{column}]" if isinstance(column, int) else f".{column}"
    place = "" if column is None else f", column {quote(column)}"
    error = RowError(f"Row {row} (counting from 0){place}: {problem}", f"{field}[{row}]{within}")
    error.row, error.column, error.problem = row, column, problem
    return error


def counted(count: int, noun: str = "") -> str:
    return f"{count:,} {noun}{'s' if noun and count != 1 else ''}".strip()
