"""The forest plot, which stands in a column of the table of effects."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.dashboard.plots.vega import ACCENT, EDGE, PAPER, QUIET, Spec, around, chart, layer, numbers
from core.estimate import Effect

# How many times further out than any established effect the axis follows an interval that is still wide.
_REACH = 2.5
# A group has an axis of its own and stays on one sheet of paper.
_GROUP = 20
# As in results.css: the height of a group's heading, and of a row whose name takes one, two or three lines.
_HEADING, _ROW = 30, {1: 28, 2: 44, 3: 62}
_LETTERS_A_LINE = 30


@dataclass(frozen=True)
class Group:
    established: bool
    effects: Sequence[Effect]
    lines: int
    plot: Spec


def forest(effects: Sequence[Effect]) -> list[Group]:
    reach = _REACH * max((abs(end) for effect in effects if effect.selected for end in _ends(effect)), default=0)
    domain = around([0.0, *(end for effect in effects for end in _ends(effect) if not reach or abs(end) <= reach)])
    groups = []
    for established in (True, False):
        alike = [effect for effect in effects if effect.selected == established]
        for start in range(0, len(alike), _GROUP):
            part = alike[start : start + _GROUP]
            lines = min(max(1 + len(each.name) // _LETTERS_A_LINE + bool(each.aliased_with) for each in part), 3)
            groups.append(Group(established, part, lines, _plot(part, established, domain, _ROW[lines])))
    return groups


def _plot(effects: Sequence[Effect], established: bool, domain: list[float], step: int) -> Spec:
    rows = [
        {"row": at + 0.5, "value": effect.rough, "lower": effect.lower, "upper": effect.upper}
        for at, effect in enumerate(effects)
    ]
    x = numbers("value", None, 4, domain=domain, clamp=True, nice=False)
    x["axis"] |= {"orient": "top", "domain": False, "ticks": False}
    y = {"field": "row", "type": "quantitative", "axis": None, "scale": {"domain": [len(rows), 0], "nice": False}}
    span = {"color": ACCENT, "strokeWidth": 2.5} if established else {"color": EDGE, "strokeWidth": 1.5}
    dot = {"fill": ACCENT, "stroke": PAPER, "size": 85} if established else {"fill": PAPER, "stroke": QUIET, "size": 50}
    layers = [
        layer("zero", "rule", {"color": EDGE}, x=x),
        layer("effects", "rule", span | {"strokeCap": "round"}, x=x | {"field": "lower"}, x2="upper", y=y),
        layer("effects", "point", dot | {"opacity": 1, "strokeWidth": 1.5}, x=x, y=y),
    ]
    return chart(
        280,
        _HEADING + step * len(rows),
        layers,
        {"zero": [{"value": 0}], "effects": rows},
        autosize={"type": "none", "contains": "padding"},
        padding={"top": _HEADING, "bottom": 0, "left": 18, "right": 18},
    )


def _ends(effect: Effect) -> list[float]:
    return [end for end in (effect.lower, effect.rough, effect.upper) if end is not None]
