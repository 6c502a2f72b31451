"""Every feature through the interface that users call, on a usual table, on ten times that, and at the limit."""

import csv
import io
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from popart_client import Client

from benchmarks.report import number, print_table
from tests.support.server import POPART, TOKEN, Server

# Rows, and measurements a batch. A session takes ten batches.
_SIZES = ((2_000, 96), (20_000, 960), (100_000, 9_600))
Step = tuple[str, Callable[[], object]]


def run(data: Path | None, quick: bool) -> None:
    sizes = _SIZES[:1] if quick else _SIZES
    columns = [_column(rows, batch) for rows, batch in sizes]
    header = ["Seconds", *(f"{rows:,} rows, {10 * batch:,} responses" for rows, batch in sizes)]
    print_table("Features, on SQLite", header, ([name, *(each[name] for each in columns)] for name in columns[0]))


def _column(rows: int, batch: int) -> dict[str, str]:
    results = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Server(f"sqlite:///{folder}/popart.db", folder) as server:
            for label, step in _steps(server, _table(folder, rows), batch):
                started = time.perf_counter()
                step()
                results[label] = number(time.perf_counter() - started, 2)
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            results["The server's peak memory (MB)"] = f"{int(status.split('VmHWM:')[1].split()[0]) // 1024:,}"
    return results


def _table(folder: Path, rows: int) -> Path:
    """An incomplete grid of four categorical and four numeric factors, with a response."""
    random = np.random.default_rng(rows)
    columns: dict[str, Any] = {
        f"c{size}": random.choice([f"level {i}" for i in range(size)], rows) for size in (3, 7, 13, 29)
    }
    columns |= {f"x{i}": random.integers(0, 9, rows) * 10.0**i for i in range(4)}
    columns["y"] = (3 * (columns["c7"] == "level 2") + columns["x0"] / 4 + random.normal(size=rows)).round(3)
    path = folder / "table.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def _filled(sheet: bytes) -> bytes:
    rows = list(csv.DictReader(io.StringIO(sheet.decode("utf-8-sig"))))
    noise = np.random.default_rng(int(rows[0]["sequence"])).normal(size=len(rows))
    lines = [f"{row['measurement']},{3 * (row['c7'] == 'level 2') + e}" for row, e in zip(rows, noise, strict=True)]
    return "\n".join(["measurement,response", *lines]).encode()


def _steps(server: Server, table: Path, batch: int) -> Iterator[Step]:
    def command(*arguments: object) -> None:
        subprocess.run([POPART, *map(str, arguments)], check=True, capture_output=True)

    yield "`popart design`", lambda: command("design", table, "--ignore", "y")
    yield "`popart estimate`", lambda: command("estimate", table, "--response", "y")
    question = ("--noise-sd", 1, "--difference", 2, "--effects", 2)
    yield "`popart plan`", lambda: command("plan", table, "--ignore", "y", *question)
    yield (
        "`popart plan --objective estimate`",
        lambda: command("plan", table, "--ignore", "y", *question, "--objective", "estimate"),
    )

    client, pages = Client(server.url, TOKEN), server.client()
    yield "Analyse the file over HTTP, starting a worker", lambda: client.estimate(table, response="y")

    def create() -> None:
        session = client.create_session(table, budget=10 * batch, ignore=["y"], objective="estimate")
        while session.status().phase == "designing":
            time.sleep(0.02)

    yield "Create a session from the file, with its design", create
    session = client.session(next(client.sessions()).id)
    yield "First run sheet, on plates", lambda: session.run_sheet(batch, plate=384)
    filled = _filled(session.pending_sheet())
    yield "Upload it", lambda: session.upload(filled)
    yield "Nine more sheets and uploads", lambda: [session.upload(_filled(session.run_sheet(batch))) for _ in range(9)]
    yield "Estimate", session.estimate
    first = next(session.measurements())
    yield (
        "Correct a value, and estimate again",
        lambda: (session.correct(first, 1.0, reason="typo"), session.estimate()),
    )
    for name, page in {
        "overview": "",
        "effects": "/effects",
        "profiler": "/profiler",
        "plates": "/plates",
        "measurements": "/measurements",
        "report": "/report",
    }.items():
        yield f"Dashboard: {name}", lambda page=page: pages.get(f"/sessions/{session.id}{page}").raise_for_status()
    yield "Save the report", session.report
    yield "List all measurements", lambda: sum(1 for _ in session.measurements())
    yield "Export them as CSV", lambda: session.export("measurements")
    yield "Export them as xlsx", lambda: session.export("measurements", format="xlsx")
    yield "Export the archive", session.archive
    archive = session.archive()
    yield "Import it", lambda: client.import_session(archive, copy=True)
    yield "Add the file as observations", lambda: session.observe_file(table, response="y")
    settings = [m.settings for m in islice(session.measurements(), 100)]
    yield "Predict at 100 settings", lambda: session.predict(settings)
    yield "Estimate with other terms", lambda: session.estimate(terms=["c7", "x0", "c7:x0"])
    yield "Correct a run's settings", lambda: session.correct_settings(first, {"x0": 3.5}, reason="slipped")
    yield "List the events", lambda: sum(1 for _ in session.events())
    upload = next(session.events(kind="responses")).upload
    yield "Undo an upload", lambda: session.undo(upload)
    yield "Change the terms, with a new design", lambda: session.update(terms="main", budget=11 * batch)
    yield "Queue 10 settings", lambda: session.queue(settings[:10])
    yield "Withdraw a level", lambda: session.withdraw(where={"c3": "level 1"})
    yield "Delete the session", session.delete
