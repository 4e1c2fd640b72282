"""The `textsvm` command, and how it ends."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from textsvm import __version__
from textsvm.cli.experiments import attribute, compare, evaluate, run
from textsvm.cli.inspect import inspect
from textsvm.cli.options import threads
from textsvm.cli.predict import predict
from textsvm.cli.train import train
from textsvm.errors import TextSVMError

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

    def invoke(self, ctx: click.Context) -> Any:
        """Give each way of failing its message and its exit status."""
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt:
            _fail("Interrupted.", 128 + signal.SIGINT)
        except BrokenPipeError:
            # The reader has all it wants, as `head` does. Python would complain at its last flush.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except TextSVMError as error:
            _fail(f"Error: {error}")
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            _fail(f"Error: {place}{error.strerror or error}. Check the paths and the disk.")
        except MemoryError:
            _fail("Error: out of memory. Use fewer documents, or raise text.min_df.")


def _fail(message: str, status: int = 2) -> NoReturn:
    from textsvm.output.display import printable

    click.echo(printable(message), err=True)
    sys.exit(status)


@click.group(
    cls=_Commands,
    commands=[train, predict, evaluate, inspect, run, compare, attribute],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_EXAMPLES,
)
@click.version_option(__version__, prog_name="textsvm", message="%(prog)s %(version)s")
@threads
def textsvm() -> None:
    """Text categorization and authorship attribution with support vector machines."""


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command, and exit with 0, with 2 for bad input, or with 130 on Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal's encoding lacks must not end a finished run.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Documents make many small lists but no cycles, and each search for cycles walks all of Numba.
    gc.set_threshold(200_000)
    try:
        textsvm.main(argv, prog_name="textsvm", windows_expand_args=False)
    finally:
        gc.freeze()  # Spares the search that Python makes as it exits.
