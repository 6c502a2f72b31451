"""A stored study as the text of the form that changes it, and the request that the edited form makes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, product
from typing import Any

from app import json
from app.dashboard.formats import as_given
from app.dashboard.study_form import READERS, Form, known_levels, read_source
from app.files.tables import read_frame
from app.files.typed import write_factors
from app.sessions.stored_study import SessionStudy
from core import limits
from core.errors import InputError

_DEFAULTS = [("scale", "linear"), ("kind", "number"), ("known", False), ("bounds", [None, None])]
_NUMBERED = {"target": "target", "at_least": ">=", "at_most": "<=", "weight": "weight"}
_RELATIONS = {"equals": "=", "at_least": ">=", "at_most": "<="}


def outline(study: SessionStudy) -> dict[str, Any]:
    """The study as a request gives it, with only the first row of a table."""
    spec = replace(study.spec, actions=None, candidates=study.spec.candidates and study.spec.candidates[:1], past=None)
    return json.loads(json.encode(vars(spec) | vars(study.options) | {"controls": study.controls}))


def changes(study: Mapping[str, Any], body: bytes) -> bytes:
    form, known, fields = Form.of(body), known_levels(study), {}
    if form.table or "factors" in form.texts:
        uses = _uses(study)
        if form.table:
            # A use that names a column which is gone would be refused.
            uses = {name: uses[name] for name in read_frame(form.table).columns if name in uses}
        source = read_source(replace(form, uses=uses))
        known, fields = source.known, source.fields
    return json.encode(fields | form.read_changes(known))


def texts_of(study: Mapping[str, Any]) -> dict[str, str]:
    """A stored study's fields as text. One that would not read back the same is left out, and so cannot be edited."""
    known, texts = known_levels(study), {"policy": study["policy"], "repeats": str(study["repeats"]).lower()}
    if isinstance(study["terms"], str):
        texts["terms"] = study["terms"]
    writers: dict[str, Callable[[Any], str]] = {"responses": _each_line(_write_response)}
    if known:
        writers |= {"fixed": _write_settings, "controls": _each_line(_write_control)}
    if factors := study.get("factors"):
        writers |= {"exclude": _each_line(_write_settings), "constraints": _each_line(_write_constraint)}
        study = {**study, "exclude": list(islice(_combinations(study["exclude"]), limits.TERMS_WITHOUT_DESIGN + 1))}
        form = Form({"factors": write_factors(factors)}, _uses(study), b"")
        if _survives(lambda: read_source(form).fields["factors"], factors):
            texts["factors"] = form.texts["factors"]
    for name, write in writers.items():
        text = write(study[name])
        if _survives(partial(READERS[name], text, known), study[name]):
            texts[name] = text
    return texts


def _uses(study: Mapping[str, Any]) -> dict[str, str]:
    """The uses under which a new version of the factors or the table is read as the stored one was."""
    return {name: use for use in ("categorical", "labels") for name in study[use]}


def _survives(read: Callable[[], Any], stored: Any) -> bool:
    try:
        return _essence(read()) == _essence(stored)
    except InputError:
        return False


def _essence(value: Any) -> Any:
    """Without the defaults that are spelt out."""
    if isinstance(value, Mapping):
        return {
            name: _essence(each) for name, each in value.items() if (name, each) not in _DEFAULTS and each is not None
        }
    if isinstance(value, list | tuple):
        return [_essence(each) for each in value]
    return value


def _each_line(write: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda items: "\n".join(map(write, items))


def _combinations(rules: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """A line holds one level of each factor, where a rule may hold several."""
    for rule in rules:
        for levels in product(*(each if isinstance(each, list) else [each] for each in rule.values())):
            yield dict(zip(rule, levels, strict=True))


def _write_settings(settings: Mapping[str, Any]) -> str:
    def written(level: Any) -> str:
        return (
            "..".join(as_given(level.get(end)) for end in ("low", "high"))
            if isinstance(level, dict)
            else as_given(level)
        )

    return ", ".join(f"{name}={written(level)}" for name, level in settings.items())


def _write_control(control: Mapping[str, Any]) -> str:
    return f"{control['count']} x {control.get('name') or _write_settings(control['settings'])}"


def _write_response(response: Mapping[str, Any]) -> str:
    given = _essence(response)
    phrases = [f"{word} {as_given(given[key])}" for key, word in _NUMBERED.items() if key in given]
    phrases += [given[key] for key in ("scale", "kind") if key in given] + ["known"] * ("known" in given)
    if "bounds" in given:
        phrases.append("..".join(map(as_given, given["bounds"])))
    goal = [given["goal"]] if given.get("goal", "target") != "target" else []
    return f"{given['name']}: {', '.join(goal + phrases)}"


def _write_constraint(constraint: Mapping[str, Any]) -> str:
    parts = constraint["sum"]
    total = " + ".join([f"{as_given(w)}*{name}" for name, w in parts.items()] if isinstance(parts, Mapping) else parts)
    bounds = [
        f"{sign} {as_given(constraint[key])}" for key, sign in _RELATIONS.items() if constraint.get(key) is not None
    ]
    return "\n".join(f"{total} {bound}" for bound in bounds)
