import csv
import gzip
import io
import json

import openpyxl
import pytest

from tests.support.lab import Lab, noisy_yield, ok, problem, true_yield
from tests.support.server import Server

CSV = {"Content-Type": "text/csv"}


def rows_of(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def upload(lab, text, route="/responses", **query):
    return lab.http.post(lab.path + route, content=text, headers=CSV, params=query)


def grid(rows, columns, value):
    lines = ["Reader export", "", "," + ",".join(map(str, range(1, columns + 1)))]
    lines += [",".join([row, *(str(value(f"{row}{c}")) for c in range(1, columns + 1))]) for row in rows]
    return "\n".join(lines)


def test_a_session_from_a_file_keeps_its_levels_and_takes_options_from_the_query(http):
    text = "Lot;Additive;Conc;Yield\n" + "".join(
        f"{lot};{a};0,{c};5\n" for lot in (1, 2) for a in ("None", "007") for c in (1, 5)
    )
    query = {"budget": 8, "repeats": "false", "ignore": "yield", "categorical": "lot", "exploration": 8}
    session = ok(http.post("/v1/sessions", content=text, headers=CSV, params=query), 201)
    assert (session["repeats"], session["exploration"]) == (False, 8)
    lab = Lab(http, session["id"])
    assert lab.get("/candidates")["candidates"][2] == {"Lot": 1, "Additive": "007", "Conc": 0.1}
    assert "Lot[1]" in [effect["name"] for effect in lab.get("/estimate")["effects"]]
    assert "did you mean budget" in problem(http.post("/v1/sessions?budgt=8", content=text, headers=CSV), 422)


def test_a_run_sheet_comes_back_in_parts_in_any_order_and_twice(http):
    lab = Lab.create(http, budget=30, lease_seconds=0.001)
    rows = rows_of(lab.post("/run-sheet", count=30))
    assert lab.ask() == [], "a sheet's measurements are never offered to others"
    assert max(int(row["replicate"]) for row in rows) > 1
    for row in rows[:10]:
        row["response"] = row["sequence"]
    assert ok(upload(lab, as_csv(rows[::-1])))["accepted"] == 10
    assert len(rows_of(http.get(f"{lab.path}/run-sheet"))) == 20
    for row in rows[10:]:
        row["response"] = row["sequence"]
    receipt = ok(upload(lab, as_csv(rows)))
    assert (receipt["accepted"], receipt["duplicates"], receipt["phase"]) == (20, 10, "finished")
    assert all(m["value"] == m["sequence"] for m in lab.get("/measurements")["measurements"])
    assert "budget used" in problem(lab.post("/run-sheet", count=1), 409)


def test_a_plate_readers_grid_is_matched_by_well_and_never_to_a_guessed_plate(http):
    lab = Lab.create(http, budget=200, objective="estimate")
    first = {row["well"]: int(row["sequence"]) for row in rows_of(lab.post("/run-sheet", count=90, plate=96))}
    reading = grid("ABCDEFGH", 12, lambda well: first.get(well, -1))
    assert "no well" in problem(upload(lab, grid("ABCDEFGHIJKLMNOP", 24, lambda _: 1)), 422)
    receipt = ok(upload(lab, reading))
    assert (receipt["accepted"], receipt["ignored"]) == (90, 6)
    assert all(m["value"] == m["sequence"] for m in lab.get("/measurements")["measurements"])
    assert {row["plate"] for row in rows_of(lab.post("/run-sheet", count=100, plate=96))} == {"2", "3"}
    assert "plate's number" in problem(upload(lab, reading), 422)
    assert ok(upload(lab, reading, plate=1))["duplicates"] == 90
    assert "stored for plate 1" in problem(upload(lab, reading, plate=2), 409)
    assert ok(upload(lab, grid("ABCDEFGH", 12, lambda well: 0.5), plate=3))["accepted"] == 4


def test_scores_that_partly_agree_with_an_earlier_file_are_replicates(http):
    lab = Lab.create(http, factors={"sample": list(range(24))})

    def scores(changed):
        rows = [{"sample": at, "score": at % 5 + (at < changed)} for at in range(24)]
        return ok(upload(lab, as_csv(rows), "/observations", response="score"))["accepted"]

    assert [scores(0), scores(1), scores(9)] == [24, 1, 24]


def test_earlier_data_from_a_file_counts_once(http):
    lab = Lab.create(http)
    rows = [{"LIGAND": "SPhos", "Base": "KOAc", "temp": t, "who": "A", "Yield": t / 2} for t in (90, 100, 120)]
    assert ok(upload(lab, as_csv(rows), "/observations", response="yield"))["accepted"] == 3
    assert ok(upload(lab, as_csv(rows[::-1]), "/observations", response="Yield"))["duplicates"] == 3
    assert "response" in problem(upload(lab, as_csv(rows), "/observations"), 422)
    assert lab.get("/estimate")["n"] == 3


@pytest.mark.parametrize(("table", "empty", "full"), [("measurements", 0, 6), ("effects", 4, 4), ("design", 4, 4)])
def test_exports_keep_text_as_text(http, table, empty, full):
    lab = Lab.create(http, budget=6, factors={"=cmd": ["=1+1", "@x"], "response": ["a", "b"]})
    assert len(rows_of(http.get(f"{lab.path}/exports/{table}"))) == empty
    lab.run(6, lambda m: -1.5 * m["sequence"])
    rows = rows_of(http.get(f"{lab.path}/exports/{table}"))
    assert len(rows) == full
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in (*row, *row.values()))
    book = openpyxl.load_workbook(io.BytesIO(http.get(f"{lab.path}/exports/{table}?format=xlsx").content))
    assert book.active.max_row == full + 1
    assert all(cell.data_type != "f" for row in book.active for cell in row)


