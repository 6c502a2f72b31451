"""`popart-client`, as a scientist uses it."""

import csv
import json
from pathlib import Path

import openpyxl
import pytest

from tests.support.lab import true_yield

FACTORS = ("--factor", "ligand=XPhos,SPhos,RuPhos", "--factor", "temp=90,105,120")


@pytest.fixture
def create(command, client):
    return lambda *words: client.session(json.loads(command("create", "--json", "--budget", 24, *words))["id"])


def test_a_file_typed_factors_and_json_give_the_same_candidates(create):
    Path("table.csv").write_text("base;conc;note\nKOAc;0,1;x\nKOAc;0,25;y\nCsOAc;0,1;z\n")
    Path("study.json").write_text(
        '{"factors": {"base": ["KOAc", "CsOAc"], "conc": [0.1, 0.25]}, "exclude": [{"base": "CsOAc", "conc": 0.25}]}'
    )
    typed = ("--factor", "base=KOAc,CsOAc", "--factor", "conc=0.1,0.25", "--exclude", "base=CsOAc", "conc=0.25")
    expected = [{"base": "KOAc", "conc": 0.1}, {"base": "KOAc", "conc": 0.25}, {"base": "CsOAc", "conc": 0.1}]
    for words in (("table.csv", "--ignore", "note"), ("study.json",), typed):
        session = create(*words, "--no-repeats", "--exploration", 2, "--terms", "main", "--objective", "minimize")
        status = session.status()
        assert session.candidates() == expected
        assert (status.budget, status.repeats, status.exploration, status.objective) == (24, False, 2, "minimize")


def test_a_workbook_goes_to_the_bench_and_back(command, create):
    session = create(*FACTORS, "--name", "at the bench")
    command("sheet", "at the bench", "sheet.xlsx", "--count", 18, "--plate", 96)
    book = openpyxl.load_workbook("sheet.xlsx")
    header, *rows = book.active.rows
    for row in rows:
        cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
        cells["response"].value = true_yield({name: cell.value for name, cell in cells.items()})
    book.save("sheet.xlsx")
    assert "Stored 18 new responses" in command("upload", session.id, "sheet.xlsx")
    assert "had 18 already" in command("upload", session.id, "sheet.xlsx")
    lines = command("estimate", session.id).splitlines()
    assert any(line.startswith("ligand[SPhos]") and line.endswith("  established") for line in lines)
    assert json.loads(command("estimate", session.id, "--json")) == session.estimate().json


def test_no_sheet_is_overwritten_and_no_batch_is_issued_in_vain(command, create):
    session = create(*FACTORS)
    Path("filled.csv").write_text("a day's work")
    assert "exists already" in command("sheet", session.id, "filled.csv", "--count", 2, code=1)
    assert "No such file" in command("sheet", session.id, "nowhere/sheet.csv", "--count", 2, code=1)
    assert "count" in command("sheet", session.id, "sheet.csv", "--count", 0, code=1)
    assert Path("filled.csv").read_text() == "a day's work"
    assert not Path("sheet.csv").exists()
    assert session.status().counts.pending == 0


def test_measurements_are_named_by_id_number_or_well(command, create):
    session = create(*FACTORS)
    for file in ("one.csv", "two.csv"):
        command("sheet", session.id, file, "--count", 2, "--plate", 96)
    Path("grid.csv").write_text(
        "Reader 9\n,"
        + ",".join(map(str, range(1, 13)))
        + "\n"
        + "".join(f"{row},1200,7" + "," * 10 + "\n" for row in "ABCDEFGH")
    )
    assert "Ignored 14 wells" in command("upload", session.id, "grid.csv", "--plate", 2)
    assert "Say which" in command("correct", session.id, "A1", 12, "--reason", "typo", code=1)
    assert "admin changed from 1200.0 to 12.0: typo" in command("correct", session.id, "2:a01", 12, "--reason", "typo")
    command("void", session.id, 3, "--reason", "bubble")
    command("respond", session.id, next(session.measurements()).id, -0.5)
    command("fail", session.id, "1:A2", "--reason", "spilt")
    assert "bubble" in command("history", session.id, "2:A2")
    assert "no measurement at 4" in command("history", session.id, 4, code=1)
    assert "12 mV" in command("correct", session.id, 0, "12 mV", "--reason", "typo", code=1)
    states = [(m["status"], m["value"]) for m in json.loads(command("measurements", session.id, "--json"))]
    assert states == [("completed", -0.5), ("failed", None), ("completed", 12), ("voided", 7)]


