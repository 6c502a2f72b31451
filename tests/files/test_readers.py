"""Plate readers' exports in many arrangements. Every well's true value is known from its name."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.files.pages import ChoiceError
from app.files.plates import ROW_NAMES
from app.files.results import read_results
from app.files.values import Wanted
from app.files.writing import Sheet, write_xlsx
from core.errors import InputError

LETTERS, NUMBERS = "ABCDEFGH", list(range(1, 13))
WELLS = [f"{letter}{number}" for number in NUMBERS for letter in LETTERS]


def truth(well, channel=1):
    return channel * 10_000 + 100 * LETTERS.index(well[0]) + int(well[1:]) + 0.25


def line(letter, channel=1):
    return [truth(f"{letter}{number}", channel) for number in NUMBERS]


def grid(channel=1):
    return [[None, *NUMBERS], *([letter, *line(letter, channel)] for letter in LETTERS)]


def bare(channel, left=0):
    return [[*[None] * left, *line(letter, channel)] for letter in LETTERS]


def padded(well):
    return f"{well[0]}{int(well[1:]):02}"


MAP = [["Layout"], [None, *NUMBERS], *([letter, *(f"S{number}" for number in NUMBERS)] for letter in LETTERS), []]
# Each has two readings.
EXPORTS = {
    "one below the other": [*MAP, ["450 nm"], *grid(1), [], ["600 nm"], *grid(2)],
    "with no gap": [*grid(1), *grid(2)],
    "side by side": [[*left, None, *right[1:]] for left, right in zip(grid(1), grid(2), strict=True)],
    "side by side, each lettered": [[*left, None, *right] for left, right in zip(grid(1), grid(2), strict=True)],
    "lines between the rows": [
        [None, *NUMBERS],
        *(
            row
            for x in LETTERS
            for row in ([x, *line(x), 450], [None, *["SPL"] * 12, "ID"], [None, *line(x, 2), "Conc"])
        ),
    ],
    "letters twice": [[None, None, *NUMBERS], *([x, f"ch{c}", *line(x, c)] for x in LETTERS for c in (1, 2))],
    "ruled": [row for c in (1, 2) for row in (grid(c)[0], ["=" * 40], *grid(c)[1:], ["=" * 40])],
    "no corner": [NUMBERS, *grid(1)[1:], [], NUMBERS, *grid(2)[1:]],
    "no letters": [[None, "Temperature", *NUMBERS], *bare(1, 2), [], [None, None, *NUMBERS], *bare(2, 2), ["~End"]],
    "no letters, two times": [["Time", None, *NUMBERS], *bare(1, 2), [], *bare(2, 2), [], ["~End"]],
    "no letters or numbers": [["Plate", "Repeat"], [1, 1], [], *bare(1), [], ["Plate"], *bare(2), [], *MAP],
    "a column each": [["Raw", "Well positions", "Blanked"], *([truth(w), w, truth(w, 2)] for w in WELLS)],
    "no name for the wells": [[None, "Raw", "Blanked"], *([w, truth(w), truth(w, 2)] for w in WELLS)],
    "beside sample names": [
        ["Sample", "Well", "450", "600"],
        [None, None, "OD", "OD"],
        *([f"S{at % 40 + 1}", padded(w), truth(w), truth(w, 2)] for at, w in enumerate(WELLS)),
    ],
    "row and column apart": [
        ["Well Row", "Well Col", "Content", "Raw", "Ratio"],
        *([w[0], int(w[1:]), "Sample X", truth(w), truth(w, 2)] for w in WELLS),
    ],
    "wells that come again": [["Cycle", "Well", "Signal"], *([c, w, truth(w, c)] for w in WELLS for c in (1, 2))],
    "wells along the top": [["Time", *WELLS], *([f"0:0{c}:00", *(truth(w, c) for w in WELLS)] for c in (1, 2))],
}


def text(rows, delimiter=",", mark="."):
    cells = ([str(cell).replace(".", mark) if cell is not None else "" for cell in row] for row in rows)
    return "\r\n".join(map(delimiter.join, cells))


SAVED = {
    "csv": lambda rows: text(rows).encode(),
    "German csv": lambda rows: text(rows, ";", ",").encode("cp1252"),
    "German tabs": lambda rows: text(rows, "\t", ",").encode("utf-16"),
    "xlsx": lambda rows: write_xlsx(Sheet(["Export", *[""] * 100], rows)),
}


def read(body, source=None):
    results = read_results(body, [Wanted("value", source=source, chosen=source is not None, header="response")])
    return {row.well: row.values.get("value", row.unreadable.get("value")) for row in results.rows}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("export", EXPORTS)
def test_each_reading_is_offered_and_lands_in_its_wells(export, saved):
    body = SAVED[saved]([["Reader", "Model 7"], ["Temperature °C", 25.5], [], *EXPORTS[export], [], ["N", 96]])
    with pytest.raises(ChoiceError, match="2 readings") as refusal:
        read(body)
    assert [each["number"] for each in refusal.value.details["readings"]] == [1, 2]
    for channel in (1, 2):
        assert read(body, channel) == {well: truth(well, channel) for well in WELLS}


def test_a_reading_is_chosen_by_its_name_and_never_in_spite_of_it():
    body = text([["Read 1: OD450"], *grid(1), [], ["Read 2: OD600"], *grid(2)]).encode()
    assert read(body, "od600")["B3"] == truth("B3", 2)
    with pytest.raises(ChoiceError, match=r"No reading in the file is called 'OD600'.*OD450"):
        read(text([["OD450"], *grid(1)]).encode(), "OD600")


def test_a_map_of_a_factors_levels_is_not_taken_for_the_results():
    for body in (text([["Temp"], *grid()]), "well,temp,signal\nA1,90,\nA2,120,\n"):
        with pytest.raises(ChoiceError, match="map of settings"):
            read_results(body.encode(), [Wanted("response")], {"temp": "temp"})


def test_a_plate_map_or_a_copy_leaves_no_choice():
    assert read(text([*MAP, *grid(1), [], *grid(1)]).encode())["H12"] == truth("H12")


def test_a_grid_lined_up_with_spaces():
    report = "Assay:\t1\n" * 20 + "\t\tSpots\n" + text(grid(), "   ")
    for body in (report, text(grid(), "  ")):
        assert read(body.encode()) == {well: truth(well) for well in WELLS}
        with pytest.raises(InputError, match="a reading is missing"):
            read(body.replace(str(truth("C4")), "").encode())


def test_a_list_with_no_header_keeps_its_first_well():
    assert read(text([well, truth(well)] for well in WELLS).encode()) == {well: truth(well) for well in WELLS}


def test_a_partly_read_plate_with_no_letters_keeps_its_rows():
    rows = [[None, "Temperature", *NUMBERS], [None, 25], [], *bare(1, 2)[2:4], [], [], [], [], ["~End"]]
    assert read(text(rows, "\t").encode()) == {well: truth(well) for well in WELLS if well[0] in "CD"}


@pytest.mark.parametrize("names", [ROW_NAMES, [*ROW_NAMES[:26], *"abcdef"]])
def test_the_rows_of_1536_wells(names):
    values = read(text([[None, *range(1, 49)], *([name, *[at] * 48] for at, name in enumerate(names))]).encode())
    assert (len(values), values["A1"], values["Z48"], values["AF48"]) == (1536, 0, 25, 31)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*grid()[:3], *grid()[2:]], "Line 4: row 'B' comes twice"),
        ([[None, "l", *NUMBERS[1:]], *grid()[1:]], "Line 1: the readings before column 2 have no number"),
        ([[None, None, *NUMBERS[1:]], *grid()[1:]], "Line 1: the readings before column 2 have no number"),
        ([*grid()[:3], ["C", 1, *line("C")], *grid()[4:]], "Line 4: the row has more readings"),
        ([[None, *NUMBERS], *bare(1, 1), *bare(1, 1)[:2]], "no letters"),
        ([["Pos", "OD"], ["A1", 1], ["AA2x", 2], ["A3", 3]], "Line 3: 'AA2x' is not a well"),
        (bare(1)[:7], "neither a run sheet"),
    ],
)
def test_what_could_land_in_the_wrong_wells_is_refused(rows, message):
    with pytest.raises(InputError, match=message):
        read(text(rows).encode())


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["", "", "A", "B", "a", 1, 2, 3, "A1", "A2", "B1", "well", "row", "col"]))))
def test_any_arrangement_is_read_or_refused(rows):
    try:
        values = read(text(rows).encode(), 1)
    except InputError:
        return
    assert values
    assert {str(value).removesuffix(".0") for value in values.values()} <= {str(cell) for row in rows for cell in row}
