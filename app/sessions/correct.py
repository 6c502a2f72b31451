"""Correct or void a value, record other settings, or undo an upload. What was there before stays in the history."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection

from app.errors import ConflictError
from app.inputs.changes import NewSettings, NewValue, Undoing, Voiding
from app.sessions import best, events, history, ids, ledger
from app.sessions.places import locate, settings_of
from app.sessions.service import Change, Service
from app.sessions.stored_study import SessionStudy
from app.sessions.views import Measurement, moment, view_measurements
from app.storage import measurements, records
from app.storage.rows import CorrectionRow, MeasurementRow, Status, Value
from app.storage.state import NO_CANDIDATES
from core.messages import counted, quote
from core.space.spec import Settings


@dataclass(frozen=True)
class Correction:
    at: datetime
    author: str | None
    """The name of the token that was used; null before that was recorded."""
    reason: str
    response: str | None
    """Whose value changed; null where the settings did."""
    old_status: Status
    old_value: Value | None
    old_failed: str | None
    """Why it had been reported as failed."""
    old_settings: Settings | None
    """Null unless the settings changed."""
    new_status: Status
    new_value: Value | None
    new_settings: Settings | None
    """Null unless the settings changed."""


@dataclass
class MeasurementHistory(Measurement):
    corrections: list[Correction]
    """Oldest first."""


@dataclass(frozen=True)
class Undone:
    voided: int
    """How many measurements this request changed."""


def get_measurement(service: Service, session_id: str, measurement: str) -> MeasurementHistory:
    with service.reading(session_id) as (connection, state, study):
        return _view(connection, state.id, study, ids.find_one(connection, state.id, measurement))


def correct(service: Service, session_id: str, measurement: str, request: NewValue) -> MeasurementHistory:
    """Also brings back a voided value, and gives one to a measurement that was reported as failed."""
    with history.changing(service, session_id) as (change, study):
        row = ids.find_one(change.connection, session_id, measurement)
        if row.status == "pending":
            raise ConflictError(f"Measurement {measurement} is pending, so it has no response to change.")
        name = study.response(request.response, "response").name
        value = ledger.read_values(study, {name: request.value}, "value")[name]
        if row.counting().get(name) != value:
            entry = ledger.amendment(change, row, name, request.reason)
            row.values = (row.values or {}) | {name: value}
            row.voided = {other: why for other, why in (row.voided or {}).items() if other != name} or None
            ledger.revalue(change, row)
            _store(change, study, [row], [entry])
            summary = f"Corrected {name} of {measurement} from {quote(entry.old_value)} to {quote(value)}."
            details = {"measurement": measurement, "response": name, "old": entry.old_value, "new": value}
            events.log(change, "corrected", summary, request.reason, details)
        return _view(change.connection, session_id, study, row)


def void(service: Service, session_id: str, measurement: str, request: Voiding) -> MeasurementHistory:
    """With no `response`, all of the measurement's values, those that are still to come included."""
    with history.changing(service, session_id) as (change, study):
        row = ids.find_one(change.connection, session_id, measurement)
        names = (
            list(study.measured) if request.response is None else [study.response(request.response, "response").name]
        )
        if row.status not in ("completed", "voided"):
            raise ConflictError(f"Measurement {measurement} is {row.status}, so it has no response to change.")
        if all((row.values or {}).get(name) is None for name in names):
            raise ConflictError(f"Measurement {measurement} has no value of {names[0]} to void.")
        if any((row.voided or {}).get(name) != "voided" for name in names):
            _store(change, study, [row], _strike(change, row, names, "voided", request.reason))
            summary = f"Voided {measurement if request.response is None else f'{names[0]} of {measurement}'}."
            events.log(change, "voided", summary, request.reason, {"measurement": measurement, "responses": names})
        return _view(change.connection, session_id, study, row)


