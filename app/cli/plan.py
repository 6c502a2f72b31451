"""`popart plan`."""

from typing import Annotated

import typer

from app.cli import options

_DIFFERENCE = (
    "The smallest change that matters, from a factor's low to its high setting or its worst to its best level."
)


def plan(
    file: options.OptionalFile = None,
    noise_sd: Annotated[float | None, typer.Option(help="How much repeated measurements scatter. Required.")] = None,
    difference: Annotated[float | None, typer.Option(help=f"{_DIFFERENCE} Required.")] = None,
    effect_size: Annotated[float | None, typer.Option(help="In place of --difference: half of it.")] = None,
    effects: Annotated[int | None, typer.Option(help="How many effects are of that size. Required.")] = None,
    budget: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Your own budget. Several are as --budgets.")
    ] = None,
    budgets: Annotated[list[int] | None, typer.Option(metavar="N", help="Try only these budgets. Repeatable.")] = None,
    power: Annotated[float | None, typer.Option(help="The chance of finding them all to aim for [0.8].")] = None,
    runs: Annotated[int | None, typer.Option(help="Simulated studies for each budget.")] = None,
    factors: options.Factors = None,
    constraints: options.Constraints = None,
    terms: options.Terms = None,
    categorical: options.Categorical = None,
    labels: options.Labels = None,
    ignore: options.Ignore = None,
    sheet: options.Sheet = None,
    objective: options.Objective = None,
    responses: options.Responses = None,
    response: Annotated[str | None, typer.Option(metavar="NAME", help="The one that the sizes are about.")] = None,
    fixed: options.Fixed = None,
    per_block: options.PerBlock = None,
    policy: Annotated[str | None, typer.Option(help="explore_then_commit (the default) or adaptive.")] = None,
    design: options.Design = None,
    repeats: Annotated[bool | None, typer.Option(help="Whether a candidate may be measured twice [yes].")] = None,
    delta: options.Delta = None,
    seed: Annotated[int | None, typer.Option(help="Makes the simulation repeatable.")] = None,
    as_json: options.Json = False,
) -> None:
    """Before spending anything: the chance that a session with these options finds effects of a given size."""
    from app import readable, stateless
    from app.cli import requests, terminal
    from app.inputs.studies import PlanRequest
    from core.planning.result import Plan

    def work(request: PlanRequest) -> Plan:
        with terminal.working("Simulating studies", "{:.0%} done".format) as progress:
            return stateless.plan(request, progress)

    if budget and len(budget) > 1:
        budgets = budget + (budgets or [])
        budget = None
    columns = {"terms": terms, "categorical": categorical, "labels": labels, "ignore": ignore, "sheet": sheet}
    space = {"factors": factors, "constraints": constraints, "fixed": fixed, "per_block": per_block}
    sizes = {"noise_sd": noise_sd, "difference": difference, "effect_size": effect_size, "effects": effects}
    aim = {"objective": objective, "responses": responses, "response": response and [response], "power": power}
    study = {"policy": policy, "design": design, "repeats": repeats, "delta": delta, "seed": seed, "runs": runs}
    spend = {"budget": budget[0] if budget else None, "budgets": budgets}
    _, result = requests.run(PlanRequest, file, work, **columns, **space, **sizes, **aim, **study, **spend)
    if as_json:
        terminal.print_json(result)
    else:
        terminal.show(readable.of_plan(result))
