"""Add observations that the service did not ask for. They use none of the budget."""

from dataclasses import dataclass, field
from hashlib import sha256

from app import json
from app.errors import ConflictError
from app.inputs.changes import NewObservations
from app.sessions import best, blocks, events, ids, ledger, retries
from app.sessions.places import Place, check_candidate, locate
from app.sessions.retries import RequestKey
from app.sessions.service import Change, Service
from app.sessions.stored_study import SessionStudy
from app.storage import records
from app.storage.rows import BlockRow, EventRow, MeasurementRow
from app.storage.state import Phase
from core import limits
from core.errors import InputError, LimitError
from core.messages import counted
from core.points import Points


@dataclass(frozen=True)
class Observed:
    phase: Phase
    accepted: int
    duplicates: int
    """Observations that an earlier copy of this request stored."""
    measurements: list[str]
    """Their ids, in order, for corrections."""
    upload: str | None
    """The id by which to undo them all."""
    notes: list[str] = field(default_factory=list)
    """Remarks on how a file was read."""


def add_observations(
    service: Service, session_id: str, request: NewObservations, key: RequestKey | None = None, *, once: bool = False
) -> Observed:
    """With `once`, as for a file, the same observations count once whatever the key, unless they were undone."""
    checked = service.study(session_id)
    rows = _rows(checked, request)
    digest = _digest(checked, request, rows) if once else None
    with service.changing_study(session_id) as (change, study):
        state = change.state
        if study.spec != checked.spec or study.responses != checked.responses:
            rows = _rows(study, request)
        number = retries.recall(change, key)
        earlier = events.uploads_of(change, digest) if digest else []
        event = records.events.get(change.connection, state.id, number) if number is not None else None
        accepted = 0
        if (event := event or next(iter(earlier), None)) is None:
            event, accepted = _store(change, study, rows, digest), len(rows)
            retries.remember(change, key, event.number)
    return Observed(state.phase, accepted, len(rows) - accepted, event.details["measurements"], ids.upload_id(event))


def _rows(study: SessionStudy, request: NewObservations) -> list[MeasurementRow]:
    space, given = study.space, []
    for index, observation in enumerate(request.observations):
        if observation.candidate is None:
            given.append(observation.settings or [])
        else:
            # Located like the others, so that a message about a row counts the request's rows.
            check_candidate(space, observation.candidate, f"observations[{index}].candidate")
            given += space.settings(Points.listed([observation.candidate]))
    rows = []
    for index, (found, observation) in enumerate(
        zip(locate(space, given, "settings"), request.observations, strict=True)
    ):
        where = f"observations[{index}]"
        place = found if observation.candidate is None else Place(observation.candidate, None)
        row = MeasurementRow(index, *place, "imported", 0, "completed", False, block=observation.block or request.block)
        row.values = ledger.read_values(study, observation.given(), where)
        if not row.counting():
            raise InputError(f"{where} has no value.", where)
        rows.append(row)
    return rows


def _digest(study: SessionStudy, request: NewObservations, rows: list[MeasurementRow]) -> str:
    """Whatever the order of the rows. The same data under another block's name are still the same data."""
    content = (
        json.dumps([observation.settings, *(row.counting().get(name) for name in study.measured)])
        for observation, row in zip(request.observations, rows, strict=True)
    )
    return sha256("".join(sorted(content)).encode()).hexdigest()


def _store(change: Change, study: SessionStudy, rows: list[MeasurementRow], digest: str | None) -> EventRow:
    connection, state = change.connection, change.state
    if state.stage == "failed":
        raise ConflictError("The session has failed, so it takes no observations.")
    if state.imported + len(rows) > limits.BUDGET:
        raise LimitError(f"A session holds at most {limits.BUDGET:,} observations.", "observations")
    names = dict.fromkeys(row.block for row in rows if row.block is not None)
    known = {block.name for block in records.blocks.among(connection, state.id, names)}
    new = [name for name in names if name not in known]
    blocks.store(change, [BlockRow(name, number, None) for number, name in enumerate(new, state.next_block)])
    for sequence, row in enumerate(rows, state.next_sequence):
        row.sequence, row.issued_at, row.answered_at, row.author = sequence, change.now, change.now, change.author
        ledger.tally(state, row)
    records.measurements.add(connection, state.id, rows)
    state.next_sequence += len(rows)
    state.informed()
    best.consider(change, study, rows)
    details = {"count": len(rows), "measurements": list(map(ids.id_of, rows))}
    summary = f"Added {counted(len(rows), 'observation')}."
    return events.log(change, "observations", summary, None, details, digest=digest)
