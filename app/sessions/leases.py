"""Who holds a pending measurement and until when, and handing one back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

from app.errors import ConflictError
from app.files.plates import Layout
from app.inputs.changes import Release
from app.sessions import events, history, ids, ledger, withdrawals
from app.sessions.places import points_of
from app.sessions.service import Change, Service
from app.sessions.stored_study import SessionStudy
from app.storage import measurements, records
from app.storage.rows import MeasurementRow
from core.errors import InputError
from core.messages import counted
from core.space.spec import Level

# A measurement that brings down every instrument which takes it must not hold its place for ever.
_MOST_OFFERS = 5
# Expired measurements that one request looks through, at least, for some that have its fixed levels.
_LOOKED_AT = 100


@dataclass(frozen=True)
class Order:
    count: int | None
    """None for as many as fill one plate."""
    client: str | None = None
    resume: bool = False
    sheet: bool = False
    """For a run sheet. A person may hold that over a holiday, so its leases do not run out."""
    layout: Layout | None = None
    block: str | None = None
    fixed: Mapping[str, Level] = field(default_factory=dict)


@dataclass(frozen=True)
class Released:
    released: int
    """How many were handed back by this request."""


def held(change: Change, order: Order) -> list[MeasurementRow]:
    """What a client that resumes gets back first. Its controls come on top of the count."""
    # Controls are not counted as pending, and come only with blocks.
    if not order.resume or not (change.state.pending or change.state.next_block):
        return []
    own = measurements.pending(change.connection, change.state.id, order.client)
    beyond = {row.sequence for row in [row for row in own if row.origin != "control"][order.count or 0 :]}
    return [row for row in own if row.sequence not in beyond]


def expired(change: Change, study: SessionStudy, count: int, own: Sequence[MeasurementRow]) -> list[MeasurementRow]:
    """Measurements whose leases have run out, to offer again. Those that are not worth it are abandoned."""
    connection, state = change.connection, change.state
    kept = {row.sequence for row in own}
    while state.pending:
        found = measurements.expired(connection, state.id, change.now, max(count, _LOOKED_AT) + len(own))
        if not (rows := [row for row in found if row.sequence not in kept]):
            break
        # A control says nothing of another block than its own.
        again = [row for row in rows if row.offers < _MOST_OFFERS and row.origin != "control"]
        offer = history.offer_of(connection, state, study)
        again = list(compress(again, study.space.permits(points_of(study.space, again), offer)))
        wanted = {row.sequence for row in again}
        hopeless = [row for row in rows if row.sequence not in wanted]
        for row in hopeless:
            row.offers += 1
            ledger.move(change, row, "abandoned", "no response came before the lease ran out")
        ledger.store(change, hopeless)
        records.measurements.save(connection, state.id, hopeless, ("offers",))
        withdrawals.note_outcomes(change, study, hopeless)
        # Abandoning a control frees no place, so look behind it.
        if all(row.origin != "control" for row in hopeless):
            return again
    return []


def grant(change: Change, rows: Sequence[MeasurementRow], order: Order) -> None:
    """Changes the rows, for the caller to store."""
    expires_at = None if order.sheet else change.now + change.state.lease_seconds
    for row in rows:
        row.client = order.client
        if row.expires_at is not None:
            row.expires_at = expires_at


def release(service: Service, session_id: str, request: Release) -> Released:
    """Their places in the budget come back, and it counts against no candidate. Of a plate, those still pending."""
    with service.changing(session_id) as change:
        connection, state = change.connection, change.state
        rows = [row for row in _chosen(change, request) if row.status == "pending"]
        if rows:
            for row in rows:
                ledger.move(change, row, "released")
            ledger.store(change, rows)
            returned = Counter(row.entry for row in rows if row.entry is not None)
            entries = records.queue.among(connection, state.id, returned)
            for entry in entries:
                entry.waiting += returned[entry.number]
            records.queue.save(connection, state.id, entries, ("waiting",))
            state.queued += returned.total()
            state.steered()
            summary = f"Handed back {counted(len(rows), 'measurement')} unmeasured."
            details = {"measurements": list(map(ids.id_of, rows)), "plate": request.plate}
            events.log(change, "released", summary, request.reason, details)
        return Released(len(rows))


def _chosen(change: Change, request: Release) -> list[MeasurementRow]:
    connection, session_id = change.connection, change.state.id
    if request.plate is not None:
        if records.plates.get(connection, session_id, request.plate) is None:
            raise InputError(f"plate: this session has no plate {request.plate}.", "plate")
        return measurements.on_plates(connection, session_id, [request.plate])
    names = request.measurements or []
    found = ids.find(connection, session_id, names)
    for index, name in enumerate(names):
        if name not in found:
            place = f"measurements[{index}]"
            raise InputError(f"{place}: this session has no measurement {name!r:.100}.", place)
        if found[name].status not in ("pending", "released", "abandoned"):
            raise ConflictError(f"Measurement {name} is {found[name].status}, so it cannot be handed back.")
    return [found[name] for name in dict.fromkeys(names)]
