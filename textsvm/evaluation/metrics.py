"""Measures of decisions. `truth` and `predicted` are boolean matrices, (documents, labels).

Macro averages cover the labels that occur in `truth`. A ratio with nothing under it is 0.
"""

from typing import NamedTuple

import numpy as np


class Places(NamedTuple):
    """The cells of a boolean matrix that are set, document by document."""

    documents: np.ndarray
    labels: np.ndarray


class Counts(NamedTuple):
    """How many labels are true, how many were given, and how many are both."""

    true: np.ndarray
    given: np.ndarray
    hits: np.ndarray

    @property
    def precision(self) -> np.ndarray:
        return ratio(self.hits, self.given)

    @property
    def recall(self) -> np.ndarray:
        return ratio(self.hits, self.true)

    @property
    def f1(self) -> np.ndarray:
        return ratio(2 * self.hits, self.true + self.given)

    @property
    def exact(self) -> np.ndarray:
        return (self.hits == self.true) & (self.hits == self.given)


def ratio(part: np.ndarray, whole: np.ndarray | int) -> np.ndarray:
    return part / np.maximum(whole, 1)


def places(mask: np.ndarray) -> Places:
    return Places(*np.divmod(np.flatnonzero(mask), mask.shape[1]))


def outcomes(truth: np.ndarray, predicted: np.ndarray) -> tuple[Places, Places, Places]:
    """The places of the true labels, the given ones and the hits."""
    true = places(truth)
    found = predicted[true]
    return true, places(predicted), Places(true.documents[found], true.labels[found])


def count(truth: np.ndarray, predicted: np.ndarray) -> tuple[Counts, Counts]:
    """The counts for each document, and for each label."""
    cells = outcomes(truth, predicted)
    height, width = truth.shape
    return (
        Counts(*(np.bincount(cell.documents, minlength=height) for cell in cells)),
        Counts(*(np.bincount(cell.labels, minlength=width) for cell in cells)),
    )


def averages(by_label: Counts) -> dict[str, np.ndarray]:
    """Micro and macro precision, recall and F1. Labels run along the first axis."""
    pooled = Counts(*(counts.sum(axis=0) for counts in by_label))
    occurring = np.count_nonzero(by_label.true, axis=0)
    measures = {}
    for name in ("precision", "recall", "f1"):
        measures[f"micro_{name}"] = getattr(pooled, name)
        # A label that does not occur has no hits, so it adds nothing to the sum.
        measures[f"macro_{name}"] = ratio(getattr(by_label, name).sum(axis=0), occurring)
    return measures


def decision_metrics(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Every measure that needs no scores. A document is accurate if all its labels are right."""
    by_document, by_label = count(truth, predicted)
    errors = (by_label.true + by_label.given - 2 * by_label.hits).sum()
    exact_match = by_document.exact.mean()
    measures = {
        "accuracy": exact_match,
        **averages(by_label),
        "document_precision": by_document.precision.mean(),
        "document_recall": by_document.recall.mean(),
        "document_f1": by_document.f1.mean(),
        "exact_match": exact_match,
        "hamming_loss": errors / truth.size,
    }
    return {name: float(value) for name, value in measures.items()}


def confusions(truth: np.ndarray, predicted: np.ndarray) -> list[tuple[int, int, int]]:
    """(label missed, label given instead, documents), the most frequent first.

    For single-label data these are the cells off the confusion matrix's diagonal.
    """
    width = truth.shape[1]
    true, given = places(truth), places(predicted)
    missed = Places(*(axis[~predicted[true]] for axis in true))
    wrong = Places(*(axis[~truth[given]] for axis in given))
    # Pair each missed label with each wrong label of the same document.
    first = np.searchsorted(wrong.documents, missed.documents)
    sizes = np.searchsorted(wrong.documents, missed.documents, "right") - first
    partners = np.arange(sizes.sum()) + np.repeat(first + sizes - np.cumsum(sizes), sizes)
    pairs, documents = np.unique(
        np.repeat(missed.labels, sizes) * width + wrong.labels[partners], return_counts=True
    )
    order = np.argsort(-documents, kind="stable")
    table = np.column_stack([*np.divmod(pairs[order], width), documents[order]])
    return list(map(tuple, table.tolist()))
