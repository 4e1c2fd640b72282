"""What a comparison reads: finished runs, files of predictions, and the true labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from textsvm.corpus import open_corpus
from textsvm.corpus.labels import number_labels
from textsvm.corpus.records import Expected
from textsvm.errors import DataError
from textsvm.experiment.folder import (
    Results,
    read_results,
)
from textsvm.output import read_predictions


@dataclass(frozen=True)
class Labels:
    """A file of ids with their labels."""

    path: Path
    ids: Sequence[str]
    labels: Sequence[tuple[str, ...]]

    @classmethod
    def read(cls, path: Path) -> "Labels":
        ids, labels = read_predictions(path)
        if not ids:
            raise DataError(
                f"{path}: there are no predictions in it. Give a row for each document."
            )
        return cls(path, ids, labels)

    def in_order_of(self, other: "Labels") -> Sequence[tuple[str, ...]]:
        if list(self.ids) == list(other.ids):
            return self.labels
        own, wanted = Counter(self.ids), Counter(other.ids)
        problems = [
            f"{problem}: {len(ids):,}, such as '{next(iter(ids))}'"
            for problem, ids in [
                ("missing", wanted - own),
                ("not there, or too often", own - wanted),
                ("repeated", [id for id, times in own.items() if times == wanted[id] > 1]),
            ]
            if ids
        ]
        if problems:
            raise DataError(
                f"{self.path}: the ids do not match those of {other.path} ({'; '.join(problems)}). "
                "Compare predictions for the same documents."
            )
        by_id = dict(zip(self.ids, self.labels, strict=True))
        return [by_id[id] for id in other.ids]


@dataclass(frozen=True)
class System:
    name: str
    answers: Labels
    #: Its run's results. Empty for another tool's predictions.
    results: Results

    @classmethod
    def read(cls, name: str, path: Path) -> "System":
        if not path.is_dir():
            return cls(name, Labels.read(path), {})
        results = read_results(path)
        if "metrics" not in results:
            raise DataError(f"{path}: this run has no predictions to compare. Give other runs.")
        return cls(name, Labels.read(path / "predictions.csv"), results)


def true_labels(paths: Sequence[Path], truth: str | Path | None) -> Labels:
    """The true labels, on which the runs and `truth` must all agree."""
    files = [Labels.read(path / "truth.csv") for path in paths if path.is_dir()]
    if truth is not None:
        corpus = open_corpus(truth, expected=Expected())
        batches = [(batch.ids, batch.labels or ()) for batch in corpus.batches()]
        ids, labels = (list(chain(*column)) for column in zip(*batches, strict=True))
        files.append(Labels(Path(truth), ids, labels))
    if not files:
        raise DataError(
            "compare: files of predictions do not hold the true labels. "
            "Add a run on the same documents, or --truth DATA."
        )
    first = files[0]
    for other in files[1:]:
        targets = number_labels([*first.labels, *other.in_order_of(first)]).targets.to_scipy()
        size = len(first.ids)
        if len(differing := (targets[:size] != targets[size:]).nonzero()[0]):
            raise DataError(
                f"{other.path}: the true labels of '{first.ids[differing[0]]}' are not those in "
                f"{first.path}. Compare runs on the same test documents."
            )
    return first
