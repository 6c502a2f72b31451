"""From a form that describes a study to the API's request."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from app.files.tables import ColumnPreview, Table, preview_column, read_table
from app.files.typed import NUMERAL, factors_of, numbered_lines, read_count, read_factors, read_number, read_settings
from app.files.typed_goals import read_constraints, read_responses
from app.inputs.base import Input, parse
from core import limits
from core.errors import InputError

_Text = Annotated[str, Field(max_length=200_000)]
_MOST_FORM_BYTES = 2**21
_COUNTED = re.compile(r"(\d{1,9}) ?[x×*] (.+)")
_STRETCH = re.compile(rf"= ?({NUMERAL}) ?\.\. ?({NUMERAL})(?=[,;]|$)")
Known = Mapping[str, Any]
"""One level of each factor, which tells its kind."""
_Reader = Callable[[str, Known], Any]


def _by(read: Callable[[str, str], Any], name: str) -> _Reader:
    return lambda text, _: read(text, name)


def _settings(name: str) -> _Reader:
    return lambda text, known: read_settings(text, known, name) if text.strip() else {}


def _exclusion(line: str, known: Known) -> dict[str, Any]:
    """Settings, in which a number may be a stretch: `solvent=THF, temp=70..120`."""
    lows, highs = (read_settings(_STRETCH.sub(rf"=\{end}", line), known, "exclude") for end in (1, 2))
    return {name: low if low == highs[name] else {"low": low, "high": highs[name]} for name, low in lows.items()}


def _controls(text: str, known: Known) -> list[dict[str, Any]]:
    """One a line: `4 x blank`, or `2 x ligand=XPhos, temp=90`."""
    controls = []
    for _, line in numbered_lines(text, "controls"):
        count, what = counted.groups() if (counted := _COUNTED.fullmatch(line)) else (1, line)
        which = {"settings": read_settings(what, known, "controls")} if "=" in what else {"name": what.strip()}
        controls.append(which | {"count": int(count)})
    return controls


READERS: dict[str, _Reader] = {
    **dict.fromkeys(("name", "reason", "objective", "terms", "policy", "stop"), lambda text, _: text.strip()),
    **{name: _by(read_count, name) for name in ("budget", "exploration", "seed", "effects")},
    **{name: _by(read_number, name) for name in ("good_enough", "delta", "noise_sd", "difference")},
    "repeats": lambda text, _: text == "true",
    "per_block": lambda text, _: [name.strip() for name in re.split("[,;]", text) if name.strip()],
    "responses": lambda text, _: read_responses(text),
    "constraints": lambda text, _: read_constraints(text),
    "exclude": lambda text, known: [_exclusion(line, known) for _, line in numbered_lines(text, "exclude")],
    **{name: _settings(name) for name in ("fixed", "earlier")},
    "controls": _controls,
}
_OTHER_FIELDS = ("factors", "sheet", "confirmed")


class _Head(Input):
    texts: Annotated[dict[str, _Text], Field(max_length=len(READERS) + len(_OTHER_FIELDS), fail_fast=True)]
    uses: Annotated[dict[str, str], Field(max_length=limits.TERMS_WITHOUT_DESIGN, fail_fast=True)] = {}  # noqa: RUF012


@dataclass(frozen=True)
class Form:
    texts: Mapping[str, str]
    """What each field holds, by the API's name for it."""
    uses: Mapping[str, str]
    """For the columns whose use was chosen: `factor`, `categorical`, `labels` or `ignore`."""
    table: bytes

    @classmethod
    def of(cls, body: bytes) -> "Form":
        """A line of JSON, and then the table's bytes if there is one."""
        line, _, table = body.partition(b"\n")
        if len(line) > _MOST_FORM_BYTES:
            raise InputError(f"The form holds more than {_MOST_FORM_BYTES // 2**20} MB of text.")
        head = parse(_Head, line)
        return cls(head.texts, head.uses, table)

    def used_as(self, use: str) -> list[str]:
        return [name for name, each in self.uses.items() if each == use]

    def read(self, known: Known, *names: str) -> dict[str, Any]:
        """The request's fields, of those in `names` that were filled in."""
        return {name: READERS[name](self.texts[name], known) for name in names if self.texts.get(name, "").strip()}

    def read_changes(self, known: Known) -> dict[str, Any]:
        """The form holds only what was changed, so an empty field clears its option."""
        return {name: READERS[name](text, known) for name, text in self.texts.items() if name in READERS}


def table_in(body: bytes) -> bytes:
    """What decides the cost of reading a form: its table, or else its text."""
    return body.partition(b"\n")[2] or body


@dataclass(frozen=True)
class Source:
    """The typed factors or the table."""

    fields: dict[str, Any]
    """Of the request."""
    known: Known
    columns: list[ColumnPreview] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    table: Table | None = None


def read_source(form: Form) -> Source:
    categorical = form.used_as("categorical")
    if form.table:
        responses = read_responses(form.texts.get("responses", ""))
        table = read_table(
            form.table,
            sheet=form.texts.get("sheet") or None,
            categorical=categorical,
            labels=form.used_as("labels"),
            ignore=form.used_as("ignore"),
            factors=[*form.used_as("factor"), *(each["name"] for each in responses)],
            unused=[each["name"] for each in responses if not each.get("known")],
        )
        fields = {"candidates": table.rows, "categorical": list(table.categorical), "labels": list(table.labels)}
        return Source(fields, known_levels(fields), list(table.preview), list(table.notes), table)
    factors = read_factors(form.texts.get("factors", ""), categorical)
    fields = {"factors": factors_of(factors), "categorical": [name for name in categorical if name in factors]}
    columns = [preview_column(name, column) for name, column in factors.items()]
    return Source(fields, known_levels(fields), columns, [column.note for column in factors.values() if column.note])


def known_levels(study: Mapping[str, Any]) -> Known:
    if rows := study.get("candidates"):
        return rows[0]
    return {name: 0 if isinstance(each, Mapping) else each[0] for name, each in (study.get("factors") or {}).items()}
