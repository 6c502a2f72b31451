"""Commit to the best candidate, and go back on it."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from app.errors import ConflictError
from app.inputs.changes import MoreExploration
from app.sessions import events, history, retries
from app.sessions.retries import RequestKey
from app.sessions.service import Change, Service
from app.sessions.views import Commitment, Session, moment, optional_moment, view_session
from app.storage import measurements, records, sessions
from app.storage.rows import CommitmentRow
from app.storage.state import SETTLED, SessionState
from core.estimate import Estimate
from core.messages import counted


@dataclass(frozen=True)
class CommitmentRecord(Commitment):
    reopened_at: datetime | None
    """When the session went back on it; null for the commitment that stands."""
    estimate: dict[str, Any]
    """The estimate at that moment, as `GET …/estimate` gave it."""


def record_commitment(change: Change, estimate: Estimate, reason: str, *, by_user: bool = False) -> None:
    connection, state = change.connection, change.state
    number = records.commitments.count(connection, state.id)
    row = CommitmentRow(number, change.now, estimate.n, state.next_sequence, reason, None, asdict(estimate))
    records.commitments.add(connection, state.id, [row])
    state.stage, state.committed_by_user = "committed", by_user
    summary = f"Committed after {counted(estimate.n, 'response')}."
    events.log(change, "committed", summary, None if by_user else reason, by_service=not by_user)


def reopen(change: Change, summary: str, reason: str | None = None, *, by_service: bool = False) -> None:
    """The commitment, if there is one, stays on record."""
    connection, state = change.connection, change.state
    standing = records.commitments.of(connection, state.id, records.commitments.c.reopened_at.is_(None))
    for row in standing:
        row.reopened_at = change.now
    records.commitments.save(connection, state.id, standing, ("reopened_at",))
    state.stage, state.committed_by_user = "exploring", False
    events.log(change, "reopened", summary, reason, by_service=by_service)


def commit_now(service: Service, session_id: str) -> Session:
    with service.reading(session_id) as (connection, state, study):
        _check_running(state, "commit")
        if not study.optimises:
            raise ConflictError("The objective is estimate, so there is no best candidate to commit to.")
        if not study.has_one_best:
            raise ConflictError("There are several goals, so there is no one best. Give each a weight to commit.")
        if not state.responses:
            raise ConflictError("There is no response yet to commit on.")
        snapshot = history.load(service, connection, state, study)
    estimate = snapshot.estimate()
    with service.changing(session_id) as change:
        _check_running(change.state, "commit")
        if change.state.stage != "committed":
            record_commitment(change, estimate, "The user chose to commit.", by_user=True)
            change.state.steered()
        elif not change.state.committed_by_user:
            change.state.committed_by_user = True
            events.log(change, "committed", "Confirmed the commitment, which the service will now not reopen.")
            change.state.steered()
        return view_session(change.connection, change.state)


def explore_again(
    service: Service, session_id: str, request: MoreExploration, key: RequestKey | None = None
) -> Session:
    with service.changing(session_id) as change:
        state = change.state
        if retries.recall(change, key) is None:
            _check_running(state, "explore")
            more = request.responses or max(1, state.remaining // 2)
            reopen(change, f"Went back to exploring for {counted(more, 'response')}.")
            state.explore_until = measurements.from_design(change.connection, state.id, "completed") + more
            state.steered()
            retries.remember(change, key, more)
        return view_session(change.connection, state)


def list_commitments(service: Service, session_id: str) -> list[CommitmentRecord]:
    with service.database.read() as connection:
        rows = records.commitments.of(connection, sessions.get(connection, session_id).id)
    return [
        CommitmentRecord(
            moment(row.at), row.responses, row.sequence, row.reason, optional_moment(row.reopened_at), row.estimate
        )
        for row in rows
    ]


def _check_running(state: SessionState, action: str) -> None:
    if not state.running:
        way_on = 'Change `stop` to "budget"' if state.cause == SETTLED else "Raise its budget"
        advice = f" {way_on} to go on." if state.phase == "finished" else ""
        raise ConflictError(f"The session's phase is {state.phase}, so it cannot {action}.{advice}")