def eventful_session(http):
    lab = Lab.create(http, budget=60, exploration=20, name="Étude 1")
    first = lab.step(20)
    ok(http.put(f"{lab.path}/measurements/{first[0]['id']}/response", json={"value": -0.0, "reason": "typo"}))
    ok(lab.post(f"/measurements/{first[1]['id']}/void", reason="bubble"))
    settings = {"ligand": "SPhos", "base": "KOAc", "temp": 97.5}
    ok(lab.post("/observations", observations=[{"settings": settings, "value": true_yield(settings)}]))
    ok(lab.post("/withdraw", candidates=[3], reason="ran out"))
    lab.step(2, lambda _: "spilt")
    return lab, rows_of(lab.post("/run-sheet", count=4, plate=96)), first[0]


def test_an_archive_moves_a_session_to_another_server_whole(http, tmp_path):
    lab, sheet, corrected = eventful_session(http)
    archive = http.get(f"{lab.path}/archive").content
    assert "copy=true" in problem(http.post("/v1/archives", content=archive), 409)
    assert ok(http.post("/v1/archives?copy=true", content=archive), 201)["id"] != lab.id
    with Server(f"sqlite:///{tmp_path}/other.db", tmp_path) as other, other.client() as there:
        moved = Lab(there, ok(there.post("/v1/archives", content=archive), 201)["id"])
        assert moved.get() | {"revision": 0} == lab.get() | {"revision": 0}
        for route in (
            "/measurements",
            f"/measurements/{corrected['id']}",
            "/estimate",
            "/design",
            "/commitments",
            "/withdrawn",
        ):
            assert moved.get(route) == lab.get(route)
        assert there.get(f"{lab.path}/archive").content[10:] == archive[10:]
        assert ok(upload(moved, as_csv([row | {"response": 60} for row in sheet])))["accepted"] == 4
        assert len(moved.run(5, noisy_yield)) == 36


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda lines: lines[:-1], "ends too early"),
        (lambda lines: lines[:4] + lines[5:], "measurement 2 is missing"),
        (lambda lines: lines[:-2] + lines[-1:], "counts"),
        (lambda lines: [lines[0].replace('"version":2', '"version":3'), *lines[1:]], "Upgrade"),
        (lambda lines: [lines[0], lines[1].replace('"budget":60', '"budget":20'), *lines[2:]], "budget"),
        (
            lambda lines: [
                *lines[:2],
                json.dumps({"measurement": json.loads(lines[2])["measurement"] | {"candidate": 99}}),
                *lines[3:],
            ],
            "99",
        ),
    ],
)
def test_a_damaged_archive_is_refused(http, damage, named):
    lab, _, _ = eventful_session(http)
    archive = http.get(f"{lab.path}/archive").content
    ok(http.delete(lab.path), 204)
    damaged = gzip.compress("\n".join(damage(gzip.decompress(archive).decode().splitlines())).encode())
    assert named in problem(http.post("/v1/archives", content=damaged), 422)
    assert "whole" in problem(http.post("/v1/archives", content=archive[:-20]), 422)
    problem(http.get(lab.path), 404)
