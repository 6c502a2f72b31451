"""A file of earlier data as observations. What the session has already is never added again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from app.files.pages import enumerated
from app.files.run_sheet import setting_cells
from app.files.tables import Table, read_table
from app.inputs.base import convert
from app.inputs.changes import NewObservations
from app.inputs.files import Loaded, Options, structured, wanted
from app.inputs.studies import EstimatorInput
from app.sessions import ids
from app.sessions.imports import Observed, add_observations
from app.sessions.places import settings_of
from app.sessions.retries import RequestKey
from app.sessions.service import Service
from app.sessions.sheets import full_settings
from app.sessions.stored_study import SessionStudy
from app.storage import records
from app.storage.rows import MeasurementRow, Value
from core.messages import check_known, quote
from core.space.spec import Level, Settings

# Rows that agree with an earlier upload are copies, and no replicates, if they show this many different values
# and are at least half of either. Where values recur, as scores do, replicates often agree, and nearly all must.
_FEWEST_VALUES = 3


def observe_file(service: Service, session_id: str, body: bytes, options: Options, key: RequestKey | None) -> Observed:
    study = service.study(session_id)
    table = read_table(
        body,
        **{name: options[name] for name in ("ignore", "blocks", "sheet") if name in options},
        responses=wanted(study.options.responses, options.get("response", ())),
        like=study.space,
        fixed=_fixed(study, options),
    )
    observations = list(_observations(study, table))
    with service.reading(session_id) as (connection, state, _):
        known, upload = _stored_already(connection, state.id, study, table, observations)
    new = [row for row in range(len(observations)) if row not in known]
    notes = [*table.notes, *_far_outside(study, table)]
    if known:
        lines = enumerated([table.lines[row] for row in sorted(known)])
        notes.append(f"The session has {len(known):,} of these rows already, and they were not added: line {lines}.")
    if not new:
        return Observed(state.phase, 0, len(known), [known[row] for row in sorted(known)], upload, notes)
    with Loaded(None, replace(table, lines=[table.lines[row] for row in new])).by_lines():
        values = {"observations": [observations[row] for row in new], "block": options.get("block")}
        result = add_observations(service, session_id, convert(NewObservations, values), key, once=True)
    names = known | dict(zip(new, result.measurements, strict=False))
    measurements = [names[row] for row in sorted(names)]
    return replace(result, duplicates=result.duplicates + len(known), measurements=measurements, notes=notes)


def _fixed(study: SessionStudy, options: Options) -> Mapping[str, Level]:
    like = {factor.name: factor.levels[0] for factor in study.space.factors}
    given = structured({"fixed": options["fixed"]}, like) if "fixed" in options else {}
    fixed = convert(EstimatorInput, given).fixed
    check_known(fixed, like, "fixed")
    return fixed


def _observations(study: SessionStudy, table: Table) -> Iterator[dict[str, Any]]:
    columns = [name for name in study.space.columns if name in table.rows[0]]
    # Another session's plate 1 is not this one's.
    source = f" ({table.ids[0]})" if table.ids else ""
    for at, row in enumerate(table.rows):
        settings = {name: row[name] for name in columns}
        block = ", ".join(
            str(row[name]) if name.lower() == "block" else f"{name} {row[name]}"
            for name in table.blocks
            if row[name] is not None
        )
        yield {
            "settings": settings if study.space.factors else list(settings.values()),
            "values": {name: column[at] for name, column in table.measured.items() if column[at] is not None},
            "block": block + source if block else None,
        }


def _stored_already(
    connection: Connection, session_id: str, study: SessionStudy, table: Table, observations: Sequence[dict[str, Any]]
) -> tuple[dict[int, str], str | None]:
    """The measurement for each row that the session has, and the last upload that brought any of them.

    They are its own export's rows, and those of a file that was sent before, perhaps shorter or with a few changes.
    """
    named = [str(cell).lower() for cell in table.ids or ()]
    own = ids.find(connection, session_id, named)
    known = {row: name for row, name in enumerate(named) if name in own}
    upload = None
    rows_like: defaultdict[int, list[int]] = defaultdict(list)
    for row, each in enumerate(observations):
        rows_like[_fingerprint(study, each["settings"], each["values"])].append(row)
    c = records.events.c
    for event in records.events.of(connection, session_id, c.kind == "observations", ~c.undone):
        if len(names := event.details["measurements"]) < _FEWEST_VALUES:
            continue
        earlier = list(ids.find(connection, session_id, names).values())
        copies: dict[int, str] = {}
        used: defaultdict[int, int] = defaultdict(int)
        for stored, prints in zip(earlier, _fingerprints(connection, session_id, study, earlier), strict=True):
            mark = next((mark for mark in prints if used[mark] < len(rows_like.get(mark, ()))), None)
            if mark is not None:
                copies[rows_like[mark][used[mark]]] = ids.id_of(stored)
                used[mark] += 1
        distinct = {tuple(observations[row]["values"].values()) for row in copies}
        needed = (1 - len(distinct) / max(2 * len(copies), 1)) * min(len(names), len(observations))
        if len(distinct) >= _FEWEST_VALUES and len(copies) >= needed:
            known, upload = copies | known, ids.upload_id(event)
    return known, upload


def _fingerprints(
    connection: Connection, session_id: str, study: SessionStudy, rows: Sequence[MeasurementRow]
) -> Iterator[tuple[int, int]]:
    """Of each row as it is, and as it came before any correction."""
    first: defaultdict[int, dict[str, Value | None]] = defaultdict(dict)
    for correction in records.corrections.among(connection, session_id, [row.sequence for row in rows]):
        if correction.response is not None:
            first[correction.sequence].setdefault(correction.response, correction.old_value)
    for row, settings in zip(rows, settings_of(study.space, rows), strict=True):
        values = row.values or {}
        original = _fingerprint(study, row.asked or settings, values | first.get(row.sequence, {}))
        yield _fingerprint(study, settings, values), original


def _fingerprint(study: SessionStudy, settings: Settings, values: Mapping[str, Value | None]) -> int:
    """Without labels, and without the digits that a spreadsheet drops."""
    factors = [factor.name for factor in study.space.factors] or study.space.columns
    cells = [*setting_cells(factors, full_settings(study, settings)), *map(values.get, study.measured)]
    return hash(tuple(f"{cell:.10g}" if isinstance(cell, int | float) else cell for cell in cells))


def _far_outside(study: SessionStudy, table: Table) -> Iterator[str]:
    """A slip such as 1050 for 105 would outweigh all the other runs."""
    for factor in study.space.factors:
        if factor.categorical or len(factor.levels) < 2:
            continue
        low, high = float(factor.coordinates.min()), float(factor.coordinates.max())
        far = [
            at
            for at, row in enumerate(table.rows)
            if isinstance(value := row[factor.name], int | float) and not 2 * low - high <= value <= 2 * high - low
        ]
        if far:
            yield (
                f"{quote(factor.name)} is far outside its levels, {low:g} to {high:g}, on line "
                f"{enumerated([table.lines[at] for at in far])}: {quote(table.rows[far[0]][factor.name])}. "
                "If that is a slip, correct the measurement's settings or undo the upload."
            )
