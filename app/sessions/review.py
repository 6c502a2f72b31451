"""Ask the policy what to measure next, and keep its answer as the session's schedule.

A review may take seconds, so it runs outside the session's lock: the transaction that needs one takes a snapshot and is
rolled back, and is then run again with the result. That is adopted only if nothing was issued or changed meanwhile.
Between reviews a call takes points from the stored schedule, at a cost that does not depend on the history.
"""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import TypeVar

import numpy as np
from sqlalchemy import Connection

from app import json
from app.sessions import commit, events, history
from app.sessions.history import Snapshot
from app.sessions.service import Change, Service
from app.sessions.stored_study import SessionStudy
from app.storage import records
from app.storage.rows import ScheduleRow
from app.storage.state import NO_CANDIDATES, SETTLED, SessionState
from core.errors import InputError
from core.estimate import Estimate
from core.observations import NO_BLOCK
from core.points import Origin, Points
from core.policies.base import Schedule
from core.policies.blocks import open_block
from core.policies.choose import make_policy
from core.space.spec import Level

T = TypeVar("T")
# Attempts that may lose a race with other requests, before the review is made under the session's lock.
_UNLOCKED_ATTEMPTS = 5


@dataclass(frozen=True)
class Need:
    """What one block of a request asks of the policy."""

    count: int
    block: int = NO_BLOCK
    fixed: Mapping[str, Level] = field(default_factory=dict)
    block_size: int | None = None
    opens: bool = False


@dataclass(frozen=True)
class Plan:
    """A schedule, and the only block and levels that it serves. Its `review_at` counts the session's `responses`."""

    schedule: Schedule
    block: int
    fixed: Mapping[str, Level]

    def serves(self, state: SessionState, need: Need) -> bool:
        schedule = self.schedule
        fills = schedule.shortfall is not None or state.schedule_cursor + need.count <= len(schedule.points)
        same = not need.opens and (self.block, self.fixed) == (need.block, need.fixed)
        return same and fills and state.responses < schedule.review_at


@dataclass(frozen=True)
class Choice:
    """The answer to a need."""

    plan: Plan
    anchors: Points
    points: Points

    def parts(self) -> list[tuple[Origin, Points]]:
        return [("anchor", self.anchors), (self.plan.schedule.origin, self.points)]


@dataclass(frozen=True)
class Review:
    position: tuple[object, ...]
    choices: list[Choice]
    """For the first needs; it stops after one that gets nothing."""
    reason: str | None
    commitment: Estimate | None
    """The estimate at the moment of committing, if this review commits."""


@dataclass(frozen=True)
class Attempt:
    number: int
    review: Review | None


class PolicyError(Exception):
    """A review failed through no fault of the request."""


class _ReviewNeededError(Exception):
    def __init__(self, decide: Callable[[], Review] | None) -> None:
        self.decide = decide
        """None where the history must first be loaded."""


def transact(service: Service, session_id: str, work: Callable[[Change, SessionStudy, Attempt], T]) -> T:
    """Runs `work` in one transaction, again and again until it has the review that `choose` needs."""
    review = None
    for number in count():
        try:
            with service.changing_study(session_id) as (change, study):
                return work(change, study, Attempt(number, review))
        except _ReviewNeededError as need:
            decide = need.decide
        if decide is None:
            history.bring_to_hand(service, session_id)
            continue
        try:
            review = decide()
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise PolicyError from error
    raise AssertionError


def choose(
    change: Change, study: SessionStudy, attempt: Attempt, needs: Sequence[Need], queued: Points
) -> list[Choice]:
    """Takes points for each need. `queued` go out in the same batch, and are not stored yet."""
    state, review = change.state, attempt.review
    position = (state.instance, state.epoch, state.next_sequence, state.schedule_id, needs)
    if review is None or review.position != position:
        plan = stored_plan(change.service, change.connection, state)
        # Without repeats, a schedule may hold the very candidates that the queue has just supplied.
        if plan and len(needs) == 1 and not len(queued) and plan.serves(state, needs[0]):
            points = plan.schedule.points[state.schedule_cursor : state.schedule_cursor + needs[0].count]
            state.schedule_cursor += len(points)
            return [Choice(plan, Points.listed(), points)]
        if not attempt.number and not history.is_at_hand(change.service, state):
            raise _ReviewNeededError(None)
        decide = partial(_decide, position, replace(state), history.load_locked(change, study), needs, queued)
        if attempt.number < _UNLOCKED_ATTEMPTS:
            raise _ReviewNeededError(decide)
        review = decide()
    _adopt(change, review)
    return review.choices


