"""Commands that fetch and send files."""

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from popart_client.cli import typed
from popart_client.cli.commands import Commands
from popart_client.cli.summaries import progress
from popart_client.cli.text import report, say
from popart_client.errors import InputError, UnavailableError
from popart_client.instrument import Format
from popart_client.results import Observed, Receipt
from popart_client.session import Session
from popart_client.values import given
from popart_client.wording import counted

_PLATES = {24: (4, 6), 48: (6, 8), 96: (8, 12), 384: (16, 24), 1536: (32, 48)}


def register(commands: Commands) -> None:
    parser = commands.on_session(sheet, json=False)
    parser.add_argument("file", metavar="FILE", type=Path, help="a new .csv or .xlsx file")
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("--count", type=int, metavar="N", help="how many measurements (default: one full plate)")
    amount.add_argument("--pending", action="store_true", help="fetch those that await a response, and issue none")
    plates = parser.add_mutually_exclusive_group()
    plates.add_argument("--plate", type=int, choices=_PLATES, help="lay them out on plates with this many wells")
    plates.add_argument("--layout", type=_shape, metavar="ROWSxCOLUMNS", help="or on plates of any shape, such as 4x6")
    parser.add_argument("--border", type=int, metavar="N", help="leave this many rings of outer wells empty")
    typed.add_batch_options(parser)
    parser.add_argument("--client", metavar="NAME", help="who measures them")

    parser = commands.on_session(upload)
    _add_file(parser, "a filled-in run sheet, or a plate reader's export")
    parser.add_argument("--plate", type=int, metavar="NUMBER", help="which plate an export is, as on the run sheet")
    parser.add_argument(
        "--reading", action="append", metavar="[NAME=]N", help="which of several grids or channels, from 1 (repeatable)"
    )
    parser.add_argument("--unreadable", choices=("fail", "skip"), help="what to do with wells such as OVRFLW")

    parser = commands.on_session(observe)
    _add_file(parser, "a column for each factor, and one for each response")
    parser.add_argument("--ignore", action="append", metavar="COLUMN", help="a column to leave out (repeatable)")
    typed.add_levels(parser, "--fixed", "the level that all rows had, of a factor that the file has no column for")
    blocks = parser.add_mutually_exclusive_group()
    blocks.add_argument("--block", metavar="NAME", help="the block that all the rows belong to")
    blocks.add_argument("--blocks", action="append", metavar="COLUMN", help="a column of blocks (repeatable)")

    parser = commands.on_session(undo)
    parser.add_argument("upload", metavar="UPLOAD", help="its id, as `upload`, `observe` and `events` print it")
    parser.add_argument("--reason", help="it is kept with the measurements")

    parser = commands.on_session(export, json=False)
    parser.add_argument(
        "what", choices=("measurements", "effects", "design", "report", "archive"), help="an archive has it all"
    )
    parser.add_argument(
        "file", metavar="FILE", type=Path, help="a new .csv or .xlsx file; .html for the report, .gz for an archive"
    )


def _add_file(parser: ArgumentParser, summary: str) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help=summary)
    parser.add_argument(
        "--response", action="append", metavar="[NAME=]COLUMN", help="the column that holds a response (repeatable)"
    )
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook to read")


def sheet(session: Session, arguments: Namespace) -> None:
    """Fetch the next batch as a run sheet."""
    file, format, client, count = arguments.file, _format(arguments.file), arguments.client, arguments.count
    fixed = typed.settings(arguments.server, session, arguments.fixed)
    batch = given(_plates(arguments) | {"block": arguments.block, "fixed": fixed})
    if arguments.pending:
        if batch:
            raise InputError(f"--pending issues nothing and keeps the wells, so it takes no --{next(iter(batch))}.")
        _save(file, lambda: session.pending_sheet(format=format, client=client))
    elif count is None and not batch.keys() & {"plate", "layout"}:
        raise InputError("Say how many measurements you want, with --count N or --plate 96.")
    else:
        try:
            _save(file, lambda: session.run_sheet(count, format=format, client=client, **batch))
        except UnavailableError as error:
            raise UnavailableError(f"{error} If the batch was issued, --pending fetches it.") from None
    pending = session.status().counts.pending
    say(f"Wrote {file}. The session has {counted(pending, 'measurement')} pending.")
    if count and pending < count:
        say(f"That is fewer than {count:,}: the budget or the candidates ran out, or responses are needed first.")


