"""The predicted response: along one factor, over two, and the front among several goals."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from app.dashboard import formats, summary
from app.dashboard.plots.vega import ACCENT, BAD, CROSS, PAPER, WARM, Row, Spec, chart, colours, layer, names, numbers
from app.dashboard.profiles import Curve, Profile, Surface
from core.estimate import Prediction
from core.response import Response

_MOST_FRONTS = 3
_LETTERS_ACROSS, _MOST_LABELS = 20, 10
# The same in every panel, whatever its labels, so that their response axes line up.
_PANEL_PADDING = {"top": 6, "right": 6, "bottom": 46, "left": 54}


def panel(profile: Profile, curve: Curve, response: Response) -> Spec:
    """All panels of one response share its axis."""
    dial, here = curve.dial, profile.here.of(response)
    rows: list[Row] = [
        {"x": dial.place(stop), "stop": at, "allowed": point.allowed, "y": value.predicted}
        | {"lower": value.lower, "upper": value.upper}
        for at, (stop, point) in enumerate(zip(dial.stops, curve.points, strict=True))
        if point and (value := point.of(response))
    ]
    if dial.categorical:
        slanted = sum(len(row["x"]) + 1 for row in rows) > _LETTERS_ACROSS
        x = names("x", None, labelLimit=62, labelAngle=-35 * slanted, labelOverlap=len(rows) > _MOST_LABELS)
    else:
        scale: Spec = {"type": "log" if dial.log else "linear", "domain": [dial.stops[0], dial.stops[-1]]}
        x = numbers("x", None, 4, nice=False, padding=8, **scale)
    y = _of_response("y", response, nice=False, padding=8)
    band = {"x": x, "y": y | {"field": "lower"}, "y2": "upper"}
    dots = {"condition": {"test": "datum.allowed", "value": ACCENT}, "value": PAPER}
    layers = [
        layer("span", "point", {"opacity": 0}, y=y),
        layer("limits", "rule", {"color": BAD, "strokeDash": [5, 3]}, y=y),
    ]
    if dial.categorical:
        layers.append(layer("curve", "rule", {"color": ACCENT, "opacity": 0.25, "strokeWidth": 7}, **band))
    else:
        layers.append(layer("curve", "area", {"color": ACCENT, "opacity": 0.16}, **band))
        layers.append(layer("curve", "line", {"color": ACCENT, "strokeDash": [3, 3], "strokeWidth": 1}, x=x, y=y))
        layers.append(layer("allowed", "line", {"color": ACCENT, "invalid": "break-paths-show-domains"}, x=x, y=y))
    if not dial.continuous:
        layers.append(layer("curve", "point", {"stroke": ACCENT, "opacity": 1, "size": 35}, x=x, y=y, fill=dots))
    layers.append(layer("here", "rule", {"color": WARM, "strokeWidth": 1}, x=x))
    layers.append(layer("here", "circle", {"color": WARM, "opacity": 1, "size": 80}, x=x, y=y))
    limits = [{"y": each} for each in (response.at_least, response.at_most, response.target) if each is not None]
    datasets: dict[str, list[Row]] = {
        "span": [{"y": end} for end in profile.span(response)],
        "limits": limits,
        "curve": rows,
        "here": [{"x": dial.place(profile.here.settings[dial.name]), "y": here and here.predicted}],
    }
    if not dial.categorical:
        datasets["allowed"] = [{"x": row["x"], "y": row["y"] if row["allowed"] else None} for row in rows]
    return chart(245, 190, layers, datasets, autosize={"type": "none", "contains": "padding"}, padding=_PANEL_PADDING)


def heat_map(surface: Surface, response: Response) -> Spec:
    across, up = surface.across, surface.up
    cells = [
        {
            "x": formats.as_given(left),
            "y": formats.as_given(height),
            "settings": summary.as_json({across.name: left, up.name: height}),
            "value": value.predicted,
            "allowed": point.allowed,
            "outside": point.forecast.chance is not None and point.forecast.chance < 0.5,
            "about": f"{summary.rule({across.name: left, up.name: height})}: "
            f"{formats.number(value.predicted, value)} ({formats.interval(value)})",
        }
        for (left, height), point in surface.points.items()
        if point and (value := point.of(response))
    ]
    x = names("x", across.name, [formats.as_given(stop) for stop in across.stops])
    y = names("y", up.name, [formats.as_given(stop) for stop in reversed(up.stops)])
    colour = colours("value", summary.title(response), "right", type=response.scale)
    faded = {"condition": {"test": "datum.allowed", "value": 1}, "value": 0.25}
    layers = [
        layer("cells", "rect", {}, x=x, y=y, fill=colour, fillOpacity=faded, tooltip="about"),
        layer(
            "outside",
            "point",
            {"shape": CROSS, "color": "black", "size": 30, "strokeWidth": 1.2, "opacity": 0.7},
            x=x,
            y=y,
        ),
        layer("here", "circle", {"color": WARM, "stroke": "white", "opacity": 1, "size": 120}, x=x, y=y),
    ]
    here = dict(zip("xy", map(formats.as_given, surface.nearest), strict=True))
    outside = [cell for cell in cells if cell["outside"]]
    return chart(760, 400, layers, {"cells": cells, "outside": outside, "here": [here]})


def fronts(front: Sequence[Prediction], responses: Sequence[Response], numbered: Sequence[Prediction]) -> list[Spec]:
    """One for each of the first few pairs of goals. A point names the control that picks it.

    Only the picked point shows its number, unless some are `numbered` for a table that lists just those.
    """
    goals = [each for each in responses if each.goal and each.name in (front[0].by_response or {})]
    return [_front(front, numbered, *pair) for pair in list(combinations(goals, 2))[:_MOST_FRONTS]]


def _front(front: Sequence[Prediction], numbered: Sequence[Prediction], first: Response, second: Response) -> Spec:
    rows: list[Row] = []
    for at, point in enumerate(front, 1):
        number = numbered.index(point) + 1 if point in numbered else "" if numbered else at
        assert point.by_response is not None
        left, height = point.by_response[first.name], point.by_response[second.name]
        rows.append(
            {"x": left.predicted, "left": left.lower, "right": left.upper}
            | {"y": height.predicted, "low": height.lower, "high": height.upper}
            | {
                "number": number,
                "about": f"Point {at}: {summary.place(point)}",
                "control": summary.pick_id("front", point),
            }
        )
    x, y = _front_axis("x", first, rows), _front_axis("y", second, rows)
    is_picked = "datum.control === picked"
    picked = {"transform": [{"filter": is_picked}]}
    fill = {"condition": {"test": is_picked, "value": WARM}, "value": ACCENT}
    whisker = {"color": WARM, "clip": True}
    layers = [
        layer("front", "circle", {"size": 130, "opacity": 1, "stroke": PAPER}, x=x, y=y, fill=fill, tooltip="about"),
        layer("front", "rule", whisker, x=x | {"field": "left"}, x2="right", y=y) | picked | {"name": "across"},
        layer("front", "rule", whisker, x=x, y=y | {"field": "low"}, y2="high") | picked | {"name": "up"},
        layer("front", "text", {"dx": -12, "dy": -12, "fontWeight": 600}, x=x, y=y, text="number")
        | ({} if numbered else picked),
    ]
    return chart(760, 340, layers, {"front": rows}, params=[{"name": "picked", "value": ""}])


def _front_axis(field: str, response: Response, rows: list[Row]) -> Spec:
    """It spans the points, and not their intervals."""
    domain = [end(row[field] for row in rows) for end in (min, max)]
    title = f"{response.name} ({summary.wish(response)})"
    return _of_response(field, response, domain=domain, padding=20, nice=False) | {"title": title}


def _of_response(field: str, response: Response, **scale: Any) -> Spec:
    title = f"{response.name}, chance" if response.kind == "pass_fail" else summary.title(response)
    return numbers(field, title, 4, type=response.scale, **scale)
