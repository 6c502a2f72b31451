"""`popart design`."""

from typing import Annotated

import typer

from app.cli import options


def design(
    file: options.OptionalFile = None,
    factors: options.Factors = None,
    constraints: options.Constraints = None,
    terms: options.Terms = None,
    categorical: options.Categorical = None,
    labels: options.Labels = None,
    ignore: options.Ignore = None,
    sheet: options.Sheet = None,
    design: options.Design = None,
    tolerance: Annotated[float | None, typer.Option(help="Stop at this certified gap [0.001].")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many of the heaviest candidates to list.")] = 15,
    as_json: options.Json = False,
) -> None:
    """Find how often to measure each candidate, so that every effect is estimated as well as it can be."""
    from app import readable, stateless
    from app.cli import requests, terminal
    from app.inputs.studies import DesignRequest
    from core.space import build_space

    def work(request: DesignRequest) -> stateless.DesignView:
        with terminal.working("Solving the design", "gap {:.2%}".format) as progress:
            return stateless.design(request, progress)

    columns = {"terms": terms, "categorical": categorical, "labels": labels, "ignore": ignore, "sheet": sheet}
    space = {"factors": factors, "constraints": constraints}
    request, result = requests.run(DesignRequest, file, work, **columns, **space, design=design, tolerance=tolerance)
    if as_json:
        terminal.print_json(result)
    else:
        terminal.show(readable.of_design(result, build_space(request.spec()), top))
