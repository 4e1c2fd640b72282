"""Many documents, and many labels."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpora import generate, write_jsonl
from benchmarks.harness import Row, job, python
from benchmarks.jobs.pipeline import PEER, PEER_SCRIPT, train_and_predict


def _file(documents: int, labels: int) -> Path:
    return write_jsonl(f"scale-{documents}-{labels}", generate(documents, labels))


@job
def million() -> Iterator[Row]:
    """A million documents.

    Whole processes with the classic pipeline, on generated texts of about 1 kB in 100 labels.
    The goals: training in 4 GB, predicting in 500 MB, and at most twelve times the time for ten
    times the documents. The peer trains on the same file, and predicts only 200 documents.
    """
    before = None
    for documents in (100_000, 1_000_000):
        path, data = _file(documents, 100), f"{documents:,} generated"
        training, predicting = train_and_predict(path, path, "--config=classic", repeat=2)
        peer = python(PEER_SCRIPT, path, _file(200, 100), repeat=1)
        growth = f"{training.seconds / before:.1f} times the time of a tenth" if before else ""
        yield Row("`train`", data, training, PEER, peer, 6 if before else 2, growth)
        yield Row("`predict`", data, predicting)
        before = training.seconds


@job
def many_labels() -> Iterator[Row]:
    """5,000 labels.

    Whole processes with the classic pipeline, on 25,000 generated texts.
    """
    path = _file(25_000, 5000)
    training, predicting = train_and_predict(path, path, "--config=classic", repeat=1)
    yield Row("`train`", "5,000 labels", training)
    yield Row("`predict`", "5,000 labels", predicting)