def test_a_session_is_steered_exported_and_imported(command, create):
    session = create("--factor", "lot=12,old", "--categorical", "lot", "--factor", "temp=12,20")
    Path("earlier.csv").write_text("lot,temp,yield\n12,12,1\nold,15,2\n")
    assert "Stored 2 new observations" in command("observe", session.id, "earlier.csv", "--response", "yield")
    Path("old.csv").write_text("temp,yield\n20,3\n")
    command("observe", session.id, "old.csv", "--response", "yield", "--fixed", "lot=old")
    assert list(session.measurements())[-1].settings == {"lot": "old", "temp": 20}
    assert "Withdrew 1 candidate." in command("withdraw", session.id, "--where", "lot=12", "temp=12.0")
    assert "lot=12, temp=12" in command("withdrawn", session.id)
    assert "Restored 1" in command("restore", session.id, "--candidate", 0)
    for act, phase in {"pause": "paused", "resume": "exploring", "commit": "committed", "explore": "exploring"}.items():
        assert command(act, session.id).splitlines()[1].endswith(phase)
    assert "finished early" in command("finish", session.id)
    assert "0 of 30" in command("extend", session.id, "--budget", 30)
    command("rename", session.id, "steered")
    command("lease", "steered", 60)
    command("export", "steered", "measurements", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["response"]) for row in csv.DictReader(file)] == [1, 2, 3]
    command("export", "steered", "archive", "study.gz")
    assert "--yes" in command("delete", "steered", code=1)
    command("delete", "steered", "--yes")
    assert "no session 'steered'" in command("show", "steered", code=1)
    command("import", "study.gz")
    assert (session.status().counts.imported, session.status().lease_seconds) == (3, 60)
    command("import", "study.gz", "--copy")
    assert "2 sessions are named" in command("show", "steered", code=1)


def test_a_token_is_printed_alone_and_can_be_revoked(command, create, client, monkeypatch):
    session = create(*FACTORS, "--name", "the robot's")
    [token] = command("token", "create", "instrument", session.id, "--name", "robot").splitlines()
    assert token not in command("token", "list", session.id)
    with monkeypatch.context() as as_instrument:
        as_instrument.setenv("POPART_TOKEN", token)
        assert session.id in command("show", "the robot's")
    command("token", "revoke", client.tokens(session.id)[0].id)
    monkeypatch.setenv("POPART_TOKEN", token)
    assert "revoked" in command("show", session.id, code=1)


def test_users_text_cannot_steer_the_terminal(command, client):
    nasty = "\x1b]0;x\x07\x9b2J\r\u202e\x7f"
    session = client.create_session(factors={f"f{nasty}": [f"a{nasty}", "b"]}, budget=8, name=f"n{nasty}")
    batch = session.next(6, client=nasty).measurements
    session.respond({m: 9.0 * (m.candidate == 0) + m.sequence / 99 for m in batch[1:]}, failed={batch[0]: nasty})
    session.withdraw([1], reason=nasty)
    printed = [command("void", session.id, 1, "--reason", nasty), command("list"), command("show", nasty, code=1)]
    for act in ("show", "estimate", "measurements", "withdrawn"):
        printed += [command(act, session.id), command(act, session.id, "--json")]
    for text in printed:
        assert "x1b" in text or "u001b" in text
        assert text.replace("\n", "").isprintable()


def test_slips_on_the_command_line_are_explained(command, create, client, monkeypatch):
    create(*FACTORS, "--name", "run")
    assert "after --" in command("run", "run", "python", "measure.py", code=2)
    assert "--nmae" in command("run", "run", "--nmae", "robot", "--", "python", code=2)
    assert "--budget" in command("create", *FACTORS, code=1)
    monkeypatch.setenv("POPART_URL", "not an address")
    assert "must look like" in command("list", code=1)
    assert command("--url", client.url, "show", "run") == command("show", "run", "--url", client.url)
