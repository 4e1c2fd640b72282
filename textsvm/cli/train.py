"""`textsvm train`."""

from pathlib import Path
from typing import Any

import click

from textsvm.cli import options
from textsvm.errors import ConfigError
from textsvm.runtime import progress


@click.command(short_help="Learn a model from labelled documents.")
@click.argument("data")
@click.option(
    "--output", "-o", type=options.PATH, required=True, metavar="MODEL", help="The model to write."
)
@options.config("auto")
@options.assignments
@click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Abstain where unsure, so that this share of the other answers is right.",
)
@options.reading
@options.labels
@options.feature_columns
@options.splitting
@options.cluster
@options.threads
def train(
    data: str,
    output: Path,
    config: str,
    assignments: tuple[str, ...],
    precision: float | None,
    cluster: str | None,
    **flags: Any,
) -> None:
    """Learn a model from the labelled documents in DATA, and say what quality to expect.

    DATA is a CSV, Excel, Parquet or JSON file, fastText or LibMultiLabel lines, or a folder with
    a subfolder of text files for each label.
    """
    from textsvm.categorize import training
    from textsvm.categorize.dataset import Dataset
    from textsvm.categorize.model_file import save_model
    from textsvm.cli.describe import describe_reading, describe_training, fact
    from textsvm.corpus import Expected, open_corpus, source_paths
    from textsvm.files.storage import check_destination
    from textsvm.report.terminal import warn

    assignments += (f"precision={precision}",) if precision else ()
    settings = options.configured(config, assignments, flags)
    if settings.task != "categorize":
        raise ConfigError(f"{config}: this config is for attribution. Use `textsvm attribute`.")
    held = settings.data.validation
    inputs = ["/dev/stdin" if data == "-" else data, held, config, settings.text.stop_words]
    names = [name for name in inputs if isinstance(name, str)]
    check_destination(output, [path for name in names for path in source_paths(name)])
    with options.working(cluster):
        corpus = open_corpus(data, settings.data)
        dataset, validation = Dataset.read(corpus, settings), None
        if held:
            expected = Expected(corpus.layout, dataset.labels)
            held_corpus = open_corpus(held, settings.data, expected=expected)
            validation = Dataset.read(held_corpus, settings, dataset.labels)
        trained = training.train(dataset, settings, validation)
        with progress.stage("Saving the model"):
            save_model(trained.model, output)
    notices = [*dataset.notices, *(validation.notices if validation else ()), *trained.notices]
    warn(dict.fromkeys(notices))
    describe_reading(dataset)
    describe_training(trained.model)
    fact("Saved", output)
