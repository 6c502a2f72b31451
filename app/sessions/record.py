"""Take responses, all of a request's or none, and if it asks for that hand out the next measurements with them."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import countOf
from typing import Any, NamedTuple

from app.errors import ConflictError
from app.inputs.changes import NewResponses
from app.sessions import best, events, ids, issue, ledger, retries, review, withdrawals
from app.sessions.issue import Batch
from app.sessions.leases import Order
from app.sessions.retries import RequestKey
from app.sessions.review import Attempt, Need
from app.sessions.service import Change, Service
from app.sessions.stored_study import SessionStudy
from app.storage import records
from app.storage.rows import CorrectionRow, MeasurementRow, Value
from app.storage.state import Phase
from core.errors import InputError
from core.messages import counted, listing, quote
from core.points import Points

log = logging.getLogger("popart")


class Outcome(NamedTuple):
    measurement: str
    values: Mapping[Any, Value | None]
    """By response; the name None stands for the only one."""
    failed: str | None
    place: str
    """Where it stands in the request, for messages."""


@dataclass(frozen=True)
class Source:
    """A file that does not name its measurements, and so could be sent for the wrong plate."""

    digest: str
    plate: int | None = None


@dataclass(frozen=True)
class Receipt:
    phase: Phase
    accepted: int
    duplicates: int
    """Responses that were stored already, and changed nothing."""
    ignored: int = 0
    """Wells of a plate reader's grid that hold no measurement of this session."""
    failed: int = 0
    """How many of the accepted were failures."""
    upload: str | None = None
    """The id by which to undo what this request, or the one that it repeats, stored."""
    plates: list[int] = field(default_factory=list)
    """The plates that the responses were for."""
    notes: list[str] = field(default_factory=list)
    """Remarks on how a file was read."""
    next: Batch | None = None
    """The next measurements, if the request asked for them."""


def record(service: Service, session_id: str, request: NewResponses) -> Receipt:
    return record_outcomes(service, session_id, _outcomes(request))


def cycle(service: Service, session_id: str, request: NewResponses, order: Order, key: RequestKey | None) -> Receipt:
    """Responds and asks in one transaction."""
    outcomes = _outcomes(request)
    try:
        return review.transact(service, session_id, partial(_cycle, outcomes=outcomes, order=order, key=key))
    except review.PolicyError:
        # The request was sound, and its responses must not be lost to a fault in choosing what follows them.
        with service.changing_study(session_id) as (change, study):
            _record(change, study, outcomes, None)
        raise


def _outcomes(request: NewResponses) -> list[Outcome]:
    return [
        Outcome(answer.measurement, answer.given(), answer.failed, f"responses[{index}]")
        for index, answer in enumerate(request.responses)
    ]


def record_outcomes(
    service: Service, session_id: str, outcomes: Sequence[Outcome], source: Source | None = None
) -> Receipt:
    with service.changing_study(session_id) as (change, study):
        receipt = _record(change, study, outcomes, source)
        due = receipt.accepted and _phase_may_change(change, study)
    if due:
        try:
            return replace(receipt, phase=review.transact(service, session_id, _look_ahead))
        except Exception:
            # The responses are on disk, and the reply must say so. The next request for work reviews again.
            log.exception("The review of session %s after its responses failed.", session_id)
    return receipt


def _cycle(
    change: Change,
    study: SessionStudy,
    attempt: Attempt,
    outcomes: Sequence[Outcome],
    order: Order,
    key: RequestKey | None,
) -> Receipt:
    if first := retries.recall(change, key):
        batch = issue.recalled(change, study, first["next"])
        return Receipt(**first | {"phase": batch.phase, "next": batch})
    receipt = _record(change, study, outcomes, None)
    batch = issue.hand_out(change, study, attempt, order)
    if key and (receipt.accepted or batch.measurements):
        retries.remember(change, key, vars(receipt) | {"next": issue.memory_of(batch)})
    return replace(receipt, phase=batch.phase, next=batch)


def _record(change: Change, study: SessionStudy, outcomes: Sequence[Outcome], source: Source | None) -> Receipt:
    upload, digest = (_same_file(change, source), source.digest) if source else (None, None)
    rows = ids.find(change.connection, change.state.id, [outcome.measurement for outcome in outcomes])
    accepted: list[MeasurementRow] = []
    amendments: list[CorrectionRow] = []
    stored = []
    for outcome in outcomes:
        row = rows.get(outcome.measurement)
        if row is None:
            message = f"{outcome.place}: this session has no measurement {outcome.measurement!r:.100}."
            raise InputError(message, f"{outcome.place}.measurement")
        if news := _news(change, study, row, outcome):
            _apply(change, study, row, news, outcome.failed, amendments)
            accepted.append(row)
            stored.append((outcome.measurement, news, row.failure if row.status == "failed" else None))
    plates = sorted({plate for outcome in outcomes if (plate := rows[outcome.measurement].plate)})
    details = _details(study, stored or [outcome[:3] for outcome in outcomes], plates)
    failed = len(details["failed"]) if accepted else 0
    if accepted:
        ledger.store(change, accepted, amendments)
        best.consider(change, study, accepted)
        withdrawals.note_outcomes(change, study, accepted)
        summary = _summary(accepted, failed, plates)
        upload = ids.upload_id(events.log(change, "responses", summary, None, details, digest=digest))
    elif outcomes:
        # The retry of a request whose reply was lost must still learn how to undo it.
        upload = upload or events.recent_upload(change, details)
    return Receipt(change.state.phase, len(accepted), len(outcomes) - len(accepted), 0, failed, upload, plates)


