"""Sessions, measurements, the queue and events as lines to read."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from popart_client.cli.text import table
from popart_client.findings import Forecast, QueueEntry
from popart_client.results import Event, Factor, Measurement, MeasurementHistory, Status
from popart_client.wording import counted, level, rounded, settings_text

_LIMITS = ("at_least", "at_most", "weight")


def phase(status: Status) -> str:
    return status.phase + (", paused" if status.paused else "")


def progress(status: Status) -> str:
    return f"{status.counts.completed + status.counts.voided:,} of {status.budget:,}"


def session_lines(status: Status) -> Iterator[str]:
    space, counts = status.space, status.counts
    others = {"pending": counts.pending, "failed": counts.failed, "voided": counts.voided, "added": counts.imported}
    others |= {"in controls": counts.controls, "queued": counts.queued}
    goals = ", ".join(map(_response, status.responses)) or status.objective
    size = "too many to list" if space.candidates is None else f"{space.candidates:,}"
    factors = list(map(_factor, space.factors))
    facts = {
        "Session": status.id + (f" ({status.name})" if status.name else ""),
        "Phase": phase(status) + (f": {status.cause}" if status.cause else ""),
        "Responses": ", ".join([progress(status), *(f"{n:,} {kind}" for kind, n in others.items() if n)]),
        "Objective": f"{goals}, by {status.policy}" + (", until settled" if status.stop == "settled" else ""),
        "Candidates": f"{size}, with {counted(space.effects, 'effect')} to estimate",
        "Factors": ", ".join(factors[:20] + [f"and {len(factors) - 20:,} more"] * (len(factors) > 20)),
        "Fixed": settings_text(status.fixed),
        "Per block": ", ".join(status.per_block),
        "Controls": "; ".join(
            f"{c['count']} of {c.get('name') or settings_text(c['settings'])}" for c in status.controls
        ),
        "Labels": ", ".join(space.labels),
        "Best response": "" if status.objective == "estimate" else level(status.best_value),
        "Committed": status.commitment and status.commitment.reason,
    }
    yield from (f"{name + ':':<15}{text}" for name, text in facts.items() if text)
    yield from (f"Note: {note}" for note in space.notes)


def measurement_lines(measurements: Sequence[Measurement]) -> list[str]:
    if not measurements:
        return ["No measurements."]
    names = list(dict.fromkeys(name for m in measurements for name in (*m.values, *m.awaiting)))
    rows = [
        [
            m.id,
            m.well and f"{m.plate}:{m.well}",
            None if m.well else m.block,
            m.status,
            *(_value(m, name) for name in names),
            settings_text(m.settings) if m.control is None else f"control: {m.control}",
            m.client,
            m.failed,
        ]
        for m in measurements
    ]
    responses = ["Response"] if names == ["value"] else names
    return table(["Measurement", "Well", "Block", "Status", *responses, "Settings", "Client", "Failure"], rows)


def history_lines(history: MeasurementHistory) -> Iterator[str]:
    yield from measurement_lines([history])
    for change in history.corrections:
        if change.new_settings is None:
            old = level(change.old_value) if change.old_status == "completed" else change.old_status
            new = level(change.new_value) if change.new_status == "completed" else change.new_status
        else:
            old, new = settings_text(change.old_settings), settings_text(change.new_settings)
        what = "" if change.response in (None, "value") else f" {change.response}"
        author = "" if change.author is None else f"{change.author} "
        yield f"{moment(change.at)}  {author}changed{what} from {old or 'nothing'} to {new}: {change.reason}"


def event_lines(events: Sequence[Event]) -> list[str]:
    rows = [
        [moment(e.at), e.author, e.summary, e.upload and e.upload + (" (undone)" if e.undone else ""), e.reason]
        for e in events
    ]
    return table(["When", "Who", "What", "Upload", "Why"], rows) if rows else ["No events."]


def queue_lines(queue: Sequence[QueueEntry]) -> list[str]:
    rows = [
        [
            settings_text(each.settings),
            f"{len(each.values):,} of {each.replicates:,}",
            each.waiting or None,
            each.prediction and _predicted(each.prediction),
            rounded(each.observed),
            {True: "yes", False: "no", None: None}[each.agrees],
        ]
        for each in queue
    ]
    header = ["Settings", "Measured", "To hand out", "Predicted before", "Mean", "Agrees"]
    return table(header, rows) if rows else ["Nothing has been queued."]


def outlier_lines(outliers: Sequence[Measurement]) -> list[str]:
    return ["", "Responses to check", *measurement_lines(outliers)] if outliers else []


def moment(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def _predicted(each: Forecast) -> str:
    span = "" if each.lower == each.upper else f" ({rounded(each.lower)} to {rounded(each.upper)})"
    return rounded(each.predicted) + span


def _value(measurement: Measurement, name: str) -> str:
    if name in measurement.awaiting:
        return "to come"
    partly_voided = name in measurement.voided and measurement.status != "voided"
    return level(measurement.values.get(name)) + (" (voided)" if partly_voided else "")


def _response(response: dict[str, Any]) -> str:
    wanted = [f"target {rounded(response['target'])}" if response.get("goal") == "target" else response.get("goal")]
    wanted += [f"{key.replace('_', ' ')} {rounded(response[key])}" for key in _LIMITS if response.get(key) is not None]
    wanted += ["known"] * bool(response.get("known"))
    return f"{response['name']} ({', '.join(filter(None, wanted)) or 'recorded'})"


def _factor(factor: Factor) -> str:
    if span := factor.range:
        return f"{factor.name} ({rounded(span['low'])} to {rounded(span['high'])})"
    return f"{factor.name} ({factor.levels} {'levels' if factor.categorical else 'numbers'})"
