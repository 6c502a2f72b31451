"""Rows of numbers, used as they are given."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.messages import row_error
from core.points import UNLISTED, Points
from core.space.base import Listed
from core.space.layout import FARTHEST, Layout
from core.space.levels import read_numbers
from core.space.spec import Settings
from core.units import peaks


class Actions(Listed):
    """The coordinates are the rows themselves."""

    def __init__(self, rows: Sequence[Sequence[float]]) -> None:
        count = len(rows[0])
        super().__init__(Layout(tuple(f"x{column}" for column in range(count))), _read_rows(rows, count, "actions"))
        self._rows = rows

    def settings(self, points: Points) -> list[Settings]:
        unlisted = iter(points.coordinates)
        rows = (next(unlisted) if row == UNLISTED else self._rows[row] for row in points.candidates.tolist())
        return [row.tolist() if isinstance(row, np.ndarray) else list(row) for row in rows]

    def locate(self, settings: Sequence[Settings]) -> Points:
        rows = _read_rows(settings, len(self.columns), "settings")
        candidates = [found[0] if found else UNLISTED for found in self._rows_at(rows)]
        if UNLISTED in candidates:
            for row, column in np.argwhere(np.abs(rows) / FARTHEST > peaks(self.coordinates))[:1].tolist():
                raise row_error("settings", row, column, f"{rows[row, column]:g} is far outside the column's range.")
        return self._points(candidates, rows)


def _read_rows(rows: Sequence[Any], count: int, field: str) -> Floats:
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "fiu" and rows.shape[1:] == (count,):
        if np.isfinite(rows).all():
            return np.ascontiguousarray(rows, dtype=np.float64)
        rows = rows.tolist()
    for at, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray) or len(row) != count:
            raise row_error(field, at, None, f"it must be a list of {count} numbers.")
    matrix = np.empty((len(rows), count))
    step = max(100_000 // count, 1)
    for start in range(0, len(rows), step):
        values = list(chain.from_iterable(rows[start : start + step]))
        matrix[start : start + step] = read_numbers(values, partial(_blame, field, start, count)).reshape(-1, count)
    return matrix


def _blame(field: str, start: int, count: int, position: int, problem: str) -> InputError:
    return row_error(field, start + position // count, position % count, problem)
