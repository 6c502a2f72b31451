"""Load what has happened in a session, as the core takes it. There is one analysis for each revision."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from app.sessions.log import COMPLETED, PENDING, SPENT, Log, catch_up
from app.sessions.places import in_words, points_of
from app.sessions.service import Change, Service
from app.sessions.stored_study import SessionStudy
from app.storage import records
from app.storage.rows import SetbackRow, WithdrawalRow
from app.storage.state import SessionState
from core.analysis import Analysis
from core.arrays import Ints
from core.estimate import Estimate
from core.messages import SHOWN
from core.model import with_terms
from core.plates import position_notes
from core.policies.base import History
from core.space import Offer, Space
from core.space.spec import Terms

# So many measurements are read in a few milliseconds, which the session's lock can spare.
_FEW = 500


@dataclass(frozen=True)
class Snapshot:
    study: SessionStudy
    history: History
    sequences: Ints
    """(n,) the sequence number of each observation."""
    wells: Ints
    """(n, 3) its plate, row and column; the plate is 0 where it is on none."""

    @property
    def analysis(self) -> Analysis:
        return self.history.analysis

    def estimate(self, top: int = 5, response: str | None = None, terms: Terms | None = None) -> Estimate:
        analysis = self.analysis
        if terms is not None and terms != self.study.spec.terms:
            study = replace(self.study, model=with_terms(self.study.model, terms), design=None)
            analysis = Analysis(study, analysis.observations, analysis.offer)
        estimate = analysis.estimate(top, response)
        notes = (*estimate.notes, *_on_withdrawals(self.study.space, analysis.offer))
        if (on_plates := self.wells[:, 0] > 0).any():
            residuals = analysis.residuals(response)[on_plates]
            plates, rows, columns = self.wells[on_plates].T
            notes += tuple(position_notes(residuals, plates, rows, columns, self.study.options.delta))
        return replace(estimate, notes=notes, outliers=tuple(self.sequences[list(estimate.outliers)].tolist()))


def load(service: Service, connection: Connection, state: SessionState, study: SessionStudy) -> Snapshot:
    return _snapshot(service, connection, state, study, keep=True)


def load_locked(change: Change, study: SessionStudy) -> Snapshot:
    """What the transaction has changed may yet be rolled back, and so is kept in no cache."""
    state, before = change.state, change.before
    keep = (state.revision, state.next_sequence) == (before.revision, before.next_sequence)
    return _snapshot(change.service, change.connection, state, study, keep=keep)


def is_at_hand(service: Service, state: SessionState) -> bool:
    """Whether loading reads only a few measurements."""
    known: Log | None = service.logs.get(state.instance)
    behind = known.behind(state) if known else None
    return (state.next_sequence if behind is None else behind) <= _FEW


def bring_to_hand(service: Service, session_id: str) -> None:
    with service.reading(session_id) as (connection, state, study):
        if not is_at_hand(service, state):
            load(service, connection, state, study)


def changing(service: Service, session_id: str) -> AbstractContextManager[tuple[Change, SessionStudy]]:
    """For a change that may need the whole history, which is then not read under the lock."""
    bring_to_hand(service, session_id)
    return service.changing_study(session_id)


def offer_of(connection: Connection, state: SessionState, study: SessionStudy) -> Offer:
    if not state.withdrawals:
        return Offer(fixed=study.options.fixed)
    barred = records.setbacks.of(connection, state.id, records.setbacks.c.withdrawn.is_not(None))
    return offer_from(study, barred, records.withdrawals.of(connection, state.id))


def offer_from(study: SessionStudy, barred: Sequence[SetbackRow], rules: Sequence[WithdrawalRow]) -> Offer:
    return Offer(points_of(study.space, barred), tuple(rule.levels for rule in rules), study.options.fixed)


def _snapshot(
    service: Service, connection: Connection, state: SessionState, study: SessionStudy, *, keep: bool
) -> Snapshot:
    log = catch_up(service.logs.get(state.instance), connection, state, study)
    completed = log.standing == COMPLETED
    revision, analysis = service.analyses.get(state.instance) or (None, None)
    if analysis is None or revision != state.revision or analysis.study is not study:
        analysis = Analysis(study, log.everything[completed], offer_of(connection, state, study))
    if keep:
        service.logs.put(state.instance, log)
        service.analyses.put(state.instance, (state.revision, analysis))
    history = History(
        analysis=analysis,
        pending=log.everything.points[log.standing == PENDING],
        drawn=int(log.drawn.sum()),
        remaining=state.remaining,
        budget=state.budget,
        phase=state.stage if state.stage in ("committed", "adapting") else "exploring",
        explore_until=state.explore_until,
        spent=log.everything.points[log.standing == SPENT],
        by_user=state.committed_by_user,
    )
    return Snapshot(study, history, log.sequences[completed], log.wells[completed])


def _on_withdrawals(space: Space, offer: Offer) -> list[str]:
    count = len(offer.barred)
    if space.size is not None and (count or offer.withdrawn):
        count = int(space.offered.sum()) - len(space.listed_on_offer(replace(offer, fixed={})))
    notes = [f"Everything with {in_words(rule)} is withdrawn." for rule in offer.withdrawn[:SHOWN]]
    if count:
        subject = "1 candidate is" if count == 1 else f"{count:,} candidates are"
        notes.append(f"{subject} withdrawn, by hand or after repeated failures, and left out of the ranking.")
    return notes
