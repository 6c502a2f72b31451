"""Readings that are laid out as the plate is: 1, 2, 3 … along the top and A, B, C … down the side, or with neither."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from app.files.numerals import readings
from app.files.pages import Cell, Page, cell_at, file_error, filled
from app.files.plates import MAX_COLUMNS, MAX_ROWS, ROW_NAMES, STANDARD, well_at
from app.files.readings import Reading, is_footer, is_value, text_of, titles_above
from core.messages import quote

HEIGHTS = {layout.columns: layout.rows for layout in STANDARD.values()}
# How many lines may stand between one lettered row and the next.
MOST_BETWEEN = 100
_ROWS = {name: row for row, name in enumerate(ROW_NAMES)}
# Each row of a reading: its place in the page, and the plate's row.
Rows = list[tuple[int, int]]


@dataclass(frozen=True)
class Span:
    """The cells of a row that are the plate's columns."""

    start: int
    numbers: Sequence[int]

    @property
    def stop(self) -> int:
        return self.start + len(self.numbers)


def split_spaced_grids(page: Page) -> Page:
    """A report may line a grid up with spaces, whatever separates the cells of its other lines."""
    rows, within = [], False
    for row in page.rows:
        words: list[Cell] = [*"".join(map(str, row)).split()] if filled(row) == 1 else []
        starts = len(words) > 2 and [span.stop for span in _spans(words)] == [len(words)]
        within = starts or (within and len(words) > 1 and _letter(words, 0) is not None)
        rows.append(words if within else row)
    return page if rows == page.rows else replace(page, rows=rows, delimiter=" ")


def find_grids(page: Page, taken: set[int]) -> Iterator[Reading]:
    """Adds the rows of every grid, a plate map's too, to `taken`."""
    for at, header in enumerate(page.rows[:-1]):
        if at in taken or not (spans := _spans(header)):
            continue
        # A rule or a row of units may stand under the numbers.
        aside = at + 2 < len(page.rows) and _is_aside(page.rows[at + 1], spans[0])
        first, following = spans[0], page.rows[at + 1 + aside]
        side = next((side for side in range(first.start, -1, -1) if _letter(following, side) is not None), None)
        if side == first.start:  # The empty corner was lost.
            header, spans = ["", *header], [replace(span, start=span.start + 1) for span in spans]
        if side is None:
            layers, fault = _unlettered(page, at, spans)
        elif _letter(header, side) is None:
            layers, fault = _lettered(page, at, at + 1 + aside, side, spans[0])
        else:
            continue
        titles = (text_of(header[: first.start]), *titles_above(page, at, taken))
        note = None if side is not None else "The grid's rows have no letters. They were counted from its top."
        for number, span in enumerate(spans, 1):
            part = f"grid {number} from the left" if len(spans) > 1 else ""
            for rows in layers:
                reading = _reading(page, rows, span, (part, *titles), note, spans[0].start)
                line = fault or (span is spans[-1] and _shifted(page, rows, span, header))
                if line := line or _unnumbered(page, at, rows, span, side):
                    reading = replace(reading, fault=file_error(line[0], None, line[1]))
                yield reading
        if layers:
            taken.update(range(at, max(rows[-1][0] for rows in layers) + 1))


def find_turned_grids(page: Page, taken: set[int]) -> Iterator[Reading]:
    """Letters along the top and numbers down the side. Only a whole standard plate tells that from a table of runs."""
    for at, header in enumerate(page.rows):
        if at in taken or "A" not in header:
            continue
        start = header.index("A")
        height = filled(header[start:])
        width = next((columns for columns, rows in HEIGHTS.items() if rows == height), 0)
        if not width or list(header[start : start + height]) != list(ROW_NAMES[:height]):
            continue
        side = max(start - 1, 0)  # The empty corner may be lost.
        below = range(at + 1, at + 1 + width)
        numbers = [_number(cell_at(row, side)) for row in page.rows[below.start : below.stop + 1]]
        if numbers[:width] != list(range(1, width + 1)) or width + 1 in numbers:
            continue
        places = [(row, column) for row in range(height) for column in range(width)]
        ragged = [line for line in below if filled(page.rows[line][side + 1 + height :])]
        ragged += [line for line in below if page.delimiter == " " and filled(page.rows[line][side:]) <= height]
        yield Reading(
            page,
            (text_of(header[:start]), *titles_above(page, at, taken)),
            [well_at(row, column) for row, column in places],
            [cell_at(page.rows[below[column]], side + 1 + row) for row, column in places],
            [page.lines[below[column]] for _, column in places],
            file_error(page.lines[ragged[0]], None, "the readings do not line up with the letters.")
            if ragged
            else None,
        )
        taken.update([at, *below])