def conclude(change: Change, study: SessionStudy, plan: Plan) -> None:
    """Finishes the session if nothing more is to be measured."""
    state, schedule = change.state, plan.schedule
    if state.pending or state.queued or len(schedule.points) or not state.running:
        return
    if is_done(study, schedule):
        state.finish(SETTLED, change.now)
        events.log(change, "finished", "Finished, since the answer is settled.", by_service=True)
    elif schedule.shortfall == "exhausted" and not plan.fixed:
        state.finish(NO_CANDIDATES, change.now)


def is_done(study: SessionStudy, schedule: Schedule) -> bool:
    return schedule.settled and study.options.stop == "settled"


def stored_plan(service: Service, connection: Connection, state: SessionState) -> Plan | None:
    if state.schedule_id is None:
        return None
    plan: Plan | None = service.schedules.get(state.schedule_id)
    if plan is None and (row := records.schedules.get(connection, state.id)):
        values = json.loads(row.schedule_json)
        arrays = values["schedule"]["points"]
        points = Points(np.array(arrays["candidates"], np.int64), np.array(arrays["coordinates"], float))
        schedule = Schedule(**values["schedule"] | {"points": points})
        plan = service.schedules.put(state.schedule_id, Plan(**values | {"schedule": schedule}))
    return plan


def _decide(
    position: tuple[object, ...], state: SessionState, snapshot: Snapshot, needs: Sequence[Need], queued: Points
) -> Review:
    """Each block is chosen knowing those before it as pending."""
    study, policy = snapshot.study, make_policy(snapshot.study)
    past = _with_pending(snapshot.history, queued)
    choices, reason = [], None
    for need in needs:
        past = replace(past, block=need.block, block_size=need.block_size, fixed=need.fixed)
        anchors = Points.listed()
        if need.opens:
            opening = open_block(study, past, need.count)
            anchors = opening.anchors
            past = _with_pending(replace(past, fixed={**opening.fixed, **need.fixed}), anchors)
        schedule = policy.schedule(past, max(1, need.count - len(anchors)))
        if is_done(study, schedule):
            schedule = replace(schedule, points=Points.listed(), shortfall="waiting")
        points = schedule.points[: need.count - len(anchors)]
        gap = schedule.review_at - len(past.observations)
        if schedule.shortfall is not None:
            # Never wait for more responses than can still come.
            gap = min(gap, max(1, state.pending + len(schedule.points)))
        plan = Plan(replace(schedule, review_at=state.responses + gap), need.block, dict(past.fixed))
        choices.append(Choice(plan, anchors if len(points) else anchors[:0], points))
        reason = schedule.reason or reason
        drawn = past.drawn + len(points) * (schedule.origin == "design")
        past = replace(_with_pending(past, points), drawn=drawn, phase=schedule.phase)
        if not len(points):
            break
    commits = past.phase == "committed" and state.stage != "committed"
    return Review(position, choices, reason, snapshot.estimate() if commits else None)


def _with_pending(past: history.History, points: Points) -> history.History:
    return replace(past, pending=Points.join([past.pending, points]), remaining=past.remaining - len(points))


def _adopt(change: Change, review: Review) -> None:
    state, last = change.state, review.choices[-1]
    schedule = last.plan.schedule
    if review.commitment is not None:
        commit.record_commitment(change, review.commitment, review.reason or "The exploration is complete.")
    elif state.stage == "committed" and schedule.phase != "committed":
        commit.reopen(change, "The commitment no longer stands.", review.reason, by_service=True)
    state.stage = schedule.phase
    state.schedule_id, state.schedule_cursor = secrets.token_hex(8), len(last.points)
    points = {name: np.ascontiguousarray(array) for name, array in vars(schedule.points).items()}
    text = json.dumps(vars(last.plan) | {"schedule": vars(schedule) | {"points": points}})
    records.schedules.clear(change.connection, state.id)
    records.schedules.add(change.connection, state.id, [ScheduleRow(text)])
    change.service.schedules.put(state.schedule_id, last.plan)
