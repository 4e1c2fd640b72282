"""Scores for all labels, or for only the best few of each document.

Either kind is a table with a row for each document. Its columns are called *places*. In a plain
array, place j is label j. In `BestScores`, each document has its own labels in its places, so
nothing costs documents times labels. Margins, probabilities and decisions are plain arrays with
the same places as their scores, and the functions here go between places and labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textsvm.numerics.rows import Rows, offsets


@dataclass(frozen=True)
class BestScores:
    """The k best labels of each document, best first. Every other label ranks below them."""

    #: Both have the shape (documents, k). A row names a label at most once.
    labels: np.ndarray  # int32
    values: np.ndarray  # float32
    label_count: int

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, documents: slice | np.ndarray) -> "BestScores":
        return BestScores(self.labels[documents], self.values[documents], self.label_count)


Scores = np.ndarray | BestScores


def values_of(scores: Scores) -> np.ndarray:
    """The score in each place."""
    return scores.values if isinstance(scores, BestScores) else scores


def labels_of(scores: Scores) -> np.ndarray:
    """The label's number in each place. It must not be written to."""
    if isinstance(scores, BestScores):
        return scores.labels
    return np.broadcast_to(np.arange(scores.shape[1], dtype=np.int32), scores.shape)


def label_count(scores: Scores) -> int:
    return scores.label_count if isinstance(scores, BestScores) else scores.shape[1]


def by_place(scores: Scores, by_label: np.ndarray) -> np.ndarray:
    """A value for each label, such as its threshold, in a shape that broadcasts over the places."""
    return by_label[scores.labels] if isinstance(scores, BestScores) else by_label


def to_places(scores: Scores, targets: Rows) -> np.ndarray:
    """Whether each place holds one of its document's `targets`. Some targets may have no place."""
    if not isinstance(scores, BestScores):
        return targets.with_width(scores.shape[1]).to_mask()
    # Each pair of a document and a label becomes one number.
    starts = np.arange(len(scores)) * max(targets.width, scores.label_count)
    true = np.sort(np.repeat(starts, np.diff(targets.indptr)) + targets.indices)
    held = starts[:, None] + scores.labels
    return np.append(true, -1)[np.searchsorted(true, held)] == held


def to_labels(scores: Scores, marked: np.ndarray) -> Rows:
    """The labels in the `marked` places, as a row for each document."""
    labels = labels_of(scores)[marked].astype(np.uint32)
    indptr = offsets(np.count_nonzero(marked, axis=1))
    return Rows(indptr, labels, np.ones(len(labels), np.float32), label_count(scores))


def to_dense(scores: Scores, values: np.ndarray, fill: float) -> np.ndarray:
    """`values` with a column for each label, and `fill` for labels without a place."""
    if not isinstance(scores, BestScores):
        return values
    dense = np.full((len(scores), scores.label_count), fill, values.dtype)
    np.put_along_axis(dense, scores.labels, values, axis=1)
    return dense


def join_scores(parts: Sequence[Scores]) -> Scores:
    """The documents of all the parts, which come from models of one kind."""
    values = np.concatenate([values_of(part) for part in parts])
    if not isinstance(parts[0], BestScores):
        return values
    return BestScores(np.concatenate([labels_of(p) for p in parts]), values, parts[0].label_count)
