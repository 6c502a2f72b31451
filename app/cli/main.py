"""The `popart` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import gc
import io
import os
import sys

import typer

from app.cli.backup import backup
from app.cli.demo import demo
from app.cli.design import design
from app.cli.estimate import estimate
from app.cli.plan import plan
from app.cli.serve import serve

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@cli.callback()
def popart() -> None:
    """Adaptive experimental design: find the factors that matter, and the best setting, in few measurements."""
    # Set before NumPy loads. The work is many small products, which BLAS threads slow down, badly on a busy machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A large file makes millions of objects and no cycles. At its usual pace the collector would pass over them often.
    gc.set_threshold(50_000)
    # Redirected output on Windows has a code page that lacks σ, and most users' text.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


for command in (serve, demo, design, estimate, plan, backup):
    cli.command()(command)
