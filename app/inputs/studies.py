"""Requests that describe what can be measured."""

import secrets
from dataclasses import fields, replace
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from app.inputs.base import (
    FIRST_FAULT,
    NO_NUL,
    AnySettings,
    Budget,
    Input,
    LeaseSeconds,
    Level,
    Name,
    Numbers,
    Row,
    must_be,
)
from core import limits
from core.errors import InputError
from core.options import DesignName, EstimatorName, Objective, Options, PolicyName, Sampling, Stop
from core.response import Response
from core.space.constraints import MOST_CONSTRAINTS
from core.space.spec import SpaceSpec

MOST_RESPONSES = 20
MOST_CONTROLS = 1_536

_ROWS = Field(max_length=limits.CANDIDATES, fail_fast=True)
_COLUMNS = Field(max_length=limits.TERMS_WITHOUT_DESIGN, fail_fast=True)
_Levels = Annotated[list[Level], _ROWS]
_Positive = Annotated[float, Field(gt=0)]
_Seed = Annotated[int, Field(ge=0, lt=2**63, default_factory=lambda: secrets.randbelow(2**31))]
_FACTORS: dict[str, Any] = {"ligand": ["XPhos", "SPhos", "RuPhos"], "temp": [90, 105, 120]}

Title = Annotated[str, Field(min_length=1, max_length=200, pattern=NO_NUL)]
Names = Annotated[list[str], _COLUMNS]
LevelsByName = Annotated[dict[str, Level], _COLUMNS]
Value = Annotated[
    bool | float | Annotated[str, Field(max_length=100)],
    must_be("a finite number, true or false, or text such as <0.05"),
]
Candidates = Annotated[list[Row], _ROWS]
Terms = Annotated[
    Literal["auto", "main", "interactions", "quadratic"] | Names,
    must_be("auto, main, interactions, quadratic, or a list of terms"),
]
# The core checks what a range and a constraint hold, and can name the factor that is at fault.
_Range = Annotated[dict[str, Level | None], Field(max_length=10, fail_fast=True)]
Factors = Annotated[
    dict[str, Annotated[_Levels | _Range, must_be("a list of levels, or a range with low and high")]], FIRST_FAULT
]
Exclusions = Annotated[list[Annotated[dict[str, Level | _Levels | _Range], FIRST_FAULT]], _ROWS]
_Column = Annotated[list[Value | None], _ROWS]
GoodEnough = Annotated[float, Field(ge=0)]


class Constraint(Input):
    sum: Annotated[Names | Annotated[dict[str, float], _COLUMNS], must_be("a list of factors, or their weights")]
    """The factors to add up: a list, or an object of weights."""
    equals: float | None = None
    """What the sum must be, as in a mixture."""
    at_most: float | None = None
    """The most that the sum may be."""
    at_least: float | None = None
    """The least that the sum may be."""


Constraints = Annotated[list[Constraint], Field(max_length=MOST_CONSTRAINTS, fail_fast=True)]
_Prices = Annotated[dict[str, float | Annotated[dict[str, float], _ROWS]], _COLUMNS]


class ResponseInput(Input):
    name: Title
    """The name under which its values are given."""
    goal: Literal["maximize", "minimize", "target"] | None = None
    """With no goal and no limit, the response is only recorded and analysed."""
    target: float | None = None
    """The value to hit, with the goal `target`."""
    weight: float | None = None
    """The worth of one unit. A weight on every goal asks for one compromise, and not the whole front."""
    at_least: float | None = None
    """A limit on the mean; for `pass_fail`, on the chance of true."""
    at_most: float | None = None
    """A limit on the mean; for `pass_fail`, on the chance of true."""
    bounds: Annotated[list[float | None], Field(min_length=2, max_length=2)] = [None, None]  # noqa: RUF012
    """The least and the most that it can physically be; null for no bound."""
    scale: Literal["linear", "log"] = "linear"
    """With `log`, effects are ratios."""
    kind: Literal["number", "pass_fail"] = "number"
    """The values of `pass_fail` are true and false."""
    known: Annotated[bool | _Prices, must_be("true, or an object of prices for each level or unit")] = False
    """Not measured: true for the candidates' column of this name, or prices for each level or unit of some factors."""

    def response(self) -> Response:
        values: dict[str, Any] = {**vars(self), "bounds": tuple(self.bounds)}
        return Response(**values)


Responses = Annotated[list[ResponseInput], Field(max_length=MOST_RESPONSES, fail_fast=True)]


