"""What the form for a new session would make, before anything is stored. Each function reads the form's whole body."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from app import json, stateless
from app.dashboard.formats import in_words
from app.dashboard.study_form import Form, Source, read_source
from app.files.columns import Column
from app.files.tables import ColumnPreview, preview_column, read_frame
from app.files.typed import split_factors
from app.inputs.base import convert
from app.inputs.files import Loaded
from app.inputs.studies import NewSession, PlanRequest
from app.sessions import create, stored_study
from app.sessions.stored_study import SpaceSummary
from core.errors import InputError
from core.messages import counted
from core.planning.result import Plan
from core.response import Response
from core.space.suspects import suspected_response

_STUDY = ("objective", "responses", "constraints", "exclude", "per_block", "fixed", "terms")
_COURSE = ("policy", "repeats", "stop", "good_enough", "exploration", "delta", "seed", "budget")
_PLAN = ("noise_sd", "difference", "effects")
# A sparse screen needs fewer measurements than it has effects, but hardly fewer than this.
_FEWEST_FOR_A_SCREEN = 16
_ENTRIES = {"constraints": "Constraint", "exclude": "Combination", "responses": "Response"}
_ENTRY = re.compile(rf"\b({'|'.join(_ENTRIES)})\[(\d+)\](?:\.\w+)?")


@dataclass(frozen=True)
class Preview:
    is_file: bool
    uses: Mapping[str, str]
    sheets: Sequence[str]
    """Those to choose from, or the one that was chosen."""
    columns: Sequence[ColumnPreview] = ()
    """Also where there is a problem, since the cure is often another use for a column."""
    notes: Sequence[str] = ()
    space: SpaceSummary | None = None
    responses: Sequence[Response] = ()
    problem: str | None = None
    unread: bool = False
    """The problem stopped the reading, so the columns' kinds are not known."""
    suspect: str | None = None
    """A column that is read as a factor and looks like measured responses."""


def preview(body: bytes) -> Preview:
    form = Form.of(body)
    found = Preview(bool(form.table), form.uses, [form.texts["sheet"]] if form.texts.get("sheet") else [])
    try:
        source = read_source(form)
    except InputError as error:
        sheets = getattr(error, "details", {}).get("sheets", found.sheets)
        return replace(found, sheets=sheets, columns=_unread_columns(form), problem=str(error), unread=True)
    found = replace(found, columns=source.columns, notes=source.notes)
    try:
        request = convert(NewSession, _fields(form, source, *_STUDY) | {"budget": 1})
        found = replace(found, suspect=_suspect(source, request))
        return replace(found, space=_checked(request, source), responses=request.options().responses)
    except InputError as error:
        return replace(found, problem=_ENTRY.sub(lambda at: f"{_ENTRIES[at[1]]} {int(at[2]) + 1}", str(error)))


def request(body: bytes) -> bytes:
    """The body for `POST /v1/sessions`. A likely slip stops it, until the form says that it is meant."""
    form = Form.of(body)
    _require(form, "budget")
    source = read_source(form)
    fields = _fields(form, source, *_STUDY, *_COURSE, "controls", "name")
    new = convert(NewSession, fields)
    if "confirmed" not in form.texts and (doubts := _doubts(_checked(new, source), new.budget)):
        raise InputError(" ".join(doubts), "confirmed")
    return json.encode(fields)


def plan(body: bytes) -> Plan:
    """Of the very study that `request` describes."""
    form = Form.of(body)
    _require(form, *_PLAN)
    return stateless.plan(convert(PlanRequest, _fields(form, read_source(form), *_STUDY, *_COURSE, *_PLAN)))


def _fields(form: Form, source: Source, *names: str) -> dict[str, Any]:
    fields = source.fields | form.read(source.known, *names)
    if fields.get("objective") == "responses":
        del fields["objective"]
        if "responses" not in fields:
            raise InputError("Name at least one response.", "responses")
    return fields


def _require(form: Form, *names: str) -> None:
    for name in names:
        if not form.texts.get(name, "").strip():
            raise InputError("Fill this in.", name)


def _checked(new: NewSession, source: Source) -> SpaceSummary:
    with Loaded(new, source.table).by_lines():
        study = create.check(new.spec(), new.options(), stored_study.controls_of(new.controls))
    return stored_study.summarise(study.spec, study)


def _doubts(space: SpaceSummary, budget: int) -> list[str]:
    doubts = []
    if space.constant:
        doubts.append(f"Nothing can be learnt about what never varies: {in_words(space.constant)}.")
    if budget < min(space.effects + 1, _FEWEST_FOR_A_SCREEN):
        doubts.append(f"A budget of {budget:,} is too small for {counted(space.effects, 'effect')}.")
    return doubts


def _suspect(source: Source, new: NewSession) -> str | None:
    if new.candidates is None:
        return None
    carried = new.spec().labels
    factors = [each for each in source.columns if each.kind != "ignored" and each.name not in carried]
    numeric = [each.name for each in factors if each.kind == "number"]
    return suspected_response({each.name: each.distinct for each in factors}, numeric, len(new.candidates))


def _unread_columns(form: Form) -> list[ColumnPreview]:
    cells = {}
    with suppress(InputError):
        if form.table:
            cells = read_frame(form.table, sheet=form.texts.get("sheet") or None).columns
        else:
            cells = {name: each.columns[name] for name, each in split_factors(form.texts.get("factors", "")).items()}
    return [preview_column(name, Column("text", column)) for name, column in cells.items()]
