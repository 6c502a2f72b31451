"""What is no longer offered: withdrawn by a user's rule or by number, or after failing again and again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.errors import ConflictError
from app.inputs.changes import CandidateChoice
from app.sessions import best, events, history, review
from app.sessions.ids import id_of
from app.sessions.places import Place, check_candidate, has_levels, in_words, key_of, places_of, points_of, settings_of
from app.sessions.service import Change, Service
from app.sessions.stored_study import SessionStudy
from app.storage import measurements, records
from app.storage.rows import MeasurementRow, SetbackRow, WithdrawalRow
from app.storage.state import NO_CANDIDATES
from core.messages import check_limit, counted, quote
from core.points import Points
from core.space import Offer, Space
from core.space.spec import Level, Settings

# Calls in a row in which a candidate only failed. One that has worked before is more likely to be unlucky.
_FAILURES_IF_UNTRIED = 3
_FAILURES_IF_PROVEN = 10
MOST_RULES = 1_000
_IS_WITHDRAWN = records.setbacks.c.withdrawn.is_not(None)


@dataclass(frozen=True)
class Withdrawn:
    candidate: int | None
    settings: Settings
    """In a space that is not listed, a rule stands here as its levels alone."""
    reason: str
    where: dict[str, Level] | None
    """The rule that covers it; null where it was withdrawn by itself."""


@dataclass(frozen=True)
class Affected:
    candidates: int | None
    """How many the request applied to; null for a rule in a space that is not listed."""


def note_outcomes(change: Change, study: SessionStudy, rows: Sequence[MeasurementRow]) -> None:
    """Counts failures in a row for each candidate. A dropped plate is one failure, however many wells it had."""
    connection, state = change.connection, change.state
    if not state.failed and all(row.offers == 1 for row in rows):
        return
    rows = [row for row in rows if row.origin != "control"]
    worked = {key_of(row) for row in rows if row.status == "completed"}
    failed = {key_of(row): row for row in rows if row.status in ("failed", "abandoned")}
    known = {row.key: row for row in records.setbacks.among(connection, state.id, worked | set(failed))}
    cleared = [row for row in known.values() if row.key in worked and row.failures]
    streaks = [
        SetbackRow(key, row.candidate, row.settings, known[key].failures + 1 if key in known else 1, None)
        for key, row in failed.items()
        if key not in worked and (key not in known or known[key].withdrawn is None)
    ]
    doubted = [failed[row.key] for row in streaks if row.failures == _FAILURES_IF_UNTRIED]
    proven = measurements.ever_completed(connection, state.id, doubted)
    untried = {key_of(row) for row, has_worked in zip(doubted, proven, strict=True) if not has_worked}
    for row in streaks:
        if row.failures >= _FAILURES_IF_PROVEN or row.key in untried:
            row.withdrawn = f"failed {row.failures} times in a row, last with: {failed[row.key].failure}"
    records.setbacks.remove(connection, state.id, [row.key for row in cleared])
    records.setbacks.put(connection, state.id, streaks)
    if given_up := [row for row in streaks if row.withdrawn]:
        summary = f"Withdrew {counted(len(given_up), 'candidate')} after repeated failures."
        details = {"measurements": [id_of(failed[row.key]) for row in given_up]}
        events.log(change, "withdrawn", summary, None, details, by_service=True)
    if given_up or any(row.withdrawn for row in cleared):
        _changed(change, study)
    elif failed:
        state.fell_through()
        # A schedule that has an end counted on these measurements.
        plan = review.stored_plan(change.service, connection, state)
        if plan is not None and plan.schedule.shortfall is not None:
            state.steered()


def withdraw(service: Service, session_id: str, choice: CandidateChoice) -> Affected:
    """Pending measurements stay, since they may have been run already, but are not offered again."""
    with history.changing(service, session_id) as (change, study):
        connection, space = change.connection, study.space
        chosen = _chosen(space, choice)
        if choice.where is not None:
            rules = records.withdrawals.of(connection, session_id)
            news = all(rule.levels != choice.where for rule in rules)
            if news:
                check_limit(len(rules) + 1, MOST_RULES, "rules", "where")
                number = rules[-1].number + 1 if rules else 0
                rule = WithdrawalRow(number, choice.where, choice.reason, change.now, change.author)
                records.withdrawals.add(connection, session_id, [rule])
        else:
            rows = _as_setbacks(space, chosen or Points.listed(), choice.reason)
            stored = records.setbacks.among(connection, session_id, [row.key for row in rows])
            news = sum(row.withdrawn is not None and not row.failures for row in stored) < len(rows)
            records.setbacks.put(connection, session_id, rows)
        if news:
            _changed(change, study)
            events.log(change, "withdrawn", f"Withdrew {_in_words(choice)}.", choice.reason, _details(choice))
        return _affected(space, choice, chosen)


def restore(service: Service, session_id: str, choice: CandidateChoice) -> Affected:
    """A rule that is restored in part gives way to the single candidates that it still covers."""
    with history.changing(service, session_id) as (change, study):
        connection, space, where = change.connection, study.space, choice.where
        chosen = _chosen(space, choice)
        lifted = []
        for rule in records.withdrawals.of(connection, session_id):
            if where is not None and has_levels(rule.levels, where):
                lifted.append(rule)
            elif chosen is not None and space.matches(chosen, rule.levels).any():
                if where is None or has_levels(where, rule.levels):
                    lifted.append(rule)
                    rest = _as_setbacks(space, _matching(space, rule.levels), rule.reason)
                    records.setbacks.put(connection, session_id, rest)
            elif where is not None and has_levels(where, rule.levels):
                raise ConflictError(
                    f"where: all of {quote(rule.levels)} is withdrawn, and must be restored as a whole."
                )
        records.withdrawals.remove(connection, session_id, [rule.number for rule in lifted])
        rows = records.setbacks.of(connection, session_id)
        points = points_of(space, rows)
        hit = space.matches(points, where) if where else np.isin(points.candidates, choice.candidates or [])
        rows = [row for row, wanted in zip(rows, hit, strict=True) if wanted]
        records.setbacks.remove(connection, session_id, [row.key for row in rows])
        if lifted or any(row.withdrawn for row in rows):
            _changed(change, study)
            change.state.reopen(NO_CANDIDATES)
            reason = choice.reason if "reason" in choice.model_fields_set else None
            events.log(change, "restored", f"Restored {_in_words(choice)}.", reason, _details(choice))
        return _affected(space, choice, chosen)


def list_withdrawn(service: Service, session_id: str, limit: int | None = None, offset: int = 0) -> list[Withdrawn]:
    """Each listed candidate in order, and then the rules of a space that is not listed."""
    with service.reading(session_id) as (connection, state, study):
        rows = records.setbacks.of(connection, state.id, _IS_WITHDRAWN)
        rules = records.withdrawals.of(connection, state.id)
    found: dict[str, tuple[Place, str, dict[str, Level] | None]] = {}
    for rule in rules:
        places = [Place(None, dict(rule.levels))]
        if study.space.size is not None:
            places = places_of(study.space, _matching(study.space, rule.levels))
        found |= {key_of(place): (place, rule.reason, rule.levels) for place in places}
    found = {row.key: (Place(row.candidate, row.settings), row.withdrawn or "", None) for row in rows} | found
    ordered = sorted(found.values(), key=lambda each: (each[0].candidate is None, each[0].candidate or 0))
    page = ordered[offset : offset + min(limit or len(ordered), study.most_in_reply)]
    settings = settings_of(study.space, [place for place, _, _ in page])
    return [Withdrawn(place.candidate, each, *rest) for (place, *rest), each in zip(page, settings, strict=True)]  # type: ignore[arg-type]


def _changed(change: Change, study: SessionStudy) -> None:
    change.state.offer_changed()
    best.find_again(change, study)


def _chosen(space: Space, choice: CandidateChoice) -> Points | None:
    """None for a rule in a space that is not listed."""
    if choice.where is None:
        numbers = sorted(set(choice.candidates or ()))
        check_candidate(space, numbers[-1], "candidates")
        return Points.listed(numbers)
    space.check_rule(choice.where, "where")
    return None if space.size is None else _matching(space, choice.where)


def _matching(space: Space, levels: Mapping[str, Level]) -> Points:
    return space.listed_on_offer(Offer(fixed=levels))


def _affected(space: Space, choice: CandidateChoice, chosen: Points | None) -> Affected:
    whole = {factor.name for factor in space.factors} <= set(choice.where or ())
    return Affected(len(chosen) if chosen is not None else 1 if whole else None)


def _as_setbacks(space: Space, points: Points, reason: str) -> list[SetbackRow]:
    return [SetbackRow(key_of(place), *place, 0, reason) for place in places_of(space, points)]


def _in_words(choice: CandidateChoice) -> str:
    if choice.where is None:
        return counted(len(set(choice.candidates or ())), "candidate")
    return in_words(choice.where)


def _details(choice: CandidateChoice) -> dict[str, object]:
    return choice.model_dump(include={"candidates", "where"}, exclude_none=True)
