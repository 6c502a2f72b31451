"""Sheets to CSV and xlsx. Text stays text and numbers stay exact."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from xml.sax.saxutils import escape

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from core.errors import LimitError

Value = bool | int | float | str | None

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
ROWS_PER_CHUNK = 1_000
XLSX_ROWS, XLSX_TEXT = 2**20, 32_767
_SHEET_PART = "xl/worksheets/sheet1.xml"
# A spreadsheet would run this as a formula. A bare + or -, the levels of a classic factorial, is harmless.
_FORMULA = r"""'*(?:[^\S\t\r\n]|")*(?:[=@]|[+-].)"""
# Where semicolons or tabs separate, a cell starts after each of them, whatever is quoted for the commas.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_UNGUARDED = re.compile(rf"{_CELL_START}(?={_FORMULA})|^(?='*[\t\r])", re.DOTALL)
_GUARD = re.compile(rf"{_CELL_START}'(?={_FORMULA})|^'(?='*[\t\r])", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')
# What XML cannot hold is written as _x000D_, so text that looks like that must be escaped too.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")


@dataclass(frozen=True)
class Sheet:
    header: Sequence[str]
    rows: Iterable[Sequence[Value]]
    notes: Sequence[str] = ()
    """Remarks that go with the file, and not into it."""


def guard(text: str) -> str:
    """Puts an apostrophe before text that would be taken for a formula."""
    return _UNGUARDED.sub("'", text)


def unguard(text: str) -> str:
    return _GUARD.sub("", text).strip()


def write_csv(sheet: Sheet) -> Iterator[bytes]:
    """UTF-8 in chunks. Excel needs a byte-order mark to see that, but it trips scripts, so plain ASCII has none."""
    rows = chain([sheet.header], sheet.rows)
    first, cell = True, lru_cache(maxsize=10_000, typed=True)(_csv_cell)
    while chunk := list(islice(rows, ROWS_PER_CHUNK)):
        text = "".join(
            ",".join([repr(each) if type(each) is float else cell(each) for each in row]) + "\r\n" for row in chunk
        )
        marked = first and not text.isascii()
        yield text.encode("utf-8-sig" if marked else "utf-8", errors="replace")
        first = False


def _csv_cell(value: Value) -> str:
    """The csv module quotes only for its own delimiter."""
    if isinstance(value, str):
        text = guard(value)
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
    return "" if value is None else str(value).lower()


def write_xlsx(sheet: Sheet) -> bytes:
    """XlsxWriter makes the workbook, and the rows are put into it here: it would take four times as long for them."""
    output = io.BytesIO()
    with (
        zipfile.ZipFile(_headed_workbook(sheet.header)) as source,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            if name != _SHEET_PART:
                target.writestr(name, source.read(name))
        frame = re.sub(r"<dimension [^>]*>", "", source.read(_SHEET_PART).decode())
        before, text_style, after = re.split(r'<row r="2".*? s="(\d+)".*?</row>', frame)
        with io.TextIOWrapper(target.open(_SHEET_PART, "w"), "utf-8", newline="") as part:
            part.writelines(chain([before], _xml_rows(sheet, text_style), [after]))
    return output.getvalue()


def _headed_workbook(header: Sequence[str]) -> io.BytesIO:
    """Its second row is a placeholder, with the style for text."""
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as workbook:
        page = workbook.add_worksheet()
        # The text format keeps 007 and =x as they are when someone edits the cell.
        text, heading = (workbook.add_format({"num_format": "@", "bold": bold}) for bold in (False, True))
        page.freeze_panes(1, 0)
        for column, name in enumerate(header):
            page.set_column(column, column, min(max(len(name) + 2, 14), 40))
            if page.write_string(0, column, name, heading):
                raise LimitError(f"Column {column + 1} or its name is past the limits of xlsx. Use CSV.", "format")
        page.write_blank(1, 0, None, text)
    return output


def _xml_rows(sheet: Sheet, text_style: str) -> Iterator[str]:
    @lru_cache(maxsize=10_000, typed=True)  # Levels come again and again.
    def content(value: Value) -> str:
        if isinstance(value, bool):
            return f' t="b"><v>{value:d}</v>'
        if isinstance(value, int) and abs(value) < 10**15:
            return f"><v>{value}</v>"
        if len(text := str(value)) > XLSX_TEXT:
            raise LimitError(f"A cell of {len(text):,} characters is too large for xlsx. Use CSV.", "format")
        text = _NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", escape(text))
        return f' s="{text_style}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is>'

    letters = list(map(xl_col_to_name, range(len(sheet.header))))
    for line, values in enumerate(sheet.rows, 2):
        if line > XLSX_ROWS:
            raise LimitError(f"A sheet of xlsx has at most {XLSX_ROWS:,} rows. Use CSV.", "format")
        cells = [
            f'<c r="{letter}{line}"><v>{value}</v></c>'
            if isinstance(value, float)
            else f'<c r="{letter}{line}"{content(value)}</c>'
            for letter, value in zip(letters, values, strict=False)
            if value is not None
        ]
        yield f'<row r="{line}">{"".join(cells)}</row>'
