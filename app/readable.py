"""Estimates, predictions, designs and plans as text, which both commands print."""

from collections.abc import Iterable, Iterator, Sequence
from io import StringIO

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from app.stateless import DesignView
from core.estimate import Effect, Estimate, Forecast, Interval, Predicted, Prediction, ranked
from core.messages import counted
from core.planning.result import Plan
from core.points import Points
from core.space import Space
from core.space.levels import level_name
from core.space.spec import Settings

Part = Text | Table
# A pipe or a file has no width to wrap at.
UNWRAPPED = 1_000
OPEN_EFFECTS_SHOWN = 8
NAMES_SHOWN = 20
_WORDS = ("Effect", "Status", "Settings")


def write(console: Console, parts: Iterable[Part]) -> None:
    for part in parts:
        console.print(part, soft_wrap=isinstance(part, Text))


def as_text(parts: Iterable[Part]) -> str:
    text = StringIO()
    write(Console(file=text, width=UNWRAPPED, color_system=None), parts)
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())


def plain(text: str, style: str = "") -> Text:
    """Users' text as text: no markup and no escape codes."""
    return Text("".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text), style)


def cut(parts: Sequence[str]) -> str:
    more = f" and {len(parts) - NAMES_SHOWN:,} more" if len(parts) > NAMES_SHOWN else ""
    return ", ".join(parts[:NAMES_SHOWN]) + more


def of_estimate(estimate: Estimate, delta: float, *, every: bool) -> Iterator[Part]:
    """With `every` effect, or only the leading ones."""
    if estimate.n:
        yield from _findings(estimate)
        effects, level = ranked(estimate.effects), f"{100 * (1 - delta):.10g}% interval"
        shown = effects if every else effects[: sum(each.selected for each in effects) + OPEN_EFFECTS_SHOWN]
        title = "Effects" if len(shown) == len(effects) else "Leading effects (--all lists the rest)"
        yield from _table(title, [_effect_row(each, level) for each in shown])
    title = "The front: no other setting is better in every goal" if estimate.front else "Best candidates"
    yield from _table(title, list(map(_candidate_row, estimate.front or estimate.top)))
    yield from _notes(estimate.notes)


def of_forecasts(settings: Sequence[Settings], forecasts: Sequence[Forecast]) -> Iterator[Part]:
    rows = [
        _predicted(each) | {"One new run": _span(each.single_lower, each.single_upper), "Settings": _settings(where)}
        for where, each in zip(settings, forecasts, strict=True)
    ]
    return _table("Predictions", rows)


def of_design(design: DesignView, space: Space, top: int) -> Iterator[Part]:
    uniform, gain = _number(design.uniform_worst_variance), design.uniform_worst_variance / design.worst_variance
    yield plain(f"Worst variance of an effect: {_number(design.worst_variance)}, for one response with noise 1.")
    yield plain(f"No design can go below {_number(design.lower_bound)} (gap {design.gap:.3%}).")
    yield plain(f"Uniform sampling gives {uniform}, and needs {gain:.2f} times as many responses.")
    if design.weights is not None:
        weights = np.array(design.weights)
        used = np.count_nonzero(weights)
        heaviest = np.argsort(-weights.round(12), kind="stable")[: min(top, used)]
        yield from _table(
            f"The heaviest {len(heaviest):,} of {used:,} candidates in use ({len(weights):,} in all)",
            [
                {"Candidate": str(row), "Weight": _number(weights[row]), "Settings": _settings(each)}
                for row, each in zip(heaviest, space.settings(Points.listed(heaviest)), strict=True)
            ],
        )
    yield from _notes(design.notes)


def of_plan(plan: Plan) -> Iterator[Part]:
    rows = [
        {
            "Budget": f"{each.budget:,}",
            "Finds all": f"{each.chance:.0%}",
            "Margin": f"{each.lower:.0%} to {each.upper:.0%}",
            "Share found": f"{each.share_found:.0%}",
            "Any false effect": f"{each.false_chance:.0%}",
            "Simulations": f"{each.runs:,}",
        }
        for each in plan.budgets
    ]
    yield plain(plan.summary, "bold")
    yield from _table("Chances by budget", rows)
    yield from _notes(plan.notes)