def _details(
    study: SessionStudy, reported: Sequence[tuple[str, Mapping[Any, Value | None], str | None]], plates: list[int]
) -> dict[str, Any]:
    """What an upload's event keeps of each measurement's values and failure, which is all that undoing it needs."""
    values: dict[str, list[str]] = defaultdict(list)
    for measurement, given, _ in reported:
        for name, value in given.items():
            if value is not None:
                values[name or study.lead.name].append(measurement)
    failed = [measurement for measurement, _, failure in reported if failure is not None]
    return {"count": len(reported), "values": dict(values), "failed": failed, "plates": plates}


def _summary(rows: Sequence[MeasurementRow], failed: int, plates: Sequence[int]) -> str:
    """Enough for a person to pick the upload that is to be undone."""
    numbers = [row.sequence for row in rows]
    which = f"number {numbers[0]}" if len(rows) == 1 else f"numbers {min(numbers)} to {max(numbers)}"
    where = f", on plate{'s' * (len(plates) > 1)} {listing(plates)}" if plates else ""
    outcome = f", of which {failed:,} failed" if failed else ""
    return f"Reported {counted(len(rows), 'measurement')} ({which}{where}){outcome}."


def _same_file(change: Change, source: Source) -> str | None:
    """The upload that stored this file before, which must have been for the same plate."""
    for event in events.uploads_of(change, source.digest):
        if source.plate is not None and source.plate not in event.details["plates"]:
            raise ConflictError(
                f"These are the very readings that were stored for plate {event.details['plates'][0]}, so they are "
                f"not plate {source.plate}'s. If that upload was the mistake, undo it ({ids.upload_id(event)}) first."
            )
        return ids.upload_id(event)
    return None


def _news(change: Change, study: SessionStudy, row: MeasurementRow, outcome: Outcome) -> ledger.Values:
    """The values that the row does not have yet. A failure says of every response that it will not come."""
    failure = outcome.failed is not None
    values = dict.fromkeys(study.measured) if failure else ledger.read_values(study, outcome.values, outcome.place)
    if row.values is None and row.status == "pending":
        return values
    # Where two instruments held the measurement, one's failure does not contradict the other's value.
    shared, stored, voided = row.offers > 1, row.values or {}, row.voided or {}
    closed, any_value = row.status == "failed" and not shared, countOf(values.values(), None) < len(values)
    news = {}
    for name, value in values.items():
        old = stored.get(name)
        if voided.get(name) == "undone" or (old is None and value is not None and not closed):
            news[name] = value
        elif old == value:
            if name not in stored and (row.status not in ledger.UNMEASURED or any_value):
                news[name] = None
        elif shared and value is None:
            if failure:
                return {}
        elif not _was_corrected(change, row, name, value):
            raise _conflict(study, outcome, name, old, value)
    # An abandoned measurement that went to one holder alone is one whose failure was undone.
    takes_failure = row.status == "pending" or (row.status == "abandoned" and not shared)
    return news or (values if failure and takes_failure else {})


def _was_corrected(change: Change, row: MeasurementRow, name: str, value: Value | None) -> bool:
    """A retry, or the second upload of a file, must not undo a correction that was made since."""
    earlier = records.corrections.among(change.connection, change.state.id, [row.sequence])
    return any(
        entry.response in (name, None if entry.old_status == "failed" else name) and entry.old_value == value
        for entry in earlier
    )


def _conflict(study: SessionStudy, outcome: Outcome, name: str, old: Value | None, new: Value | None) -> ConflictError:
    what = "the response" if len(study.measured) == 1 else name
    stored = "was reported as failed" if old is None else f"has {what} {quote(old)}"
    advice = "To change a response, correct it."
    if outcome.failed is not None and len(study.measured) > 1:
        advice = "To say that one value will not come, send null for it."
    return ConflictError(
        f"{outcome.place}: measurement {outcome.measurement} {stored} already, which conflicts with "
        f"{'a failure' if outcome.failed is not None else quote(new)}. Nothing was stored. {advice}"
    )


def _apply(
    change: Change,
    study: SessionStudy,
    row: MeasurementRow,
    news: ledger.Values,
    failure: str | None,
    amendments: list[CorrectionRow],
) -> None:
    if stored := row.values:
        voided = row.voided or {}
        for name in news:
            if voided.get(name) == "undone" or stored.get(name, news[name]) != news[name]:
                reason = "Sent anew after its upload was undone." if name in voided else "It came after all."
                amendments.append(ledger.amendment(change, row, name, reason))
        if "undone" in voided.values():
            row.answered_at, row.author = change.now, change.author
        row.voided = {name: why for name, why in voided.items() if why != "undone" or name not in news} or None
    row.values = values = stored | news if stored else news
    if countOf(values.values(), None) < len(values):
        ledger.revalue(change, row)
    elif values.keys() >= study.measured.keys():
        row.values = row.voided = None
        ledger.move(change, row, "failed", failure or "no value will come")
    elif row.status != "pending":
        ledger.move(change, row, "abandoned", "no value has come")


def _phase_may_change(change: Change, study: SessionStudy) -> bool:
    """True where the next request would commit or finish, which this one's reply can then say already."""
    state = change.state
    if not state.running or state.pending or state.queued:
        return False
    plan = review.stored_plan(change.service, change.connection, state)
    may_commit = state.stage == "exploring" and study.optimises
    may_finish = study.options.stop == "settled" or (plan is not None and plan.schedule.shortfall is not None)
    return (may_commit or may_finish) and not (plan and plan.serves(state, Need(0, plan.block, plan.fixed)))


def _look_ahead(change: Change, study: SessionStudy, attempt: Attempt) -> Phase:
    if change.state.running:
        choices = review.choose(change, study, attempt, [Need(0)], Points.listed())
        review.conclude(change, study, choices[0].plan)
    return change.state.phase
