"""What the commands with no server print. Results go to stdout; progress, remarks and errors to stderr."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console

from app import json
from app.files import tables
from app.readable import UNWRAPPED, Part, cut, plain, write
from core.errors import InputError

SECONDS_BETWEEN_LOG_LINES, MOST_SECONDS_BETWEEN_LOG_LINES = 2, 60


def say(text: str, style: str = "", *, stderr: bool = False) -> None:
    write(Console(stderr=stderr), [plain(text, style)])


def show(parts: Iterable[Part]) -> None:
    write(Console(width=None if sys.stdout.isatty() else UNWRAPPED), parts)


def print_json(result: Any) -> None:
    sys.stdout.buffer.write(json.encode(result) + b"\n")


def report_reading(table: tables.Table | None) -> None:
    """Says how the columns were read, since a response that is taken for a factor fails in no other way."""
    if table is None:
        return
    kinds = [f"{column.name} ({column.kind})" for column in table.preview]
    say(f"Read {len(table.rows):,} rows: {cut(kinds)}.", "dim", stderr=True)


@contextmanager
def refusing(flag: Callable[[str], str | None] = lambda _: None) -> Iterator[None]:
    """Bad input ends the command with its cause and the exit code 2. `flag` gives a field's option, if it has one."""
    try:
        yield
    except (InputError, OSError) as error:
        field, message = getattr(error, "field", None) or "", str(error)
        if option := flag(field):
            message = option + (message.removeprefix(field) if message.startswith(field) else f": {message}")
        say(f"Error: {message}", stderr=True)
        raise typer.Exit(2) from None


@contextmanager
def working(task: str, detail: Callable[[float], str] = str) -> Iterator[Callable[[float], None]]:
    """Gives a progress callback: a spinner on a terminal, and in a log a line at growing intervals."""
    console = Console(stderr=True)
    if console.is_terminal:
        with console.status(task) as status:
            yield lambda value: status.update(f"{task}: {detail(value)}")
        return
    done, started, latest = threading.Event(), time.monotonic(), [task]

    def log() -> None:
        while not done.wait(
            max(SECONDS_BETWEEN_LOG_LINES, min(time.monotonic() - started, MOST_SECONDS_BETWEEN_LOG_LINES))
        ):
            say(f"{latest[0]} ({time.monotonic() - started:.0f} s)", stderr=True)

    def advance(value: float) -> None:
        latest[0] = f"{task}: {detail(value)}"

    logger = threading.Thread(target=log)
    logger.start()
    try:
        yield advance
    finally:
        done.set()
        logger.join()
