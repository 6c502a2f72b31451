"""`popart-client` through a study that changes, has several responses, and meets the bench's mishaps."""

import json
import random
from pathlib import Path

import pytest

from tests.support.lab import true_yield

FACTORS = ("--factor", "ligand=XPhos,SPhos,RuPhos", "--factor", "temp=90 105 120")


@pytest.fixture
def create(command, client):
    return lambda *words: client.session(json.loads(command("create", "--json", "--budget", 80, *words))["id"])


def grid(label, start):
    rows = "".join(
        f"{row}," + ",".join(str(start + 6 * r + c) for c in range(6)) + "\n" for r, row in enumerate("ABCD")
    )
    return f"{label}\n,1,2,3,4,5,6\n{rows}\n"


def test_typed_ranges_constraints_responses_and_controls(command, create):
    session = create(
        *("--factor", "solvent=1,4-dioxane,THF", "--factor", "oil=0..60", "--factor", "wax=0..100 step 5"),
        *("--constraint", "oil + wax = 100", "--responses", "gloss: maximize", "--responses", "haze: <= 1, log"),
        *("--control", "blank", 2, "--control", "solvent=THF", "oil=40", "wax=60", "--stop", "settled"),
    )
    study = session.study()
    assert study["factors"]["solvent"] == ["1,4-dioxane", "THF"] and study["stop"] == "settled"
    assert [(control.get("name"), control["count"]) for control in study["controls"]] == [("blank", 2), (None, 1)]
    command("sheet", session.id, "day.csv", "--count", 3, "--block", "day 1", "--fixed", "solvent=THF")
    mixed = [m for m in session.measurements() if not m.control]
    assert {(m.settings["solvent"], m.settings["oil"] + m.settings["wax"]) for m in mixed} == {("THF", 100)}

    command("respond", session.id, mixed[0].id, "gloss=71,5")
    assert "to come" in command("history", session.id, mixed[0].id)
    command("respond", session.id, mixed[0].id, "haze=<0.05")
    command("respond", session.id, mixed[1].id, "gloss=60", "haze=none")
    command("correct", session.id, mixed[0].id, 17.5, "--response", "gloss", "--reason", "transposed")
    assert [session.measurement(m).values for m in mixed[:2]] == [
        {"gloss": 17.5, "haze": "<0.05"},
        {"gloss": 60, "haze": None},
    ]
    assert "gloss" in command("respond", session.id, mixed[2].id, "glos=1", code=1)
    assert "temp=40-60:" in command("create", "--budget", 9, *FACTORS[:2], "--factor", "temp=40-60", code=1)


def test_a_file_of_candidates_takes_the_same_options(command, create):
    rows = [f"{lot},{temp},{temp / 10}" for lot in (12, 14) for temp in (90, 105, 120)]
    Path("table.csv").write_text("\n".join(["lot,temp,cost", *rows]))
    responses = ("--responses", "yield: maximize", "--responses", "cost: minimize, known")
    session = create("table.csv", "--categorical", "lot", *responses, "--fixed", "lot=12", "--control", "blank")
    assert {str(m.settings["lot"]) for m in session.next(4).measurements if not m.control} == {"12"}
    command("change", session.id, "--add-candidate", "lot=12", "temp=135", "cost=13.5", "--clear", "fixed")
    *_, first_of_its_lot, _, _, _, added = session.candidates()
    assert added == first_of_its_lot | {"temp": 135, "cost": 13.5} and session.status().fixed == {}


def test_a_study_is_read_confirmed_and_changed(command, create):
    session = create(*FACTORS, "--factor", "base=KOAc,CsOAc", "--seed", 1)
    noise = random.Random(1)
    session.run(lambda settings: true_yield(settings) + noise.gauss(0, 0.5), batch=6, limit=30)
    summary = command("estimate", session.id, "--terms", "interactions").splitlines()
    assert summary[0].startswith("Factors that matter") and "ligand" in summary[0] and "base" in summary[1]
    predicted = command("predict", session.id, "--at", "ligand=SPhos", "base=KOAc", "temp=112,5").splitlines()[-1]
    assert float(predicted.split()[0]) == pytest.approx(63, abs=1) and "temp=112.5" in predicted
    assert command("predict", session.id, "--at", "ligand=SPhos", code=1) == "Error: 'temp': the value is missing.\n"

    command("queue", session.id, "--best", "--replicates", 3)
    session.run(lambda settings: 20.0, limit=3)
    assert command("queue", session.id).split()[-2:] == ["20", "no"]

    assert "--earlier" in command("change", session.id, "--factor", "stir=300,600", code=1)
    command("change", session.id, "--factor", "stir=300,600", "--earlier", "stir=300", "--reason", "new stirrer")
    command("change", session.id, "--drop", "base", "--policy", "adaptive")
    assert list(session.study()["factors"]) == ["ligand", "temp", "stir"]
    assert "new stirrer" in command("events", session.id, "--kind", "changed")
    assert "Say what to change" in command("change", session.id, code=1)
    command("export", session.id, "report", "report.html")
    assert "<h1" in Path("report.html").read_text()


def test_mishaps_on_a_plate(command, create):
    session = create(*FACTORS)
    command("sheet", session.id, "one.csv", "--plate", 24)
    command("sheet", session.id, "two.csv", "--layout", "4x6", "--border", 1)
    assert [m.well for m in session.measurements() if m.plate == 2][:5] == ["B2", "B3", "B4", "B5", "C2"]
    assert "Released 8" in command("release", session.id, "--plate", 2)

    Path("reader.csv").write_text(grid("OD600", 100) + grid("GFP", 500))
    choices = command("upload", session.id, "reader.csv", "--plate", 1, code=1).splitlines()
    assert choices[-3].startswith("--reading") and "GFP" in choices[-1]
    receipt = command("upload", session.id, "reader.csv", "--plate", 1, "--reading", 1)
    assert "Voided 24" in command(*receipt.partition("wrong file: popart-client ")[2].splitlines()[0].split())
    assert "on plate 1" in command("upload", session.id, "reader.csv", "--plate", 1, "--reading", 2)
    assert "temp=95" in command("ran", session.id, "1:A2", "temp=95", "--reason", "cold bath")
    assert [m.value for m in session.measurements(status="completed")] == list(range(500, 524))


def test_an_operator_works_under_their_own_name(command, create, monkeypatch):
    session = create(*FACTORS)
    other = create(*FACTORS)
    monkeypatch.setenv("POPART_TOKEN", command("token", "create", "operator", session.id, "--name", "Kim").strip())
    command("extend", session.id, "--budget", 90)
    assert "Kim" in command("events", session.id).splitlines()[-1]
    assert "another session" in command("export", other.id, "report", "report.html", code=1)
    assert "admin" in command("delete", session.id, "--yes", code=1)
