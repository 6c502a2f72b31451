"""A session in plain words, and the parts of wide settings that are worth showing."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from itertools import islice
from typing import Any

from app import json
from app.dashboard.formats import as_given, in_words, interval, number, percent, response
from app.sessions.browse import Withdrawal
from app.sessions.findings import Findings, evenly
from app.sessions.views import Session
from core.estimate import Estimate, Predicted, Prediction
from core.messages import counted
from core.response import Response
from core.space.factor import Factor
from core.space.spec import Level, Settings

_AIMS = {"maximize": "Highest response", "minimize": "Lowest response", "estimate": "Effects only"}
_MOST_LEVELS = 1_000
_LETTERS_ON_PAPER = 80
_FINISHED_AS = {"settled": "the answer is settled"}


def state(session: Session) -> str:
    """The phase, or `paused` where that is what holds the session up."""
    return "paused" if session.paused and session.phase not in ("finished", "failed") else session.phase


def aim(session: Session) -> str:
    if not session.responses:
        return _AIMS[session.objective]
    return in_words([each.name for each in session.responses], 3)


def title(of: Response) -> str:
    return "Response" if of.name == "value" else of.name


def wish(of: Response) -> str:
    """What is asked of a response."""
    goal = f"target {as_given(of.target)}" if of.goal == "target" else of.goal
    shown = percent if of.kind == "pass_fail" else as_given
    parts = [
        goal,
        of.at_least is not None and f"at least {shown(of.at_least)}",
        of.at_most is not None and f"at most {shown(of.at_most)}",
        of.scale == "log" and "on a log scale",
        of.weight is not None and f"weight {as_given(of.weight)}",
    ]
    return ", ".join(part for part in parts if part) or "only recorded"


def has_goal(session: Session) -> bool:
    return any(each.goal for each in session.responses) if session.responses else session.objective != "estimate"


def activity(session: Session, waiting: bool = False) -> str:
    """What the session is doing, and why."""
    counts = session.counts
    match state(session):
        case "designing":
            return "Working out which candidates are the most informative to measure. A large table takes a minute."
        case "failed":
            return "No design could be made, so this session cannot measure anything."
        case "paused":
            return "Paused: nothing new is handed out, but results are still taken."
        case "finished":
            imported = f" and {counted(counts.imported)} imported" if counts.imported else ""
            done = counted(counts.completed, "response") + imported
            if counts.imported and not counts.completed:
                done = counted(counts.imported, "imported response")
            return f"Finished after {done} ({_FINISHED_AS.get(session.cause or '', session.cause)})."
        case _ if waiting:
            return f"Waiting for {counted(counts.pending, 'result')}: until then nothing more can be handed out."
        case "adapting":
            return "Adapting: each batch is chosen from the responses so far."
        case "committed":
            after = f" after {counted(session.commitment.responses, 'response')}" if session.commitment else ""
            chosen = "best setting" if session.repeats else "best settings not yet measured"
            return f"Committed{after}: the rest of the budget goes to the {chosen}."
    return "Exploring: measurements are spread to learn every effect."


def mattering(estimate: Estimate) -> list[str]:
    return [factor.name for factor in estimate.factors if factor.matters]


def verdict(session: Session, estimate: Estimate) -> str:
    """What has been found."""
    if not estimate.n:
        return "The design is being solved." if session.phase == "designing" else "Nothing has been measured yet."
    yet = "" if session.phase == "finished" else " yet"
    subject = f"The {estimate.response}" if session.responses else "The response"
    found = f"No factor stands out from the noise{yet}."
    if names := mattering(estimate):
        found = f"{subject} depends on {in_words(names)}."
    best = estimate.best
    if best is None and estimate.front:
        return f"{found} The best trade-offs are {counted(len(estimate.front), 'setting')}, shown below."
    if best is None or not has_goal(session):
        return found
    if best.lower is None:
        return f"{found} It is too early to say what the best setting gives."
    found += f" The best setting should give about {number(best.predicted, best)} ({interval(best)})"
    if best.chance is None:
        return f"{found}."
    return f"{found}, and meets the limits with a chance of {percent(best.chance)}."


def lag(session: Session, findings: Findings) -> str:
    if findings.revision >= session.revision:
        return ""
    return f"The results shown rest on {counted(findings.estimate.n, 'response')}, and are being updated."


def rule(where: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {as_given(level)}" for name, level in where.items())


def place(entry: Withdrawal | Prediction) -> str:
    return rule(entry.settings) if isinstance(entry.settings, dict) else f"candidate {entry.candidate}"


def forecast(stored: Mapping[str, Any]) -> Predicted:
    return Predicted(stored["predicted"], stored["lower"], stored["upper"])


def columns(settings: Settings) -> list[str]:
    return list(settings) if isinstance(settings, dict) else [f"x{at}" for at in range(len(settings))]


def telling_columns(candidates: Sequence[Prediction], estimate: Estimate, most: int) -> list[str]:
    """All, if they fit. Otherwise those that matter, and then those in which the candidates differ."""
    names = columns(candidates[0].settings)
    if len(names) <= most:
        return names
    known = set(names)
    leading = [name for name in mattering(estimate) if name in known]
    rows = [levels(each.settings, names, exact=True) for each in candidates]
    differing = [name for name, *seen in zip(names, *rows, strict=True) if len(set(seen)) > 1]
    kept = set(islice(dict.fromkeys([*leading, *differing] or names), most))
    return [name for name in names if name in kept]


def fits_paper(candidates: Sequence[Prediction], names: Sequence[str]) -> bool:
    """Whether these columns and the predictions fit across a page, with no word broken."""
    rows = [levels(each.settings, names) for each in candidates]
    widths = [
        max(len(word) for cell in column for word in cell.split(" ")) for column in zip(names, *rows, strict=True)
    ]
    return sum(width + 2 for width in widths) + 12 * max(len(candidates[0].by_response or ()), 1) <= _LETTERS_ON_PAPER


def some_of(front: Sequence[Prediction], most: int) -> list[Prediction]:
    return [front[at] for at in evenly(len(front), most)]


def levels(settings: Settings, names: Sequence[str], exact: bool = False) -> list[str]:
    """Only the numbers of `actions`, which are seldom round, are ever cut short."""
    if isinstance(settings, dict):
        return [as_given(settings.get(name)) for name in names]
    return [(as_given if exact else response)(settings[int(name[1:])]) for name in names]


def as_json(value: Any) -> str:
    return json.dumps(value)


def named(names: Sequence[str]) -> dict[str, str]:
    """A menu of names."""
    return dict(zip(names, names, strict=True))


def level_options(levels: Sequence[Level]) -> dict[str, str]:
    """A menu whose values are JSON."""
    return {as_json(level): as_given(level) for level in levels}


def level_rules(factors: Sequence[Factor]) -> dict[str, str]:
    """A menu of each factor's levels as rules; empty where they are too many for one."""
    listed = [each for each in factors if not each.is_range]
    if sum(each.live for each in listed) > _MOST_LEVELS:
        return {}
    return {
        as_json({each.name: level}): f"{each.name}: {as_given(level)}"
        for each in listed
        for level in each.levels[: each.live]
    }


def key(kind: str, content: Any) -> str:
    """An element's id that follows its content, so that a live update cannot turn one row's control into another's."""
    return f"{kind}-{blake2b(json.encode(content), digest_size=6).hexdigest()}"


def pick_id(table: str, prediction: Prediction) -> str:
    return key(table, [prediction.candidate, prediction.settings])