def _findings(estimate: Estimate) -> Iterator[Part]:
    subject = "" if estimate.response is None else f" to {estimate.response}"
    if matter := [f"{each.name} ({each.share:.0%})" for each in estimate.factors if each.matters]:
        yield plain(f"Factors that matter{subject}, with their share of the variation: {cut(matter)}.", "bold")
        if others := [each.name for each in estimate.factors if not each.matters]:
            yield plain(f"Not shown to matter: {cut(others)}.")
    elif estimate.factors:
        yield plain(f"No factor is shown to matter{subject}.", "bold")
    sizes = {"noise": estimate.noise_sd, "intercept": estimate.intercept}
    known = "".join(f"; {name} {_number(size)}" for name, size in sizes.items() if size is not None)
    yield plain(f"{counted(estimate.n, 'response')}{known}.")
    yield plain(
        f"Established: {sum(each.selected for each in estimate.effects):,} of {len(estimate.effects):,} effects."
    )
    if estimate.settled:
        yield plain(f"Settled: nothing on offer beats the best by more than {_number(estimate.good_enough)}.")
    elif estimate.settled is not None and estimate.best:
        yield plain("Not settled: a better setting may still be found.")


def _effect_row(effect: Effect, level: str) -> dict[str, str]:
    if effect.selected:
        status = "established"
    elif effect.aliased_with and effect.lower is None:
        status = f"aliased with {', '.join(effect.aliased_with[:3])}"
    else:
        status = "not established" + ("" if effect.evidence is None else f" (evidence {effect.evidence:.0%})")
    per_unit, ratio = (effect.per_unit, effect.ratio) if effect.selected else (None, None)
    return {
        "Effect": effect.name,
        "Estimate": _number(effect.rough),
        level: _span(effect.lower, effect.upper),
        "Per unit": _number(per_unit.estimate if per_unit else None),
        "Ratio": _with_span(ratio.estimate, ratio) if ratio else "",
        "Status": status,
    }


def _candidate_row(each: Prediction) -> dict[str, str]:
    return _predicted(each) | {
        "Measured": f"{each.responses:,}",
        "Observed": "" if len(each.by_response or ()) > 1 else _number(each.observed),
        "Tied": "yes" * each.tied,
        "Candidate": "" if each.candidate is None else str(each.candidate),
        "Settings": _settings(each.settings),
    }


def _predicted(each: Prediction | Forecast) -> dict[str, str]:
    """A cell for each named response, or else two for the only one."""
    cells = {"Predicted": _number(each.predicted), "Interval": _span(each.lower, each.upper)}
    if each.by_response:
        # The space keeps a response's column apart from one of the same name.
        cells = {f" {name}": _with_span(one.predicted, one) for name, one in each.by_response.items()}
    return cells | {"Meets the limits": "" if each.chance is None else f"{each.chance:.0%}"}


def _table(title: str, rows: Sequence[dict[str, str]]) -> Iterator[Part]:
    """Columns with nothing in them are left out. Words are set left, and numbers right."""
    if names := [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]:
        columns = [
            Column(plain(name), justify="left" if name in _WORDS else "right", overflow="fold") for name in names
        ]
        table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for row in rows:
            table.add_row(*(plain(row[name]) for name in names))
        yield from (Text(), plain(title, "bold"), table)


def _notes(notes: Sequence[str]) -> list[Part]:
    return [Text(), *(plain(f"Note: {note}") for note in notes)] if notes else []


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def _span(lower: float | None, upper: float | None) -> str:
    return "" if lower is None or upper is None else f"{_number(lower)} to {_number(upper)}"


def _with_span(value: float, bounds: Interval | Predicted) -> str:
    return _number(value) + (f" ({_span(bounds.lower, bounds.upper)})" if bounds.lower != bounds.upper else "")


def _settings(settings: Settings) -> str:
    if isinstance(settings, dict):
        return cut([f"{name}={level_name(level)}" for name, level in settings.items() if level is not None])
    return cut([_number(value) for value in settings])
