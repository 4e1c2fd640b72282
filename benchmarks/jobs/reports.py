"""Whole experiments, with their reports."""

import tempfile
from collections.abc import Iterator
from functools import reduce
from pathlib import Path

from benchmarks.harness import Cost, Row, job, textsvm, timed
from textsvm import run
from textsvm.config import load_config


@job
def reports() -> Iterator[Row]:
    """Experiments and reports

    Whole commands, once compiled. The sweep is set against a `textsvm run reuters` for each of its
    values.
    """
    with tempfile.TemporaryDirectory() as folder:
        textsvm("run", "reuters", "--out", folder, repeat=1)  # This one also compiles.
        size = Path(folder, "report.html").stat().st_size / 1e6
    note = f"the page is {size:.2f} MB; the aims are under 6 s and 3 MB"
    yield Row("`textsvm run reuters`", "Reuters", textsvm("run", "reuters"), note=note)
    quick = textsvm("run", "reuters", "--set", "report.page=false", repeat=1)
    yield Row("The same with `report.page: false`", "Reuters", quick)

    [(key, values)] = load_config("reuters-features").compare.sweep.items()
    alone = [textsvm("run", "reuters", "--set", f"{key}={value}", repeat=1) for value in values]
    together = textsvm("run", "reuters-features", repeat=1)
    peer = f"its {len(values)} runs, one by one"
    yield Row(
        "`textsvm run reuters-features`", "Reuters", together, peer, reduce(Cost.then, alone), 2
    )


@job
def learning_curves() -> Iterator[Row]:
    """Learning curves on Reuters

    `textsvm run reuters-learning-curves`: micro F1 on the test part, by training documents.
    """
    with tempfile.TemporaryDirectory() as folder:
        whole = timed(lambda: run("reuters-learning-curves", out=folder), repeat=1)
    yield Row("The whole run", "Reuters", whole)
    for name, points in whole.result.table("learning_curves").groupby("variant", sort=False):
        measured = zip(points["size"], points["metrics.micro_f1"], strict=True)
        yield Row(name, "Reuters", note="; ".join(f"{size:,}: {f1:.3f}" for size, f1 in measured))