def correct_settings(service: Service, session_id: str, measurement: str, request: NewSettings) -> MeasurementHistory:
    """Factors that the request leaves out were run as asked."""
    with history.changing(service, session_id) as (change, study):
        row, space = ids.find_one(change.connection, session_id, measurement), study.space
        if row.control is not None:
            raise ConflictError(
                f"Measurement {measurement} is the control {quote(row.control)}, which has no settings."
            )
        old, new = settings_of(space, [row])[0], request.settings
        dropped = {}
        if isinstance(old, dict) and isinstance(new, dict):
            dropped = {name: level for name, level in old.items() if name not in space.columns}
            # A label belongs to the candidate that was asked for.
            new = {name: level for name, level in old.items() if name not in (*space.labels, *dropped)} | new
        place = locate(space, [new], "settings")[0]
        if dropped and isinstance(run := settings_of(space, [place])[0], dict):
            place = place._replace(settings=run | dropped)
        unchanged = new.items() <= old.items() if isinstance(old, dict) and isinstance(new, dict) else new == old
        if not unchanged:
            entry = ledger.amendment(change, row, None, request.reason)
            entry.old_settings, entry.new_settings = old, settings_of(space, [place])[0]
            asked = row.asked or old
            row.candidate, row.settings, row.asked = *place, None if asked == entry.new_settings else asked
            records.measurements.save(change.connection, session_id, [row], measurements.PLACE)
            change.state.rewritten(row)
            change.state.reopen(NO_CANDIDATES)
            _store(change, study, [row], [entry])
            details = {"measurement": measurement, "old": old, "new": entry.new_settings}
            events.log(
                change, "settings", f"Recorded that {measurement} ran at other settings.", request.reason, details
            )
        return _view(change.connection, session_id, study, row)


def undo(service: Service, session_id: str, upload: str, request: Undoing) -> Undone:
    """Voids the upload's values and withdraws its failures, so that those measurements take the right ones."""
    with history.changing(service, session_id) as (change, study):
        connection = change.connection
        event = ids.find_upload(connection, session_id, upload)
        if event.undone:
            return Undone(0)
        stored: dict[str, list[str]] = {name: list(study.measured) for name in event.details.get("measurements", ())}
        for response, measured in event.details.get("values", {}).items():
            for name in measured:
                stored.setdefault(name, []).append(response)
        failed = event.details.get("failed", [])
        found = ids.find(connection, session_id, [*stored, *failed])
        rows, entries = [found[name] for name in stored], []
        for row, responses in zip(rows, stored.values(), strict=True):
            entries += _strike(
                change, row, [name for name in responses if name in row.counting()], "undone", request.reason
            )
        for row in (found[name] for name in failed if found[name].status == "failed"):
            entries.append(ledger.amendment(change, row, None, request.reason))
            ledger.move(change, row, "abandoned", "its failure was undone")
            rows.append(row)
        _store(change, study, rows, entries)
        event.undone = True
        records.events.save(connection, session_id, [event], ("undone",))
        count = len({entry.sequence for entry in entries})
        summary = f"Undid upload {upload}, which voided {counted(count, 'measurement')}."
        events.log(change, "undone", summary, request.reason, {"upload": upload, "count": count})
        return Undone(count)


def _strike(
    change: Change, row: MeasurementRow, names: Sequence[str], why: Literal["voided", "undone"], reason: str
) -> list[CorrectionRow]:
    if not names:
        return []
    entries = [ledger.amendment(change, row, name, reason) for name in names if name in row.counting()]
    row.voided = (row.voided or {}) | dict.fromkeys(names, why)
    ledger.revalue(change, row)
    return entries


def _store(change: Change, study: SessionStudy, rows: list[MeasurementRow], entries: list[CorrectionRow]) -> None:
    ledger.store(change, rows, entries)
    values = [entry.old_value for entry in entries] + [(row.values or {}).get(study.lead.name) for row in rows]
    if change.state.best_value is not None and change.state.best_value in values:
        best.find_again(change, study)
    else:
        best.consider(change, study, rows)


def _view(connection: Connection, session_id: str, study: SessionStudy, row: MeasurementRow) -> MeasurementHistory:
    corrections = [
        Correction(
            *(moment(entry.at), entry.author, entry.reason, entry.response),
            *(entry.old_status, entry.old_value, entry.old_failure, entry.old_settings),
            *(entry.new_status, entry.new_value, entry.new_settings),
        )
        for entry in records.corrections.among(connection, session_id, [row.sequence])
    ]
    return MeasurementHistory(**vars(view_measurements(study, [row])[0]), corrections=corrections)
