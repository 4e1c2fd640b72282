"""The commands that write a run folder."""

from pathlib import Path
from typing import Any

import click

from textsvm.cli import options


@click.command(short_help="Run an experiment from a config, and write a report.")
@click.argument("config")
@options.assignments
@options.out
@options.cluster
@options.threads
def run(config: str, assignments: tuple[str, ...], out: Path | None, cluster: str | None) -> None:
    """Run the experiment in CONFIG: a YAML file, or a built-in name such as reuters."""
    from textsvm import experiment

    with options.working(cluster):
        finished = experiment.run(config, assignments, out)
    experiment.show(finished)


@click.command(short_help="Measure a model on labelled documents.")
@click.argument("model", type=options.PATH)
@click.argument("data")
@options.out
@options.reading
@options.labels
@options.threads
def evaluate(model: Path, data: str, out: Path | None, **flags: Any) -> None:
    """Measure MODEL on the labelled documents in DATA, and write a report."""
    from textsvm import experiment

    with options.working():
        finished = experiment.evaluate(model, data, out, options.data_settings(flags))
    experiment.show(finished)


@click.command(short_help="Compare finished runs, or files of predictions.")
@click.argument("runs", nargs=-1, required=True, type=options.PATH, metavar="RUN...")
@click.option("--baseline", metavar="NAME", help="The run to test against. [default: the first]")
@click.option(
    "--metric",
    type=click.Choice(["auto", "accuracy", "micro_f1", "macro_f1"]),
    default="auto",
    help="The measure to test.",
)
@click.option("--truth", metavar="DATA", help="The labelled documents, if no RUN is a run folder.")
@options.out
@options.reading
@options.labels
def compare(
    runs: tuple[Path, ...],
    baseline: str | None,
    metric: str,
    truth: str | None,
    out: Path | None,
    **flags: Any,
) -> None:
    """Compare answers on the same documents, with paired tests.

    Each RUN is a run folder, or any tool's predictions with the columns id and labels.
    The flags for columns and layouts say how to read --truth.
    """
    from textsvm import experiment

    with options.working():
        finished = experiment.compare(
            runs,
            out,
            baseline=baseline,
            metric=metric,
            truth=truth,
            data_settings=options.data_settings(flags),
        )
    experiment.show(finished)