class Control(Input):
    settings: AnySettings | None = None
    """Settings of the study to repeat in every block."""
    name: Title | None = None
    """In place of settings, for a control outside the factors, such as a blank. It is never ranked."""
    count: Annotated[int, Field(ge=1, le=MOST_CONTROLS)] = 1
    """How many in each block."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        one_of(self, "settings", "name")
        return self


Controls = Annotated[list[Control], Field(max_length=100, fail_fast=True)]


class TableInput(Input):
    actions: Annotated[list[Numbers], _ROWS] | None = None
    """K rows of d numbers, used as given and with no intercept."""
    candidates: Candidates | None = None
    """K objects. Text and booleans are categorical; numbers are scaled to [-1, 1]."""
    terms: Terms = "auto"
    """`auto` allows for curvature, and `main` means straight lines. A list names them: `temp:ligand`, `temp^2`."""
    categorical: Names = []  # noqa: RUF012 (pydantic copies defaults)
    """Columns of numbers to treat as levels."""
    labels: Names = []  # noqa: RUF012
    """Columns that are carried along in the settings and not modelled."""

    def spec(self) -> SpaceSpec:
        """Columns that hold blocks or known responses are no factors."""
        values = shared(self, SpaceSpec)
        known = [each.name for each in getattr(self, "responses", ()) if each.known is True]
        carried = [*getattr(self, "blocks", ()), *(known if self.candidates else ())]
        values["labels"] = list(dict.fromkeys([*self.labels, *carried]))
        return SpaceSpec(**values)


class SpaceInput(TableInput):
    factors: Factors | None = None
    """Each factor's levels, or its range: `low` and `high`, with an optional `step` and `scale: "log"`."""
    exclude: Exclusions = []  # noqa: RUF012
    """With `factors`: combinations to leave out, each naming for some factors a level, a list, or `low` and `high`."""
    constraints: Constraints = []  # noqa: RUF012
    """Limits on sums of numeric factors, as for a mixture."""


class EstimatorInput(Input):
    objective: Objective = "maximize"
    """The goal of the one response. `estimate` only learns the effects, and never commits."""
    responses: Responses = []  # noqa: RUF012
    """Several responses, or one with a scale, bounds or a target. Their goals take the place of `objective`."""
    good_enough: GoodEnough | None = None
    """The gain, in the response's units, that is not worth more measurements; by default the estimated noise."""
    fixed: LevelsByName = {}  # noqa: RUF012
    """Offer and recommend only these levels."""
    estimator: EstimatorName = "popart"
    delta: Annotated[float, Field(ge=1e-9, lt=1)] = 0.05
    """The intervals hold for all effects at once with probability 1 − delta."""
    noise_sd: Annotated[float, Field(ge=0)] | None = None
    """Only the paper's variants need it."""
    response_bound: _Positive | None = None
    """The largest size of a mean response. Only the paper's variants need it."""
    sparsity: Annotated[int, Field(ge=1, le=limits.TERMS_WITHOUT_DESIGN)] | None = None
    """How many effects are not zero. Only the paper's variants need it."""

    def options(self) -> Options:
        options = with_objective(Options(**shared(self, Options)))
        if "objective" in self.model_fields_set and options.objective != self.objective:
            message = f"objective: {self.objective} contradicts the goals of the responses. Leave it out."
            raise InputError(message, "objective")
        return options


class OptionsInput(EstimatorInput):
    exploration: Annotated[Literal["auto", "theory"] | Budget, must_be("auto, theory or a number of responses")] = (
        "auto"
    )
    """When to commit: on the evidence, by the paper's formula, or after this many responses."""
    policy: PolicyName = "explore_then_commit"
    design: DesignName = "popart"
    """The distribution that exploration draws from; `popart` is μ*."""
    sampling: Sampling = "balanced"
    repeats: bool = True
    """False measures no candidate twice, but for controls and the queue."""
    stop: Stop = "budget"
    """`settled` finishes the session as soon as its answer is settled."""
    per_block: Names = []  # noqa: RUF012
    """Factors that are hard to change. The service chooses one level of each for a whole block."""
    seed: _Seed
    """Random unless given."""


