"""What a learner is given: one binary problem for each label, over shared rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from textsvm.numerics.jit import compiled
from textsvm.numerics.rows import Rows


class View(NamedTuple):
    """The columns that one label sees, each multiplied by its scale."""

    columns: np.ndarray  # uint32, rising
    scale: np.ndarray  # float32


@dataclass(frozen=True)
class Problem:
    rows: Rows
    #: A row for each label, which lists the documents that have it.
    members: Rows
    #: A label's view, from the numbers of its documents. None if all labels see all columns.
    view: Callable[[np.ndarray], View] | None = None
    #: Factors on C, shape (labels, 2): for documents without the label, and with it.
    class_weights: np.ndarray | None = None
    #: A factor on C for each document. A document of weight 0 plays no part.
    sample_weights: np.ndarray | None = None
    seed: int = 0

    @property
    def label_count(self) -> int:
        return self.members.height

    def positives(self, label: int) -> np.ndarray:
        return self.members.row(label)[0]

    def signs(self, label: int) -> np.ndarray:
        """+1 for each document with the label and -1 for the rest, as float32."""
        signs = np.full(self.rows.height, -1, np.float32)
        signs[self.positives(label)] = 1
        return signs

    def costs(self, label: int, C: float) -> np.ndarray:
        """Each document's own C, as float64."""
        without, with_ = (1, 1) if self.class_weights is None else self.class_weights[label]
        costs = np.full(self.rows.height, C * without, np.float64)
        costs[self.positives(label)] = C * with_
        if self.sample_weights is not None:
            costs[self.sample_weights == 0] = 0  # Even where C is infinite.
            costs *= self.sample_weights
        return costs


def balanced_weights(members: Rows) -> np.ndarray:
    """Class weights that give each side of each label the same total weight."""
    sizes = np.diff(members.indptr)
    return members.width / (2 * np.maximum(np.column_stack([members.width - sizes, sizes]), 1))


def restrict(rows: Rows, view: View) -> Rows:
    """The matrix that one label sees: the view's columns, scaled and numbered from 0."""
    width = len(view.columns)
    if width == rows.width:
        return rows._replace(data=_scaled(rows.indices, rows.data, view.scale))
    place = np.full(rows.width, width, np.uint32)
    place[view.columns] = np.arange(width, dtype=np.uint32)
    # Memory that is never written costs nothing, so the arrays can be as long as the original's.
    room = len(rows.data) + 1
    indptr = np.zeros_like(rows.indptr)
    kept = Rows(indptr, np.empty(room, np.uint32), np.empty(room, np.float32), width)
    _keep_columns(rows, place, kept)
    kept = kept.between(0, rows.height)
    return kept._replace(data=_scaled(kept.indices, kept.data, view.scale))


@compiled
def _scaled(indices: np.ndarray, data: np.ndarray, scale: np.ndarray) -> np.ndarray:
    scaled = np.empty(len(data), np.float32)
    for at in range(len(data)):
        scaled[at] = data[at] * scale[indices[at]]
    return scaled


@compiled
def _keep_columns(rows: Rows, place: np.ndarray, kept: Rows) -> None:
    end = np.uint64(0)
    for i in range(len(rows.indptr) - 1):
        # Writing every entry and moving on only for the kept ones avoids an unpredictable branch.
        for at in range(np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])):
            column = place[rows.indices[at]]
            kept.indices[end] = column
            kept.data[end] = rows.data[at]
            end += np.uint64(column != kept.width)
        kept.indptr[i + 1] = end
