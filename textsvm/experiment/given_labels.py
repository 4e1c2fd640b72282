"""Labels given to documents: in memory, and in a run's folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from textsvm.evaluation.metrics import places
from textsvm.output import join_labels, write_csv


@dataclass(frozen=True)
class Answers:
    """The matrices have a row for each id and a column for each label."""

    ids: Sequence[str]
    labels: Sequence[str]
    truth: np.ndarray
    predicted: np.ndarray

    def names(self, row: np.ndarray) -> list[str]:
        return [self.labels[label] for label in np.flatnonzero(row).tolist()]


def widen(matrix: np.ndarray, width: int, fill: float = 0) -> np.ndarray:
    """Add columns for the labels that a model has never seen."""
    missing = width - matrix.shape[1]
    return np.pad(matrix, ((0, 0), (0, missing)), constant_values=fill) if missing else matrix


def write_labels(path: Path, answers: Answers, mask: np.ndarray) -> None:
    rows: list[list[str]] = [[] for _ in answers.ids]
    for document, label in zip(*(axis.tolist() for axis in places(mask)), strict=True):
        rows[document].append(answers.labels[label])
    write_csv(path, ["id", "labels"], zip(answers.ids, map(join_labels, rows), strict=True))


def write_answers(folder: Path, answers: Answers) -> None:
    """The true labels go beside the predictions, so that runs compare without their corpus."""
    write_labels(folder / "predictions.csv", answers, answers.predicted)
    write_labels(folder / "truth.csv", answers, answers.truth)