class NewSession(OptionsInput, SpaceInput):
    """Exactly one of `actions`, `candidates` and `factors`, and a budget."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "Coupling", "factors": _FACTORS, "budget": 30}]})

    budget: Budget
    """Responses to collect in all."""
    name: Name | None = None
    lease_seconds: LeaseSeconds = 86_400
    """A measurement with no response after this long is offered again."""
    controls: Controls = []  # noqa: RUF012
    """Added to every block. They use none of the budget."""


class DesignRequest(SpaceInput):
    model_config = ConfigDict(json_schema_extra={"examples": [{"actions": [[1, 0], [0, 1], [1, 1]]}]})

    design: DesignName = "popart"
    tolerance: Annotated[float, Field(ge=1e-9, le=1)] = 1e-3
    """The solver stops at this certified gap."""


class EstimateRequest(EstimatorInput, TableInput):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"candidates": [{"temp": t} for t in (90, 90, 120, 120)], "values": [4.1, 3.9, 8.0, 8.2]}]
        }
    )

    values: Annotated[
        _Column | Annotated[dict[str, _Column], Field(min_length=1, max_length=MOST_RESPONSES)],
        must_be("a list of values, or an object of such lists"),
    ]
    """One value a row, or such a list for each response by its name. Null is a gap."""
    response: Title | None = None
    """The response whose effects to report; by default the first."""
    blocks: Annotated[list[str], Field(max_length=20, fail_fast=True)] = []  # noqa: RUF012
    """Columns that are blocks: rows that agree in them may share a shift."""
    per_block: Names = []  # noqa: RUF012
    """Factors that were set once for each block."""
    top: Annotated[int, Field(ge=1, le=100)] = 5
    """How many of the best candidates to report."""
    settings: Annotated[list[AnySettings], Field(max_length=limits.MEASUREMENTS_PER_CALL, fail_fast=True)] = []  # noqa: RUF012
    """Where to predict the response."""

    def options(self) -> Options:
        """Without `responses`, the values declare them: the objective is the first's, and others are only analysed."""
        options = super().options()
        columns = self.values if isinstance(self.values, dict) else {"value": self.values}
        verdicts = {name for name, column in columns.items() if {*map(type, column)} - {type(None)} == {bool}}
        if options.responses or not (verdicts or isinstance(self.values, dict)):
            return options
        goal = None if options.objective == "estimate" else options.objective
        declared = (
            Response(name, goal=None if at else goal, kind="pass_fail" if name in verdicts else "number")
            for at, name in enumerate(columns)
        )
        return replace(options, responses=tuple(declared))


class PlanRequest(OptionsInput, SpaceInput):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"factors": _FACTORS, "noise_sd": 1, "difference": 2, "effects": 1}]}
    )

    noise_sd: _Positive
    """How much repeated measurements of one candidate scatter."""
    difference: _Positive | None = None
    """The smallest change that matters, from a factor's low to its high setting or from its worst to its best level."""
    effect_size: _Positive | None = None
    """In place of `difference`: half of it."""
    response: Title | None = None
    """The response that these sizes are about; by default the first."""
    budget: Budget | None = None
    """A budget of your own to judge."""
    effects: Annotated[int, Field(ge=1, le=limits.TERMS)]
    """How many effects are of that size."""
    budgets: Annotated[list[Budget], Field(min_length=1, max_length=20)] | None = None
    """The budgets to try; chosen to span the answer unless given."""
    power: Annotated[float, Field(gt=0, lt=1)] = 0.8
    """The chance of finding them all that `budget_needed` must reach."""
    runs: Annotated[int, Field(ge=10, le=2_000)] | None = None
    """Simulated studies for each budget."""


def one_of(values: Input, *names: str) -> None:
    if sum(getattr(values, name) is not None for name in names) != 1:
        raise ValueError(f"give exactly one of {', '.join(names[:-1])} and {names[-1]}")


def shared(source: Input, target: type) -> dict[str, Any]:
    """The fields that `source` has in common with one of the core's dataclasses. Tables are not copied."""
    values = {field.name: getattr(source, field.name) for field in fields(target) if hasattr(source, field.name)}
    if values.get("constraints"):
        values["constraints"] = [each.model_dump(exclude_none=True) for each in values["constraints"]]
    if values.get("responses") is not None:
        values["responses"] = tuple(each.response() for each in values["responses"])
    if values.get("per_block") is not None:
        values["per_block"] = tuple(values["per_block"])
    return values


def with_objective(options: Options) -> Options:
    """Named responses decide the objective: that of their first goal, or `estimate` if nothing is wanted of them."""
    if not options.responses:
        return options
    goals = [each.goal for each in options.responses if each.goal]
    limited = any((each.at_least, each.at_most) != (None, None) for each in options.responses)
    if not goals and not limited:
        return replace(options, objective="estimate")
    return replace(options, objective="minimize" if goals[:1] == ["minimize"] else "maximize")
