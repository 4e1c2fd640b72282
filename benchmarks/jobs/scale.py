"""Many documents, and many labels."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpora import generate, write_jsonl
from benchmarks.harness import Cost, Row, job, python
from benchmarks.jobs.pipeline import PEER, PEER_SCRIPT, train_and_predict


def _file(documents: int, labels: int) -> Path:
    return write_jsonl(f"scale-{documents}-{labels}", generate(documents, labels))


@job
def million() -> Iterator[Row]:
    """A million documents.

    Whole processes with the classic pipeline, on generated texts of about 1 kB in 100 labels.
    The goals: training in 4 GB, predicting in 500 MB, and at most twelve times the time for ten
    times the documents. The peer trains on the smaller file, and predicts only 200 documents. For
    the million its time is ten times that, a lower bound: a real run had not ended in 12 minutes.
    """
    tenth, whole = _file(100_000, 100), _file(1_000_000, 100)
    peer = python(PEER_SCRIPT, tenth, _file(200, 100), repeat=1)
    small, predicting = train_and_predict(tenth, tenth, "--config=classic", repeat=1)
    yield Row("`train`", "100,000 generated", small, PEER, peer, 2)
    yield Row("`predict`", "100,000 generated", predicting)
    large, predicting = train_and_predict(whole, whole, "--config=classic", repeat=1)
    growth = f"{large.seconds / small.seconds:.1f} times the time of a tenth"
    yield Row("`train`", "1,000,000 generated", large, PEER, Cost(10 * peer.seconds), 6, growth)
    yield Row("`predict`", "1,000,000 generated", predicting)


@job
def many_labels() -> Iterator[Row]:
    """5,000 labels.

    Whole processes with the classic pipeline, on 25,000 generated texts.
    """
    path = _file(25_000, 5000)
    training, predicting = train_and_predict(path, path, "--config=classic", repeat=1)
    yield Row("`train`", "5,000 labels", training)
    yield Row("`predict`", "5,000 labels", predicting)
