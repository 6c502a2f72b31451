"""Settings that a user wants measured next, as for a confirmation, and how they came out against their predictions."""

from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import Connection

from app.errors import ConflictError
from app.inputs.changes import NewQueueEntries
from app.sessions import blocks, events, history, retries
from app.sessions.blocks import Lot
from app.sessions.ids import id_of
from app.sessions.places import Place, locate, points_of, settings_of
from app.sessions.retries import RequestKey
from app.sessions.service import Change, Service
from app.sessions.stored_study import SessionStudy
from app.sessions.views import moment
from app.storage import measurements, records
from app.storage.rows import MeasurementRow, QueueRow, Value
from app.storage.state import NO_CANDIDATES, SETTLED, SessionState
from core.errors import InputError
from core.messages import check_limit, counted
from core.response import Response
from core.space.spec import Settings

MOST_ENTRIES = 10_000
_WAITING = records.queue.c.waiting > 0


@dataclass(frozen=True)
class QueueEntry:
    number: int
    """Its place in the queue, from 0."""
    candidate: int | None
    settings: Settings
    replicates: int
    """How often it is to be measured."""
    waiting: int
    """How many of those are still to be handed out."""
    at: datetime
    author: str | None
    """Who queued it."""
    prediction: dict[str, Any] | None
    """As `POST …/predictions` gave it when it was queued; null if there was no response yet."""
    measurements: list[str]
    """The ids of those that were handed out."""
    values: list[Value]
    """What came back for the first response."""
    observed: float | None
    """The mean of those values; on a log scale, the geometric mean."""
    agrees: bool | None
    """Whether that lies within the prediction's interval for a mean of so many. Null where it cannot be told."""


@dataclass(frozen=True)
class Queue:
    queue: list[QueueEntry]
    """Oldest first, those that are done included."""


def enqueue(service: Service, session_id: str, request: NewQueueEntries, key: RequestKey | None) -> Queue:
    with service.reading(session_id) as (connection, state, study):
        snapshot = history.load(service, connection, state, study)
    points = study.space.locate(request.settings)
    predictions: list[dict[str, Any] | None] = [None] * len(points)
    if len(snapshot.analysis.dataset(study.lead.name)):
        predictions = [asdict(each) for each in snapshot.analysis.predict(points, study.lead.name)]
    with service.changing_study(session_id) as (change, study):
        connection, state = change.connection, change.state
        if retries.recall(change, key) is None:
            places = locate(study.space, request.settings, "settings")
            _make_room(change, study, places, request.replicates)
            first = records.queue.count(connection, state.id)
            check_limit(
                first + len(places), min(MOST_ENTRIES, study.most_in_reply), "settings in the queue", "settings"
            )
            entries = [
                QueueRow(number, *place, request.replicates, request.replicates, change.now, change.author, prediction)
                for number, (place, prediction) in enumerate(zip(places, predictions, strict=True), first)
            ]
            records.queue.add(connection, state.id, entries)
            summary = f"Queued {counted(len(places) * request.replicates, 'measurement')}."
            details = {"settings": request.settings, "replicates": request.replicates}
            events.log(change, "queued", summary, request.reason, details)
            retries.remember(change, key, first)
        return _view(connection, state, study)


def _make_room(change: Change, study: SessionStudy, places: list[Place], replicates: int) -> None:
    state, count = change.state, len(places) * replicates
    for row in np.flatnonzero(~_permitted(change, study, places))[:1].tolist():
        raise InputError(f"settings[{row}] is withdrawn, or lies outside what the study allows.", f"settings[{row}]")
    state.reopen(SETTLED, NO_CANDIDATES)
    if count > (free := max(0, state.remaining - state.queued)):
        raise ConflictError(
            f"The queue uses the budget, which has room for {free:,} more and not {count:,}. "
            f"Raise the budget to {state.budget + count - free:,}."
        )
    if state.phase in ("finished", "failed"):
        raise ConflictError(f"The session has {state.phase}, so it hands out nothing. Raising the budget reopens it.")
    state.queued += count
    state.steered()


def _permitted(change: Change, study: SessionStudy, places: list[Place] | list[QueueRow]) -> Any:
    """A user may ask for other levels than the session's fixed ones."""
    offer = replace(history.offer_of(change.connection, change.state, study), fixed={})
    return study.space.permits(points_of(study.space, places), offer)


