"""`popart estimate`."""

from typing import Annotated

import typer

from app.cli import options
from app.cli.options import Repeated


def estimate(
    file: options.File,
    response: Annotated[
        Repeated, typer.Option(metavar="COLUMN", help="The response's column. Of several, the first is reported.")
    ] = None,
    responses: options.Responses = None,
    terms: options.Terms = None,
    categorical: options.Categorical = None,
    labels: options.Labels = None,
    ignore: options.Ignore = None,
    blocks: Annotated[Repeated, typer.Option(metavar="COLUMN", help="A day, plate or batch. Repeatable.")] = None,
    per_block: options.PerBlock = None,
    sheet: options.Sheet = None,
    objective: options.Objective = None,
    fixed: options.Fixed = None,
    good_enough: Annotated[float | None, typer.Option(help="The gain not worth more measurements [the noise].")] = None,
    predict: Annotated[Repeated, typer.Option(metavar="SETTINGS", help="ligand=XPhos,temp=97. Repeatable.")] = None,
    estimator: Annotated[str | None, typer.Option(help="popart (the default) or lasso.")] = None,
    delta: options.Delta = None,
    top: Annotated[int | None, typer.Option(help="How many of the best candidates to list [5].")] = None,
    every: Annotated[bool, typer.Option("--all", help="List every effect, not only the leading ones.")] = False,
    as_json: options.Json = False,
) -> None:
    """Analyse a finished table: which factors matter, how large their effects are, and which candidates are best."""
    from app import readable, stateless
    from app.cli import requests, terminal
    from app.inputs.studies import EstimateRequest

    def work(request: EstimateRequest) -> stateless.TableEstimate:
        with terminal.working("Estimating the effects"):
            return stateless.estimate(request)

    columns = {"terms": terms, "categorical": categorical, "labels": labels, "ignore": ignore, "sheet": sheet}
    values = {"response": response, "responses": responses, "blocks": blocks, "per_block": per_block}
    aim = {"objective": objective, "fixed": fixed, "good_enough": good_enough, "settings": predict}
    method = {"estimator": estimator, "delta": delta, "top": top}
    request, result = requests.run(EstimateRequest, file, work, **columns, **values, **aim, **method)
    if as_json:
        terminal.print_json(result)
    else:
        terminal.show(readable.of_estimate(result, request.delta, every=every))
        terminal.show(readable.of_forecasts(request.settings, result.predictions))