def find_bare_grids(page: Page, taken: set[int]) -> Iterator[Reading]:
    """Blocks of numbers with no letters and no column numbers. Only a whole standard plate leaves no doubt."""
    numeric = (at for at, row in enumerate(page.rows) if at not in taken and _is_numeric(row))
    for _, run in groupby(enumerate(list(numeric)), lambda pair: pair[1] - pair[0]):
        stretch = [at for _, at in run]
        # Blank lines may part one plate from the next, or stand between all the rows.
        parts = [[at for _, at in part] for _, part in groupby(enumerate(stretch), lambda x: page.lines[x[1]] - x[0])]
        for block in parts if any(len(part) in HEIGHTS.values() for part in parts) else [stretch]:
            used = [column for at in block[: MAX_ROWS + 1] for column, cell in enumerate(page.rows[at]) if cell != ""]
            width = max(used) - min(used) + 1
            if HEIGHTS.get(width) == len(block):
                rows = [(at, row) for row, at in enumerate(block)]
                note = (
                    f"The numbers from line {page.lines[block[0]]} on were taken for a plate, with A1 at the top left."
                )
                yield _reading(
                    page, rows, Span(min(used), range(1, width + 1)), titles_above(page, block[0], taken), note
                )
                taken.update(block)


def _reading(page: Page, rows: Rows, span: Span, titles: tuple[str, ...], note: str | None, margin: int = 0) -> Reading:
    """What stands beside the first row names the reading: a channel to its right, or a time in the left `margin`."""
    first = page.rows[rows[0][0]]
    left = [cell for at, cell in enumerate(first[:margin]) if _letter(first, at) is None]
    beside = text_of(first[span.stop : span.stop + 1]) or text_of(left)
    return Reading(
        page,
        (beside, *titles),
        [well_at(row, number - 1) for _, row in rows for number in span.numbers],
        [cell_at(page.rows[at], column) for at, _ in rows for column in range(span.start, span.stop)],
        [page.lines[at] for at, _ in rows for _ in span.numbers],
        note=note,
    )


def _spans(row: Sequence[Cell]) -> list[Span]:
    """The runs of columns' numbers that count up or down, if the row has no other number but in its corner."""
    spans = []
    at = 0
    while at < len(row):
        start, first, second = at, _number(row[at]), _number(cell_at(row, at + 1))
        at += 1
        if first and second and abs(step := second - first) == 1:
            while _number(cell_at(row, at)) == first + step * (at - start):
                at += 1
            spans.append(Span(start, range(first, first + step * (at - start), step)))
        elif row[start] != "" and start > 0 and readings(row[start]):
            return []
    return spans


def _number(cell: Cell) -> int | None:
    whole = (int(each) for each in readings(cell).values() if 1 <= each <= MAX_COLUMNS and not each % 1)
    return next(whole, None)


def _is_aside(row: Sequence[Cell], span: Span) -> bool:
    return not any(map(is_value, row)) and all(_letter(row, side) is None for side in range(span.start + 1))


def _letter(row: Sequence[Cell], side: int) -> int | None:
    """The plate's row that the cell names."""
    cell = cell_at(row, side)
    return _ROWS.get(cell.upper()) if isinstance(cell, str) and len(cell) < 3 else None


