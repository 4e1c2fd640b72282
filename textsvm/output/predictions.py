"""What a model has to say about a batch of documents, before it is given a form."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from textsvm.categorize.explanations import Explanation
from textsvm.categorize.model import Model
from textsvm.corpus import Batch
from textsvm.numerics.rows import offsets


@dataclass(frozen=True)
class Request:
    """What is wanted for each document."""

    model: Model
    #: Give this many best labels, instead of the model's decision.
    top: int | None = None
    #: The input's columns to repeat.
    kept: Sequence[str] = ()
    id_column: str | None = None
    explain: bool = False
    #: How many words explain a label; None for all.
    words: int | None = None
    #: Whether explanations also score the text without each of its words.
    removals: bool = False


@dataclass(frozen=True)
class Predictions:
    """The lists have an item for each document.

    A confidence is a probability or, from a model without probabilities, a score.
    """

    scores: np.ndarray
    #: The labels given, best first, as their columns in `scores` and by name.
    label_numbers: list[list[int]]
    labels: list[list[str]]
    confidences: list[list[float]]
    #: The best label, whether or not it is given.
    best_labels: list[str]
    best_confidences: list[float]
    needs_review: list[bool]
    #: Of each label given or, where none is, of the best. Empty unless they were asked for.
    explanations: list[list[Explanation]]


def predict_batch(batch: Batch, request: Request) -> Predictions:
    model = request.model
    scores = model.scores(batch)
    confidences = model.probabilities(scores) if model.calibrated else scores
    # Labels differ in their thresholds, so it is margins that say which are best.
    margins = model.rule.margins(scores)
    best = margins.argmax(axis=1)
    if request.top:
        given = np.zeros(scores.shape, bool)
        np.put_along_axis(given, highest(margins, request.top), True, axis=1)
    else:
        given = model.decide(scores)

    # One flat list of all the labels given, ordered by document and then from the best down.
    rows, columns = np.divmod(np.flatnonzero(given), scores.shape[1])
    columns = columns[np.lexsort((-margins[rows, columns], rows))]
    spans = list(pairwise(offsets(np.bincount(rows, minlength=len(scores))).tolist()))

    def by_document(values: list[Any]) -> list[list[Any]]:
        return [values[start:stop] for start, stop in spans]

    label_numbers = by_document(columns.tolist())
    explanations = _explain(batch, request, label_numbers, best) if request.explain else []
    return Predictions(
        scores=scores,
        label_numbers=label_numbers,
        labels=by_document([model.labels[label] for label in columns.tolist()]),
        confidences=by_document(_rounded(confidences[rows, columns])),
        best_labels=[model.labels[label] for label in best.tolist()],
        best_confidences=_rounded(confidences[np.arange(len(scores)), best]),
        needs_review=model.needs_review(scores).tolist(),
        explanations=explanations,
    )


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """For each row, the columns of its `count` highest scores, in no order."""
    count = min(count, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:]


def _rounded(confidences: np.ndarray) -> list[float]:
    return confidences.astype(float).round(4).tolist()


def _explain(
    batch: Batch, request: Request, given: list[list[int]], best: np.ndarray
) -> list[list[Explanation]]:
    wanted = [labels or [label] for labels, label in zip(given, best.tolist(), strict=True)]
    rows = [row for row, labels in enumerate(wanted) for _ in labels]
    numbers = [label for labels in wanted for label in labels]
    found = iter(
        request.model.explain(batch, numbers, request.words, rows=rows, removals=request.removals)
    )
    return [[next(found) for _ in labels] for labels in wanted]
