"""Labels as Python users pass them, and predictions in the same form."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import issparse

from textsvm.corpus.table import as_text
from textsvm.errors import DataError


class Form(NamedTuple):
    """One class for each document, a list of labels for each, or a 0/1 matrix."""

    shape: Literal["classes", "lists", "matrix"]
    #: The labels in order, where they are a matrix's columns or are not strings.
    values: list[Any] | None = None

    @property
    def names(self) -> list[str]:
        return [as_text(value) for value in self.values or ()]

    def answers(self, chosen: np.ndarray, classes: np.ndarray) -> Any:
        """From a boolean matrix. A document on which the model abstains gets None, or no label."""
        if self.shape == "matrix":
            return chosen.astype(int)
        if self.shape == "lists":
            return [classes[row].tolist() for row in chosen]
        best, answered = classes[chosen.argmax(axis=1)], chosen.any(axis=1)
        return best if answered.all() else np.where(answered, best.astype(object), np.array(None))


def read_labels(labels: Any) -> tuple[Sequence[Any], Form]:
    """A label or a collection of labels for each document, and the form that they came in."""
    if isinstance(labels, str) or not hasattr(labels, "__iter__"):
        raise DataError("Pass the labels as a list, with one entry for each document.")
    columns = getattr(labels, "columns", None)
    labels = labels.toarray() if issparse(labels) else labels
    if getattr(labels, "ndim", 1) == 2:
        labels = np.asarray(labels)
        labels = labels[:, 0] if labels.shape[1] == 1 else labels
    rows = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    if not any(isinstance(row, Iterable) and not isinstance(row, str) for row in rows):
        return rows, Form("classes", _sorted_numbers(rows))
    rows = [list(r) if isinstance(r, Iterable) and not isinstance(r, str) else [r] for r in rows]
    width, values = len(rows[0]), [value for row in rows for value in row]
    if width > 1 and all(len(row) == width for row in rows) and _sorted_numbers(values, {0, 1}):
        names = list(range(width)) if columns is None else columns.tolist()
        return [[names[i] for i in np.flatnonzero(row)] for row in rows], Form("matrix", names)
    return rows, Form("lists", _sorted_numbers(values))


def _sorted_numbers(values: list[Any], among: set[int] | None = None) -> list[Any] | None:
    """The distinct values, if all are numbers (and `among` those given)."""
    if not all(
        issubclass(kind, int | float | np.number | np.bool) for kind in set(map(type, values))
    ):
        return None
    distinct = np.unique(values).tolist()
    return distinct if among is None or among.issuperset(distinct) else None