def _lettered(page: Page, header: int, top: int, side: int, span: Span) -> tuple[list[Rows], tuple[int, str] | None]:
    """One list of rows for each line that a letter has under it, and what is wrong, if anything, with its line."""
    lettered: Rows = []
    capitals = str(page.rows[top][side]).isupper()
    broken = False
    for at in range(top, len(page.rows)):
        row = page.rows[at]
        if lettered and at - lettered[-1][0] > MOST_BETWEEN:
            break
        if (letter := _letter(row, side)) is None:
            broken |= cell_at(row, side) != "" or bool(_spans(row))
            continue
        if capitals and str(row[side]).islower() and len(span.numbers) > 24:
            letter += 26  # On a plate of 1,536 wells, a to f may follow Z.
        # After other text only the next letter goes on with the grid: a lone N may well start a footer.
        broken |= bool(lettered) and is_footer(page, at, lettered[-1][0])
        if letter >= MAX_ROWS or (broken and letter != lettered[-1][1] + 1):
            break
        lettered.append((at, letter))
        broken = False
    # The last row has as many lines as the others, or else all that are indented under it.
    ends = [at for at, _ in lettered[1:]]
    last = lettered[-1][0]
    most = max((end - at for (at, _), end in zip(lettered, ends, strict=False)), default=1)
    end = last + 1
    while end < len(page.rows) and not _spans(page.rows[end]):
        indented = not filled(page.rows[end][: span.start]) and page.lines[end] == page.lines[end - 1] + 1
        if not indented and end - last >= most:
            break
        end += 1
    layers: defaultdict[tuple[int, int], Rows] = defaultdict(list)
    seen: defaultdict[int, int] = defaultdict(int)
    for (start, letter), stop in zip(lettered, [*ends, end], strict=True):
        for at in range(start, stop):
            if page.rows[at] != page.rows[header]:
                layers[seen[letter], page.lines[at] - page.lines[start]].append((at, letter))
        seen[letter] += 1
    at, letter = max(reversed(lettered), key=lambda each: seen[each[1]])
    uneven = len(set(seen.values())) > 1
    fault = (page.lines[at], f"row {quote(ROW_NAMES[letter])} comes twice.") if uneven else None
    return [layers[key] for key in sorted(layers)], fault


def _unlettered(page: Page, header: int, spans: list[Span]) -> tuple[list[Rows], tuple[int, str] | None]:
    """Rows are counted by their lines, since those of a partly read plate may be empty. Repeats follow a blank line."""
    span = spans[0]
    if span.numbers[0] != 1 or (height := HEIGHTS.get(len(span.numbers))) is None:
        return [], None
    found = []
    for at in range(header + 1, len(page.rows)):
        row = page.rows[at]
        named = any(re.match(r"(?!NaN)\W*[^\W\d]", str(cell)) for cell in row[: span.start])
        if named or _spans(row) == spans:
            break
        # A row with only the time or the temperature has no reading.
        if filled(row[span.start :]):
            found.append(at)
    if len(found) == height and page.lines[found[-1]] - page.lines[found[0]] == height - 1:
        return [[(at, row) for row, at in enumerate(found)]], None
    layers: defaultdict[int, Rows] = defaultdict(list)
    for at in found:
        layer, place = divmod(page.lines[at] - page.lines[header] - 1, height + 1)
        layers[layer].append((at, place))
    patterns = {tuple(row for _, row in rows) for rows in layers.values()}
    if len(patterns) <= 1 and not any(height in rows for rows in patterns):
        return list(layers.values()), None
    fault = (page.lines[header], f"the grid's rows have no letters, and are not {height} in a row. Add the letters.")
    return [[(at, row) for row, at in enumerate(found[:height])]], None if len(found) == height else fault


def _shifted(page: Page, rows: Rows, span: Span, header: Sequence[Cell]) -> tuple[int, str] | None:
    """Some readers note the wavelength beside each row. Any other number under no heading means shifted cells."""
    beyond = set()
    for at, _ in rows:
        row = page.rows[at]
        unheaded = (row[column] for column in range(span.stop, len(row)) if cell_at(header, column) == "")
        beyond.add(tuple(filter(readings, unheaded)))
        if len(beyond) > 1 or len(next(iter(beyond))) > 1:
            return page.lines[at], "the row has more readings than the grid has columns."
        if page.delimiter == " " and filled(row[span.start : span.stop]) < len(span.numbers):
            return page.lines[at], "a reading is missing, and spaces do not tell which. Export with tabs or commas."
    return None


def _unnumbered(page: Page, header: int, rows: Rows, span: Span, side: int | None) -> tuple[int, str] | None:
    """Readings between the letters and column 2 are column 1's, whose number was lost or mistyped."""
    if side is None or span.start != side + 2 or span.numbers[0] != 2:
        return None
    if any(readings(cell_at(page.rows[at], side + 1)) for at, _ in rows):
        return page.lines[header], "the readings before column 2 have no number above them. Write 1 there."
    return None


def _is_numeric(row: Sequence[Cell]) -> bool:
    return min(HEIGHTS) <= len(row) and filled(row) <= MAX_COLUMNS and 2 * sum(map(is_value, row)) > filled(row)
