"""How a study goes: its responses in order, how well they are predicted, its design, and its chances beforehand."""

import numpy as np

from app.dashboard import formats, summary
from app.dashboard.plots.vega import (
    ACCENT,
    BAD,
    CROSS,
    DASHED,
    INK,
    PAPER,
    WARM,
    Row,
    Spec,
    around,
    chart,
    layer,
    numbers,
)
from app.sessions.findings import Findings, Weights
from app.sessions.views import Session
from core.arrays import Bools, Floats
from core.planning.result import Plan
from core.response import Response

_DESIGN, _CHOSEN, _HELD_OUT = "From the design", "Chosen or imported", "Response"
_OUTLIER, _BEYOND = "Looks like an outlier", "Outlier, off the scale"
# Shape, fill and stroke. They differ in shape, so that none relies on its colour.
_MARKS = {
    _DESIGN: ("circle", PAPER, ACCENT),
    _CHOSEN: ("diamond", WARM, WARM),
    _HELD_OUT: ("circle", ACCENT, ACCENT),
    _OUTLIER: (CROSS, PAPER, BAD),
    _BEYOND: (f"{CROSS}M-1.6-1.6H1.6V1.6H-1.6Z", PAPER, BAD),
}


def responses(session: Session, findings: Findings) -> Spec:
    trace, last = findings.trace, max(len(findings.trace.sequences), 10)
    domain = _response_domain(findings.response, trace.values, trace.outlying)
    marks = [
        {
            "x": position + 1,
            "y": value,
            "kind": _kind(value, domain, odd, _DESIGN if drawn else _CHOSEN),
            "about": f"Measurement {trace.sequences[position]}: {formats.response(value)}",
        }
        for position, value, odd, drawn in zip(
            trace.shown.tolist(), trace.values.tolist(), trace.outlying, trace.from_design, strict=True
        )
    ]
    record = [] if trace.record is None else zip(marks, trace.record.tolist(), strict=True)
    commitments = [session.commitment] if session.commitment else []
    since = [
        {"x": int(np.searchsorted(trace.sequences, each.sequence)) + 0.5, "end": 1.02 * last} for each in commitments
    ]
    x = numbers("x", "Responses, in order", domain=[0, 1.02 * last], nice=False)
    y = numbers(
        "y", summary.title(findings.response), type=findings.response.scale, domain=domain, clamp=True, nice=False
    )
    flag = {"text": "Committed", "y": -8, "fontWeight": 600}
    layers = [
        layer("since", "rect", {"color": WARM, "opacity": 0.07}, x=x, x2="end"),
        layer("since", "rule", DASHED, x=x),
        layer("since", "text", flag, x=x),
        layer("record", "line", {"color": INK, "strokeWidth": 1.25, "interpolate": "step-after"}, x=x, y=y),
        _points(marks, x, y),
    ]
    steps = [{"x": mark["x"], "y": best} for mark, best in record]
    return chart(760, 330, layers, {"since": since, "record": steps, "marks": marks})


def agreement(findings: Findings) -> Spec:
    holdout = findings.holdout
    assert holdout is not None
    sequences = findings.trace.sequences[holdout.positions]
    outlying = np.isin(sequences, findings.estimate.outliers)
    domain = _response_domain(
        findings.response, np.concatenate([holdout.observed, holdout.predicted]), np.tile(outlying, 2)
    )
    marks = [
        {
            "x": predicted,
            "y": observed,
            "kind": _kind(observed, domain, odd, _HELD_OUT),
            "about": f"Measurement {sequence}: predicted {formats.response(predicted)}, "
            f"observed {formats.response(observed)}",
        }
        for sequence, predicted, observed, odd in zip(
            sequences, holdout.predicted.tolist(), holdout.observed.tolist(), outlying, strict=True
        )
    ]
    x, y = (
        numbers(*each, type=findings.response.scale, domain=domain, clamp=True, nice=False)
        for each in (("x", "Predicted"), ("y", "Observed"))
    )
    layers = [layer("equal", "line", DASHED | {"strokeWidth": 1}, x=x, y=y), _points(marks, x, y)]
    return chart(480, 340, layers, {"equal": [{"x": end, "y": end} for end in domain], "marks": marks})


def weights(design: Weights) -> Spec:
    """Each weight as a multiple of the uniform one."""
    size = int(design.ranks[-1]) + 1
    multiples = (design.values * size).tolist()
    steps = [{"x": x, "y": y} for x, y in zip([*design.ranks.tolist(), size], [*multiples, multiples[-1]], strict=True)]
    x = numbers("x", "Candidates, heaviest first", min(size, 5), nice=False)
    y = numbers("y", "Weight, uniform = 1", 4, zero=True) | {"stack": None}
    area = {"color": ACCENT, "fillOpacity": 0.16, "interpolate": "step-after", "line": {"color": ACCENT}}
    layers = [layer("steps", "area", area, x=x, y=y), layer("uniform", "rule", DASHED, y=y)]
    return chart(760, 200, layers, {"steps": steps, "uniform": [{"y": 1}]})


def chances(plan: Plan) -> Spec:
    curve = [
        {"x": each.budget, "y": each.chance, "lower": each.lower, "upper": each.upper}
        | {"about": f"{each.budget:,}: {formats.percent(each.chance)}"}
        for each in plan.budgets
    ]
    own = [{"x": plan.at_budget.budget}] if plan.at_budget else []
    x, y = numbers("x", "Budget", zero=True), numbers("y", "Chance of finding them all", label=".0%", domain=[0, 1])
    layers = [
        layer("power", "rule", DASHED, y=y),
        layer("own", "rule", DASHED, x=x),
        layer("own", "text", {"text": "Your budget", "y": -8, "fontWeight": 600}, x=x),
        layer("curve", "area", {"color": ACCENT, "opacity": 0.15}, x=x, y=y | {"field": "lower"}, y2="upper"),
        layer("curve", "line", {"color": ACCENT}, x=x, y=y),
        layer("curve", "circle", {"color": ACCENT, "opacity": 1, "size": 55}, x=x, y=y, tooltip="about"),
    ]
    return chart(760, 280, layers, {"curve": curve, "own": own, "power": [{"y": plan.power}]})


def _kind(value: float, domain: list[float], outlying: bool, usual: str) -> str:
    if not outlying:
        return usual
    return _OUTLIER if domain[0] <= value <= domain[1] else _BEYOND


def _points(marks: list[Row], x: Spec, y: Spec) -> Spec:
    """With a legend of the kinds that occur."""
    kinds = [kind for kind in _MARKS if any(mark["kind"] == kind for mark in marks)]
    legend = None if kinds == [_HELD_OUT] else {"title": None, "columns": 2, "symbolSize": 45}
    channels = {
        channel: {
            "field": "kind",
            "legend": legend,
            "scale": {"domain": kinds, "range": [_MARKS[k][at] for k in kinds]},
        }
        for at, channel in enumerate(("shape", "fill", "stroke"))
    }
    style = {"size": 36, "strokeWidth": 1.4, "opacity": 0.9}
    return layer("marks", "point", style, x=x, y=y, tooltip="about", **channels)


def _response_domain(response: Response, values: Floats, outlying: Bools) -> list[float]:
    """Outliers stretch the axis only so far, or one slip of the keyboard would flatten the plot."""
    log = response.scale == "log"
    places = np.log10(values.clip(1e-250, 1e250)) if log else values
    low, high = around(places[~outlying].tolist())
    ends = around(places[~outlying | ((2 * low - high <= places) & (places <= 2 * high - low))].tolist())
    return [10**end for end in ends] if log else ends
