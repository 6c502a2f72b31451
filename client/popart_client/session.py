"""One session: drive it, read it, and change it."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

from popart_client import files
from popart_client.connection import Repeat
from popart_client.errors import InputError
from popart_client.files import File
from popart_client.findings import CommitmentRecord, Design, Estimate, Forecast, QueueEntry
from popart_client.instrument import Format, InstrumentSession, MeasurementRef, id_of
from popart_client.results import Event, Measurement, MeasurementHistory, Observed, Settings, Status, Value, Withdrawn
from popart_client.running.function import call
from popart_client.running.journal import Journal
from popart_client.running.loop import MAX_FAILURES, Loop, Summary
from popart_client.values import answer, given, identifier, is_frame, row, rows, sources


class Session(InstrumentSession):
    """Get one from `Client.create_session` or `Client.session`."""

    def run(
        self,
        measure: Callable[[Settings], Any],
        *,
        batch: int = 1,
        name: str | None = None,
        limit: int | None = None,
        block: str | None = None,
        fixed: Mapping[str, Any] | None = None,
        catch: tuple[type[Exception], ...] = (),
        max_failures: int = MAX_FAILURES,
        patience: float = math.inf,
        journal: str | os.PathLike[str] | None = None,
    ) -> Summary:
        """Call `measure(settings)` for each measurement until the session ends, or `limit` have been tried.

        `measure` returns the response, or several in a dict. For a named control it gets `{"control": name}`.

        A measurement fails if `measure` returns NaN, or raises `MeasurementFailed` or one of `catch`. Any other
        exception ends the run and leaves that measurement pending; the next run of the same `name` begins with it.
        Each value is put in a journal on disk, in the folder `journal`, until the server has it.
        """
        with Journal(self.id, name, journal) as kept:
            session = self.with_patience(patience)
            loop = Loop(session, kept, batch=batch, limit=limit, max_failures=max_failures, block=block, fixed=fixed)
            return loop.run(lambda measurement: call(measure, measurement, catch))

    def estimate(
        self, *, top: int | None = None, terms: str | Iterable[str] | None = None, response: str | None = None
    ) -> Estimate:
        """With other `terms` than the session's, if they are given. The effects are of `response`, or of the first."""
        query = {"top": top, "terms": terms, "response": response}
        return Estimate(self._send("GET", "/estimate", None, query, slow=True).json())

    def predict(self, settings: Any, *, response: str | None = None) -> list[Forecast]:
        """The mean response at each row of `settings`, and what one new measurement there may give."""
        body = given({"settings": self._rows(settings), "response": response})
        return list(map(Forecast, self._send("POST", "/predictions", body, slow=True).json()["predictions"]))

    def estimate_text(self, *, all: bool = False, **options: Any) -> str:
        """`estimate`, with its options, as the commands print it: with `all` effects, or the leading ones."""
        return self._send("GET", "/estimate", None, options | {"format": "text", "all": all}, slow=True).text

    def predict_text(self, settings: Any) -> str:
        """`predict` as the commands print it."""
        return self._send(
            "POST", "/predictions", {"settings": self._rows(settings)}, {"format": "text"}, slow=True
        ).text

    def study(self, version: int | None = None) -> dict[str, Any]:
        """The factors, candidates and options, now or in an earlier version, in the form that `update` takes."""
        return self._send("GET", "/study", None, {"version": version}, slow=True).json()

    def events(self, *, kind: str | None = None, after: int = -1) -> Iterator[Event]:
        """Who changed what, when and why, from the event that follows `after`."""
        return map(Event, self._pages("events", {"kind": kind, "after": after}))

    def design(self) -> Design:
        return Design(self._send("GET", "/design").json())

    def commitments(self) -> list[CommitmentRecord]:
        return list(map(CommitmentRecord, self._send("GET", "/commitments").json()))

    def measurements(
        self, *, status: str | None = None, client: str | None = None, after: int = -1
    ) -> Iterator[Measurement]:
        """In order of sequence, from the one that follows `after`."""
        return map(Measurement, self._pages("measurements", {"status": status, "client": client, "after": after}))

    def measurement(self, measurement: MeasurementRef) -> MeasurementHistory:
        return MeasurementHistory(self._send("GET", _route(measurement)).json())

    def candidates(self) -> list[Settings]:
        """In the order of their numbers, and of the design's weights."""
        found: list[Settings] = []
        while True:
            page = self._send("GET", "/candidates", None, {"offset": len(found), "limit": 10_000}).json()
            found += page["candidates"]
            if len(found) >= page["total"]:
                return found

    def export(self, table: Literal["measurements", "effects", "design"], *, format: Format = "csv") -> bytes:
        return self._send("GET", f"/exports/{identifier(table, 'table')}", None, {"format": format}, slow=True).content

    def report(self) -> bytes:
        """The dashboard's report, as one HTML file that needs no server."""
        return self._connection.send("GET", f"/sessions/{self.id}/report", None, {"save": True}, slow=True).content

    def archive(self) -> bytes:
        """The whole session as one file, for `Client.import_session`."""
        return self._send("GET", "/archive", slow=True).content

    def correct(
        self, measurement: MeasurementRef, value: Value, *, reason: str, response: str | None = None
    ) -> MeasurementHistory:
        body = given({"value": value, "reason": reason, "response": response})
        return MeasurementHistory(self._send("PUT", f"{_route(measurement)}/response", body).json())

    def correct_settings(self, measurement: MeasurementRef, settings: Settings, *, reason: str) -> MeasurementHistory:
        """Record what was really run. Factors that are left out keep their levels."""
        body = {"settings": row(settings), "reason": reason}
        return MeasurementHistory(self._send("PUT", f"{_route(measurement)}/settings", body).json())

    def void(self, measurement: MeasurementRef, *, reason: str, response: str | None = None) -> MeasurementHistory:
        body = given({"reason": reason, "response": response})
        return MeasurementHistory(self._send("POST", f"{_route(measurement)}/void", body).json())

    def undo(self, upload: str, *, reason: str | None = None) -> int:
        """Void what one upload stored, named by its receipt's `upload`. Returns how many measurements that is."""
        route = f"/uploads/{identifier(upload, 'receipt')}/undo"
        return self._send("POST", route, given({"reason": reason}), slow=True).json()["voided"]

    def observe(self, settings: Any, values: Iterable[Any], *, block: str | None = None) -> Observed:
        """Add responses that the service did not ask for. `settings` holds rows, or the numbers of candidates.

        With several responses, `values` is a frame, or holds a mapping for each row.
        """
        places, results = self._rows(settings), rows(values) if is_frame(values) else list(values)
        if len(places) != len(results):
            raise InputError(f"There are {len(results):,} values for {len(places):,} rows of settings.")
        entries = [
            {"settings" if isinstance(place, Iterable) else "candidate": place, **answer(result, f"row {index}")}
            for index, (place, result) in enumerate(zip(places, results, strict=True))
        ]
        body = given({"observations": entries, "block": block})
        return Observed(self._send("POST", "/observations", body, repeat=Repeat.KEYED, slow=True).json())

    def observe_file(
        self, file: File, *, response: str | Iterable[str] | Mapping[str, str] | None = None, **options: Any
    ) -> Observed:
        """`response` is as in `upload`. The options are `ignore`, `sheet`, `fixed`, and `block` or `blocks`."""
        # With no key, the server knows the file by its rows, so sending it again next week adds nothing either.
        query = options | {"response": sources(response)}
        return Observed(self._send("POST", "/observations", files.table(file), query, slow=True).json())

    def queue(self, settings: Any, *, replicates: int = 1, reason: str | None = None) -> list[QueueEntry]:
        """Hand these rows of settings out next, as for a confirmation. Returns all that was ever queued."""
        body = given({"settings": self._rows(settings), "replicates": replicates, "reason": reason})
        return list(map(QueueEntry, self._send("POST", "/queue", body, repeat=Repeat.KEYED, slow=True).json()["queue"]))

    def queued(self) -> list[QueueEntry]:
        """What was queued, with its results beside the prediction of that time."""
        return list(map(QueueEntry, self._send("GET", "/queue").json()["queue"]))

    def clear_queue(self) -> None:
        """Drop what has not been handed out yet."""
        self._send("DELETE", "/queue")

    def withdraw(
        self,
        candidates: Iterable[int] | None = None,
        *,
        where: Mapping[str, Any] | None = None,
        reason: str | None = None,
    ) -> int | None:
        """Stop offering the candidates with these numbers, or with the levels `where`.

        Returns how many they are, or None in a space too large to list.
        """
        body = given({"candidates": candidates, "where": row(where), "reason": reason})
        return self._send("POST", "/withdraw", body).json()["candidates"]

    def restore(self, candidates: Iterable[int] | None = None, *, where: Mapping[str, Any] | None = None) -> int | None:
        return self._send("POST", "/restore", {"candidates": candidates, "where": row(where)}).json()["candidates"]

    def withdrawn(self) -> list[Withdrawn]:
        return list(map(Withdrawn, self._send("GET", "/withdrawn").json()))

    def update(self, **changes: Any) -> Status:
        """Change `name`, `budget`, `lease_seconds`, or the study: `factors`, `terms`, `responses` and so on.

        Each is the whole new value. Give a `reason` for the record, and in `earlier` a new factor's level in past runs.
        """
        return Status(self._send("PATCH", "", changes, slow=True).json())

    def pause(self) -> Status:
        return Status(self._send("POST", "/pause").json())

    def resume(self) -> Status:
        return Status(self._send("POST", "/resume").json())

    def finish(self) -> Status:
        return Status(self._send("POST", "/finish").json())

    def commit(self) -> Status:
        return Status(self._send("POST", "/commit", slow=True).json())

    def explore(self, responses: int | None = None) -> Status:
        """Go back to exploring, for at least this many more responses."""
        return Status(self._send("POST", "/explore", {"responses": responses}, repeat=Repeat.KEYED).json())

    def delete(self) -> None:
        self._send("DELETE", "", repeat=Repeat.GONE, slow=True)

    def _rows(self, settings: Any) -> list[Any]:
        if isinstance(settings, Mapping):
            return [settings]
        if is_frame(settings) and self.status().space.kind == "actions":
            settings = settings.to_numpy()
        return rows(settings)

    def _pages(self, name: str, query: dict[str, Any]) -> Iterator[dict[str, Any]]:
        while query["after"] is not None:
            page = self._send("GET", f"/{name}", None, query).json()
            yield from page[name]
            query["after"] = page["next_after"]


def _route(measurement: MeasurementRef) -> str:
    return f"/measurements/{identifier(id_of(measurement), 'measurement')}"
