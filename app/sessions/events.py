"""Who changed what, when and why. An event is written in the transaction of its change."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from app import json
from app.sessions.ids import upload_id
from app.sessions.service import Change, Service
from app.sessions.views import moment
from app.storage import records, sessions
from app.storage.rows import EventKind, EventRow

_c = records.events.c
_RECENT = 1_000


@dataclass(frozen=True)
class Event:
    number: int
    """Its place in the session's record, from 0."""
    at: datetime
    author: str | None
    """The name of the token that was used; null for the service's own decisions."""
    kind: EventKind
    """`responses` and `observations` are uploads, which can be undone."""
    summary: str
    """What was done, in a sentence."""
    reason: str | None
    details: dict[str, Any]
    """The measurements concerned, and the old and new values."""
    upload: str | None
    """The id by which to undo it."""
    undone: bool
    """Whether this upload has been undone."""


@dataclass(frozen=True)
class EventPage:
    events: list[Event]
    """Oldest first, unless the newest were asked for."""
    next_after: int | None
    """Pass it as `after` for the next page; null on the last."""


def log(
    change: Change,
    kind: EventKind,
    summary: str,
    reason: str | None = None,
    details: dict[str, Any] | None = None,
    *,
    digest: str | None = None,
    by_service: bool = False,
) -> EventRow:
    state, author = change.state, None if by_service else change.author
    event = EventRow(state.next_event, change.now, author, kind, summary, reason, details or {}, digest)
    records.events.add(change.connection, state.id, [event])
    state.next_event += 1
    return event


def uploads_of(change: Change, digest: str) -> list[EventRow]:
    """The uploads of this content that have not been undone."""
    query = records.events.everything.where(_c.digest.is_not(None), _c.digest == digest, ~_c.undone)
    return records.events.read(change.connection, query, session=change.state.id)


def recent_upload(change: Change, details: dict[str, Any]) -> str | None:
    """The id of one of the latest uploads that stored just this, and has not been undone."""
    where = _c.number >= change.state.next_event - _RECENT, _c.details_json == json.dumps(details), ~_c.undone
    found = records.events.of(change.connection, change.state.id, *where, limit=1, newest=True)
    return upload_id(found[0]) if found else None


def list_events(
    service: Service,
    session_id: str,
    after: int = -1,
    limit: int = 1_000,
    kind: Sequence[EventKind] = (),
    newest: bool = False,
) -> EventPage:
    """With `newest`, the pages run backwards in time."""
    where: list[records.Condition] = [_c.kind.in_(kind)] if kind else []
    if after >= 0:
        where.append(_c.number < after if newest else _c.number > after)
    with service.database.read() as connection:
        state = sessions.get(connection, session_id)
        rows = records.events.of(connection, state.id, *where, limit=limit + 1, newest=newest)
    found = [
        Event(
            *(row.number, moment(row.at), row.author, row.kind, row.summary, row.reason, row.details),
            upload=upload_id(row),
            undone=row.undone,
        )
        for row in rows[:limit]
    ]
    return EventPage(found, found[-1].number if len(rows) > limit else None)