def take(change: Change, study: SessionStudy, lots: list[Lot]) -> list[MeasurementRow]:
    """Puts what waits into the lots that admit it, one replicate of each setting after another."""
    state = change.state
    if not state.queued:
        return []
    entries = records.queue.of(change.connection, state.id, _WAITING)
    permitted = _permitted(change, study, entries)
    _cancel(change, [entry for entry, kept in zip(entries, permitted, strict=True) if not kept])
    waiting = list(zip(entries, settings_of(study.space, entries), strict=True))
    taken: list[MeasurementRow] = []
    for lot in lots:
        fitting = waiting
        while fitting := [each for each in fitting if _take_one(change, study, lot, *each, taken)]:
            pass
    records.queue.save(change.connection, state.id, entries, ("waiting",))
    state.queued -= len(taken)
    return taken


def _take_one(
    change: Change, study: SessionStudy, lot: Lot, entry: QueueRow, settings: Settings, taken: list[MeasurementRow]
) -> bool:
    if not entry.waiting or len(taken) >= change.state.remaining or not lot.admits(study, settings):
        return False
    row = blocks.new_row(change, Place(entry.candidate, entry.settings), "queued")
    row.entry = entry.number
    entry.waiting -= 1
    lot.rows.append(row)
    taken.append(row)
    return True


def _cancel(change: Change, entries: list[QueueRow]) -> None:
    for entry in entries:
        change.state.queued -= entry.waiting
        entry.replicates, entry.waiting = entry.replicates - entry.waiting, 0
    records.queue.save(change.connection, change.state.id, entries, ("replicates", "waiting"))


def empty(service: Service, session_id: str) -> Queue:
    """Measurements that were handed out already stay."""
    with service.changing_study(session_id) as (change, study):
        if change.state.queued:
            events.log(change, "queued", f"Took {counted(change.state.queued, 'measurement')} off the queue.")
            _cancel(change, records.queue.of(change.connection, session_id, _WAITING))
            change.state.steered()
        return _view(change.connection, change.state, study)


def list_queue(service: Service, session_id: str) -> Queue:
    with service.reading(session_id) as (connection, state, study):
        return _view(connection, state, study)


def _view(connection: Connection, state: SessionState, study: SessionStudy) -> Queue:
    entries, issued, lead = records.queue.of(connection, state.id), defaultdict(list), study.lead
    for row in measurements.from_queue(connection, state.id):
        issued[row.entry].append(row)
    found = []
    for entry, settings in zip(entries, settings_of(study.space, entries), strict=True):
        rows = issued[entry.number]
        # A run at other settings confirms nothing about these.
        counting = (row.counting().get(lead.name) for row in rows if row.asked is None)
        values = [value for value in counting if value is not None]
        found.append(
            QueueEntry(
                *(entry.number, entry.candidate, settings, entry.replicates, entry.waiting, moment(entry.at)),
                *(entry.author, entry.prediction, list(map(id_of, rows)), values),
                *_compare(lead, values, entry.prediction),
            )
        )
    return Queue(found)


def _compare(
    response: Response, values: list[Value], prediction: dict[str, Any] | None
) -> tuple[float | None, bool | None]:
    """The mean, and whether it agrees. Of the interval for one response, only the noise's part shrinks."""
    if not values or any(isinstance(value, str) for value in values):
        return None, None
    with np.errstate(all="ignore"):
        mean = (response.transform(np.array(values, dtype=float)) / len(values)).sum()
        observed = float(np.exp(mean) if response.scale == "log" else mean)
        if prediction is None or response.kind == "pass_fail":
            return observed, None
        side = "upper" if observed > prediction["predicted"] else "lower"
        ends = np.array([prediction[name] for name in ("predicted", side, f"single_{side}")], dtype=float)
        centre, of_mean, of_one = response.transform(ends)
        margin = np.sqrt((of_mean - centre) ** 2 * (1 - 1 / len(values)) + (of_one - centre) ** 2 / len(values))
    if ends[2] in response.extent:
        # The interval was cut at the response's bound, so it holds all that lies on this side.
        return observed, True
    return observed, bool(abs(mean - centre) <= margin) if np.isfinite(margin) else None
