"""python -m benchmarks NAME... [--data DIR] [--quick]

A benchmark is a module with `run(data, quick)`, which prints Markdown. It takes the other options by naming them.
"""

import os
from argparse import SUPPRESS, ArgumentParser
from contextlib import nullcontext
from importlib import import_module
from inspect import signature
from pathlib import Path

# As in the server, and before NumPy is loaded. It holds for the peers too.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks.report import recorded

NAMES = (
    "spaces",
    "design",
    "sampling",
    "paper",
    "planning",
    "estimation",
    "regret",
    "unkind",
    "tables",
    "ranges",
    "fronts",
    "campaigns",
    "policies",
    "service",
    "features",
)


def main() -> None:
    parser = ArgumentParser(
        prog="python -m benchmarks",
        description="Print the benchmarks as Markdown. A whole run is also written to benchmarks/results/NAME.md.",
        argument_default=SUPPRESS,
    )
    parser.add_argument("names", nargs="+", choices=NAMES, metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--data", type=Path, default=None, metavar="DIR", help="the folder that holds the real tables")
    parser.add_argument("--quick", action="store_true", default=False, help="fewer runs and smaller sizes")
    parser.add_argument("--runs", type=int, metavar="N", help="this many runs of each case")
    parser.add_argument("--only", nargs="+", metavar="CASE", help="only these labs, tables or functions")
    parser.add_argument("--peers", action="store_true", help="run the peers again, in place of their kept results")
    options = vars(parser.parse_args())
    names, data, quick = (options.pop(name) for name in ("names", "data", "quick"))
    if data and not data.is_dir():
        parser.error(f"--data: {data} is not a folder")
    runs = {name: import_module(f"benchmarks.{name}").run for name in names}
    for name, run in runs.items():
        for option in options.keys() - signature(run).parameters.keys():
            parser.error(f"{name} does not take --{option}")
    whole = not quick and "only" not in options
    given = " --data DIR" * bool(data) + (f" --runs {options['runs']}" if "runs" in options else "")
    for name, run in runs.items():
        with recorded(name, f"python -m benchmarks {name}{given}") if whole else nullcontext():
            run(data, quick, **options)


if __name__ == "__main__":
    main()