def upload(session: Session, arguments: Namespace) -> None:
    """Send a filled-in run sheet, or a plate reader's export."""
    options = {name: getattr(arguments, name) for name in ("plate", "response", "reading", "sheet", "unreadable")}
    receipt = session.upload(arguments.file, **options)
    ignored = [f"Ignored {counted(receipt.ignored, 'well')} with no measurement."] if receipt.ignored else []
    lines = [*stored(receipt, "response"), *ignored, *_undoing(session, receipt), standing(session)]
    report(arguments.json, receipt, lines)


def observe(session: Session, arguments: Namespace) -> None:
    """Add earlier data, or runs at other settings. They use none of the budget."""
    options = {name: getattr(arguments, name) for name in ("response", "ignore", "sheet", "block", "blocks")}
    fixed = typed.settings(arguments.server, session, arguments.fixed)
    receipt = session.observe_file(arguments.file, fixed=fixed, **options)
    report(arguments.json, receipt, [*stored(receipt, "observation"), *_undoing(session, receipt)])


def undo(session: Session, arguments: Namespace) -> None:
    """Void all that one upload stored. Its history is kept, and the right file can follow."""
    number = session.undo(arguments.upload, reason=arguments.reason)
    report(arguments.json, {"voided": number}, [f"Voided {counted(number, 'measurement')}."])


def export(session: Session, arguments: Namespace) -> None:
    """Save a table of the session, its report, or the whole of it as an archive."""
    if arguments.what in ("archive", "report"):
        _save(arguments.file, getattr(session, arguments.what))
    else:
        format = _format(arguments.file)
        _save(arguments.file, lambda: session.export(arguments.what, format=format))
    say(f"Wrote {arguments.file}.")


def stored(receipt: Receipt | Observed, noun: str) -> list[str]:
    again = f" The server had {receipt.duplicates:,} already." if receipt.duplicates else ""
    failed = receipt.failed if isinstance(receipt, Receipt) and noun != "failure" else 0
    what = counted(receipt.accepted - failed, f"new {noun}") + (f" and {counted(failed, 'failure')}" if failed else "")
    plates = ", ".join(map(str, receipt.plates)) if isinstance(receipt, Receipt) else ""
    return [f"Stored {what}{plates and f' on plate {plates}'}.{again}", *(f"Note: {note}" for note in receipt.notes)]


def standing(session: Session) -> str:
    status = session.status()
    return f"The session is {status.phase}, with {progress(status)} responses and {status.counts.pending:,} pending."


def _undoing(session: Session, receipt: Receipt | Observed) -> list[str]:
    return [f"If this was the wrong file: popart-client undo {session.id} {receipt.upload}"] if receipt.upload else []


def _shape(text: str) -> tuple[int, int]:
    if not (shape := re.fullmatch(r"(\d{1,4})[xX×](\d{1,4})", text)):
        raise ArgumentTypeError(f"{text!r} must give rows and columns, as in 4x6")
    return int(shape[1]), int(shape[2])


def _plates(arguments: Namespace) -> dict[str, Any]:
    if arguments.layout is None and arguments.border is None:
        return {"plate": arguments.plate}
    if not (shape := arguments.layout or _PLATES.get(arguments.plate)):
        raise InputError("--border goes with --plate or --layout.")
    return {"layout": {"rows": shape[0], "columns": shape[1], "border": arguments.border or 0}}


def _format(file: Path) -> Format:
    if file.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{file} must end in .csv or .xlsx.")
    return "csv" if file.suffix.lower() == ".csv" else "xlsx"


def _save(file: Path, fetch: Callable[[], bytes]) -> None:
    """The file is claimed first, so that no batch is issued that cannot be saved, and no filled-in sheet is lost."""
    if file.exists():
        raise InputError(f"{file} exists already. Choose another name, or delete it first.")
    output = file.open("xb")
    try:
        with output:
            output.write(fetch())
            output.flush()
            os.fsync(output.fileno())
    except BaseException:
        file.unlink()
        raise
