"""What the specifications share.

Users' text appears only as data and as titles, never in a field's name or an expression.
"""

from collections.abc import Iterable, Mapping
from typing import Any

Spec = dict[str, Any]
Row = dict[str, Any]

# The style sheet's colours, so that a plot follows the theme.
PAPER, WASH, LINE, EDGE, INK, QUIET, ACCENT, WARM, BAD = (
    f"var(--{name})" for name in ("paper", "wash", "line", "edge", "ink", "quiet", "accent", "warm", "bad")
)
DASHED = {"color": QUIET, "strokeDash": [4, 4]}
CROSS = "M-1-1 1 1M-1 1 1-1"
# Vega subtracts the ends of an axis, which must neither overflow nor underflow.
_LARGEST = 1e300
_MARGIN = 0.04
_TEXT = {"labelColor": QUIET, "titleColor": QUIET, "labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": 400}
_CONFIG = {
    "aria": False,
    "background": None,
    "font": "Inter, system-ui, sans-serif",
    "view": {"stroke": None},
    "axis": _TEXT | {"domainColor": EDGE, "tickColor": EDGE, "gridColor": LINE, "labelPadding": 4, "titlePadding": 8},
    "axisX": {"grid": False, "labelAngle": 0, "labelSeparation": 6, "titleLimit": 260},
    "axisY": {"domain": False, "ticks": False, "titleLimit": 200},
    "legend": _TEXT | {"orient": "bottom", "gradientThickness": 10, "offset": 10, "titleLimit": 260},
    "scale": {"zero": False},
    "text": {"color": INK, "fontSize": 11},
}


def chart(width: int, height: int, layers: Iterable[Spec], datasets: Mapping[str, list[Row]], **more: Any) -> Spec:
    """`width` is for a saved report; in a page the plot fills its box. A change of `datasets` alone redraws quickly."""
    return {
        "width": width,
        "height": height,
        "autosize": {"type": "fit", "contains": "padding", "resize": True},
        "padding": 5,
        "config": _CONFIG,
        "datasets": {name: [_drawable(row) for row in rows] for name, rows in datasets.items()},
        "layer": list(layers),
    } | more


def layer(data: str, kind: str, style: Spec, **encoding: Any) -> Spec:
    """Marks of one `kind` for the dataset named `data`. A channel given as text is that field, on the shared scale."""
    channels = {
        channel: {"field": how} if isinstance(how, str) else how for channel, how in encoding.items() if how is not None
    }
    return {"name": f"{data}_{kind}", "data": {"name": data}, "mark": {"type": kind} | style, "encoding": channels}


def numbers(field: str, title: str | None, ticks: int = 5, label: str = ",.12~r", **scale: Any) -> Spec:
    """A numeric position. A log axis has ticks with no label, which get no grid line."""
    faint = {"condition": {"test": "datum.label", "value": 1}, "value": 0}
    axis = {
        "tickCount": ticks * (2 if scale.get("type") == "log" else 1),
        "labelExpr": _labels(label),
        "gridOpacity": faint,
    }
    return {"field": field, "type": "quantitative", "title": title, "scale": scale, "axis": axis}


def colours(field: str, title: str, orient: str = "bottom", **scale: Any) -> Spec:
    legend = {"labelExpr": _labels(",.12~r"), "orient": orient}
    return {
        "field": field,
        "type": "quantitative",
        "title": title,
        "scale": {"scheme": "viridis"} | scale,
        "legend": legend,
    }


def _labels(form: str) -> str:
    """Very large and very small numbers get an exponent."""
    plain = "datum.value == 0 || inrange(abs(datum.value), [1e-5, 1e9])"
    return f"datum.label ? format(datum.value, {plain} ? '{form}' : '.12~e') : ''"


def names(field: str, title: str | None, order: list[str] | None = None, **axis: Any) -> Spec:
    """A channel of names, in this order or else in that of the data."""
    scale = {"scale": {"domain": order}} if order else {}
    axis = {"labelOverlap": "parity", "labelLimit": 110} | axis
    return {"field": field, "type": "nominal", "title": title, "sort": None, "axis": axis} | scale


def around(values: Iterable[float]) -> list[float]:
    """The domain that holds the values, with a margin."""
    held = [_finite(value) for value in values] or [0.0]
    low, high = min(held), max(held)
    margin = max((high - low) * _MARGIN or abs(high) / 10 or 1.0, 1 / _LARGEST)
    return [low - margin, high + margin]


def _finite(value: float) -> float:
    return max(-_LARGEST, min(float(value), _LARGEST)) if abs(value) > 1 / _LARGEST else 0.0


def _drawable(row: Row) -> Row:
    return {name: _finite(value) if isinstance(value, float) else value for name, value in row.items()}
