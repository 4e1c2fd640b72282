"""`textsvm inspect`."""

from pathlib import Path

import click

from textsvm.cli import options


@click.command(short_help="Show a model's settings and strongest words.")
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@click.option("--label", "labels", multiple=True, metavar="NAME", help="Show only this label.")
@click.option(
    "--words",
    type=click.IntRange(1, 2**31 - 1),
    default=10,
    show_default=True,
    metavar="N",
    help="How many words to show for each label.",
)
def inspect(model_path: Path, labels: tuple[str, ...], words: int) -> None:
    """Show how MODEL was trained, its settings, and the strongest words for each label."""
    from textsvm.categorize.model_file import load_model
    from textsvm.cli.describe import describe_model
    from textsvm.report.terminal import warn

    model = load_model(model_path)
    warn(model.notices)
    describe_model(model, labels, words)
