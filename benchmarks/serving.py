"""Sessions on running servers, one for each core."""

import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from popart_client import Client, Measurement, Session

from core.space.spec import Settings
from tests.support.server import TOKEN, Server

T = TypeVar("T")
# From a batch's settings to its values.
Instrument = Callable[[Sequence[Settings]], Iterable[Any]]


class Servers:
    def __init__(self, clients: Sequence[Client]) -> None:
        self._count, self._idle = len(clients), SimpleQueue[Client]()
        for client in clients:
            self._idle.put(client)

    def map(self, play: Callable[[Client, Any], T], cases: Iterable[Any]) -> list[T]:
        """Each case has a server to itself while it is played."""

        def turn(case: Any) -> T:
            client = self._idle.get()
            try:
                return play(client, case)
            finally:
                self._idle.put(client)

        with ThreadPoolExecutor(self._count) as threads:
            return list(threads.map(turn, cases))


@contextmanager
def serving() -> Iterator[Servers]:
    # Thousands of sessions would each say that their answer is settled.
    logging.getLogger("popart_client").setLevel(logging.ERROR)
    with ExitStack() as stack:
        clients = []
        for _ in range(os.cpu_count() or 1):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            server = stack.enter_context(Server(f"sqlite:///{folder}/popart.db", folder))
            stack.callback(_show_failures, server)
            clients.append(stack.enter_context(Client(server.url, TOKEN)))
        yield Servers(clients)


def measure(session: Session, read: Instrument, count: int, batch: int, blocks: bool = False) -> Iterator[Measurement]:
    """Up to `count` measurements, each given once it is answered. With `blocks`, each batch is a plate of one row."""
    while session.status().phase == "designing":
        time.sleep(0.02)
    while count and (taken := _take(session, min(batch, count), blocks)):
        session.respond(dict(zip(taken, read([each.settings for each in taken]), strict=True)))
        count -= len(taken)
        yield from taken


def _take(session: Session, count: int, on_plate: bool) -> list[Measurement]:
    if not on_plate:
        return session.next(count).measurements
    session.run_sheet(layout={"rows": 1, "columns": count})
    return list(session.measurements(status="pending"))


def _show_failures(server: Server) -> None:
    """The log goes with its folder."""
    for line in server.log.read_text().splitlines():
        if "Traceback" in line:
            print(line)
