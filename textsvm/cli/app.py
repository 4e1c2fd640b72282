"""The `textsvm` command."""

import gc
import io
import sys
from collections.abc import Sequence

import click

from textsvm import __version__
from textsvm.cli import ending
from textsvm.cli.author_commands import attribute, explore, verify
from textsvm.cli.experiments import compare, evaluate, run
from textsvm.cli.inspect import inspect
from textsvm.cli.label import label
from textsvm.cli.labelling_commands import audit, suggest
from textsvm.cli.options import threads
from textsvm.cli.predict import predict
from textsvm.cli.serve import serve
from textsvm.cli.train import train

_EXAMPLES = """\b
Examples:
  textsvm train tickets.csv -o tickets.tsvm
  textsvm predict tickets.tsvm new.csv -o predictions.xlsx
  textsvm run reuters
  textsvm attribute known/ disputed/
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with ending.reported():  # Help is printed here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        with ending.reported():
            super().invoke(ctx)
            sys.stdout.flush()


@click.group(
    cls=_Commands,
    commands=[
        train,
        predict,
        suggest,
        audit,
        label,
        evaluate,
        inspect,
        serve,
        run,
        compare,
        attribute,
        verify,
        explore,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_EXAMPLES,
)
@click.version_option(__version__, prog_name="textsvm", message="%(prog)s %(version)s")
@threads
def textsvm() -> None:
    """Text categorization and authorship attribution with support vector machines."""


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command, and exit with 0, with 2 for bad input, or with 128 plus a signal's number."""
    _prepare_standard_output()
    # Documents make many small lists but no cycles, and each search for cycles walks all of Numba.
    # Starting up makes some 250,000 objects, and so gets by without one.
    gc.set_threshold(500_000)
    try:
        with ending.stopping_on_signals():
            textsvm.main(argv, prog_name="textsvm", windows_expand_args=False)
    finally:
        gc.freeze()  # Spares the search that Python makes as it exits.


def _prepare_standard_output() -> None:
    if not isinstance(sys.stdout, io.TextIOWrapper):
        return
    if isinstance(sys.stdout.buffer, io.FileIO):
        # Under PYTHONUNBUFFERED there is no buffer, and only a buffer notices that a full disk
        # has taken part of a write.
        buffer = io.BufferedWriter(io.FileIO(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, sys.stdout.encoding, line_buffering=True)
    # A label that the terminal's encoding lacks must not end a finished run.
    sys.stdout.reconfigure(errors="backslashreplace")
