"""What a model has to say about a batch of documents, before it is given a form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from textsvm.categorize.model import Explanation, Model
from textsvm.corpus import Batch
from textsvm.numerics.rows import Rows, offsets

#: With more labels than this, not every score is written.
MANY_LABELS = 1000
#: The most scores in one piece of work, which bounds memory whatever the number of labels.
_MOST_SCORES = 2**21
_MOST_DOCUMENTS = 10_000


@dataclass(frozen=True)
class Request:
    model: Model
    #: Give this many best labels, instead of the model's decision.
    top: int | None = None
    #: The input's columns to repeat.
    kept: Sequence[str] = ()
    id_column: str | None = None
    explain: bool = False
    #: How many words explain a label; None for all.
    words: int | None = None


@dataclass(frozen=True)
class Answers:
    """The lists have an item for each document."""

    scores: np.ndarray
    #: The numbers of the labels given, best first.
    chosen: list[list[int]]
    labels: list[list[str]]
    #: The probability of each label given or, from a model without probabilities, its score.
    confidences: list[list[float]]
    needs_review: list[bool]
    #: Of each label given or, where none is, of the nearest.
    explanations: list[list[Explanation]]


def pieces(batch: Batch, request: Request) -> Iterator[Batch]:
    labels = len(request.model.labels)
    # A score that is written takes several times the room of one that is not.
    step = min(_MOST_SCORES // labels // (4 if labels <= MANY_LABELS else 1) + 1, _MOST_DOCUMENTS)
    documents = batch.documents
    for start in range(0, len(batch.ids), step):
        span = slice(start, start + step)
        part = (
            documents.between(start, span.stop) if isinstance(documents, Rows) else documents[span]
        )
        names = {*request.kept, request.id_column} & batch.columns.keys()
        columns = {name: values[span] for name, values in batch.columns.items() if name in names}
        yield Batch(batch.ids[span], part, columns=columns)


def best_labels(scores: np.ndarray, count: int) -> np.ndarray:
    """For each row, the numbers of its `count` highest scores, in no order."""
    count = min(count, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:]


def answer(batch: Batch, request: Request) -> Answers:
    model = request.model
    scores = model.scores(batch.documents)
    # Labels differ in their thresholds, so it is margins that say which are best.
    margins = model.rule.margins(scores)
    if request.top:
        given = np.zeros(scores.shape, bool)
        np.put_along_axis(given, best_labels(margins, request.top), True, axis=1)
    else:
        given = model.decide(scores)
    rows, columns = np.divmod(np.flatnonzero(given), scores.shape[1])
    columns = columns[np.lexsort((-margins[rows, columns], rows))]
    confidences = (model.probabilities(scores) if model.calibrated else scores)[rows, columns]
    spans = list(pairwise(offsets(np.bincount(rows, minlength=len(scores))).tolist()))

    def by_document(values: list[Any]) -> list[list[Any]]:
        return [values[start:stop] for start, stop in spans]

    chosen = by_document(columns.tolist())
    return Answers(
        scores,
        chosen,
        by_document([model.labels[label] for label in columns.tolist()]),
        by_document(confidences.astype(float).round(4).tolist()),
        model.needs_review(scores).tolist(),
        _explain(batch, request, chosen, margins) if request.explain else [],
    )


def _explain(
    batch: Batch, request: Request, chosen: list[list[int]], margins: np.ndarray
) -> list[list[Explanation]]:
    wanted = [labels or [int(row.argmax())] for labels, row in zip(chosen, margins, strict=True)]
    texts: list[Any] = [
        t for t, labels in zip(batch.documents, wanted, strict=True) for _ in labels
    ]
    numbers = [label for labels in wanted for label in labels]
    found = iter(request.model.explain(texts, numbers, request.words))
    return [[next(found) for _ in labels] for labels in wanted]


def kept_columns(batch: Batch, request: Request) -> list[Sequence[Any]]:
    """The input's columns, blank where this file, one of several, lacks one."""
    return [batch.columns.get(name, [None] * len(batch.ids)) for name in request.kept]
