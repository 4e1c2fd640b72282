"""Documents worth reading: confident mistakes, doubtful labels and copies across the split."""

import numpy as np

from textsvm.categorize.dataset import Dataset
from textsvm.categorize.model import Model
from textsvm.categorize.validation import HeldOut
from textsvm.evaluation.metrics import count, places
from textsvm.experiment.folder import Results
from textsvm.experiment.given_labels import Answers
from textsvm.experiment.measuring import Scored
from textsvm.features.documents import Documents

EXCERPT = 360
DECIDING_TERMS = 6
MOST_COPIES = 200
#: How far past its threshold an out-of-fold score must be to cast doubt on a label.
DOUBTFUL_MARGIN = 0.4


def excerpt(text: str, spans: list[tuple[int, int, float]]) -> list[tuple[str, int]]:
    """The passage richest in the spans' weight, as pieces with the sign of their weight, or 0."""
    spans = sorted(spans)
    start = 0
    if spans and len(text) > EXCERPT:
        starts = np.array([span[0] for span in spans])
        weights = np.cumsum([0, *(abs(span[2]) for span in spans)])
        within = weights[np.searchsorted(starts, starts + 0.8 * EXCERPT)] - weights[:-1]
        start = max(0, min(int(starts[within.argmax()]) - EXCERPT // 6, len(text) - EXCERPT))
    stop = min(start + EXCERPT, len(text))
    # Cut between words, where a space is near.
    if start > 0:
        start = max(start, text.find(" ", start, start + 20))
    if stop < len(text):
        stop = max(stop, text.find(" ", stop, stop + 20))
    pieces = [("…", 0)] if start > 0 else []
    done = start
    for first, last, weight in spans:
        first, last = max(first, done), min(last, stop)
        if first < last:
            pieces += [(text[done:first], 0), (text[first:last], 1 if weight > 0 else -1)]
            done = last
    pieces.append((text[done:stop] + (" …" if stop < len(text) else ""), 0))
    return [piece for piece in pieces if piece[0]]


def _texts(dataset: Dataset, rows: list[int]) -> list[str]:
    """The texts of these rows, read again from the corpus, and no further than need be."""
    rising = np.unique(np.array(rows, np.int64))
    found = dict(zip(rising.tolist(), dataset.documents.read_texts(rising), strict=True))
    return [found[row] for row in rows]


def _evidence(model: Model, document: Documents, text: str, label: int) -> Results:
    [explanation] = model.explain(document, [label], DECIDING_TERMS)
    weights = dict(explanation.terms)
    spans = model.locate(text, list(weights))
    return {
        "terms": [{"term": term, "contribution": weight} for term, weight in weights.items()],
        "excerpt": excerpt(text, [(start, end, weights[term]) for start, end, term in spans]),
    }


def _worst(model: Model, answers: Answers, scores: np.ndarray) -> list[tuple[int, int, float]]:
    """(document, label, margin) for each document's surest error, the surest first."""
    known = scores.shape[1]
    truth, predicted = answers.truth[:, :known], answers.predicted[:, :known]
    documents, labels = places(truth != predicted if model.multilabel else predicted > truth)
    margins = model.rule.margins(scores)[documents, labels]
    if model.multilabel:
        margins = margins * np.where(truth[documents, labels], -1, 1)
    order = np.argsort(-margins, kind="stable")
    order = order[np.sort(np.unique(documents[order], return_index=True)[1])]
    return list(zip(*(a[order].tolist() for a in (documents, labels, margins)), strict=True))


def _quote(
    model: Model,
    dataset: Dataset,
    answers: Answers,
    errors: list[tuple[int, int, float]],
    rows: list[int],
) -> list[Results]:
    texts = [""] * len(rows) if dataset.documents.vectors else _texts(dataset, rows)
    alone = [dataset.documents.take(np.array([row])) for row in rows]
    return [
        {
            "id": answers.ids[row],
            "true": answers.names(answers.truth[row]),
            "predicted": answers.names(answers.predicted[row]),
            "label": answers.labels[label],
            "margin": margin,
            **(_evidence(model, document, text, label) if text else {"terms": [], "excerpt": []}),
        }
        for (row, label, margin), text, document in zip(errors, texts, alone, strict=True)
    ]


def mistakes(model: Model, test: Dataset, scored: Scored, limit: int) -> list[Results]:
    errors = _worst(model, scored, scored.scores)[:limit]
    return _quote(model, test, scored, errors, [row for row, _, _ in errors])


def mislabelled(model: Model, dataset: Dataset, held_out: HeldOut, limit: int) -> list[Results]:
    """Training documents whose out-of-fold scores flatly contradict their labels."""
    rows, scores, truth = held_out.documents, held_out.scores, held_out.truth
    answers = Answers(
        [dataset.ids[row] for row in rows], dataset.labels, truth, model.rule.decide(scores)
    )
    # A fold may hold all that there is of a very rare label; missing it then says nothing.
    rare = dataset.label_sizes < 5
    errors = [
        (row, label, margin)
        for row, label, margin in _worst(model, answers, scores)
        if margin > DOUBTFUL_MARGIN and not rare[truth[row]].any()
    ][:limit]
    return _quote(model, dataset, answers, errors, [rows[row] for row, _, _ in errors])


def copies(train: Dataset, test: Dataset, answers: Answers) -> Results:
    """The test documents that also occur in training, and the accuracy on the others."""
    prints, first = np.unique(train.fingerprints, return_index=True)
    nearest = np.searchsorted(prints, test.fingerprints).clip(max=len(prints) - 1)
    copied = prints[nearest] == test.fingerprints
    listed = np.flatnonzero(copied)[:MOST_COPIES]
    others = count(answers.truth, answers.predicted)[0].exact[~copied]
    return {
        "documents": int(copied.sum()),
        "accuracy_without": float(others.mean()) if len(others) else None,
        "pairs": [
            {
                "id": test.ids[row],
                "labels": answers.names(answers.truth[row]),
                "training_id": train.ids[twin],
                "training_labels": [train.labels[label] for label in train.targets.row(twin)[0]],
            }
            for row, twin in zip(listed, first[nearest[listed]], strict=True)
        ],
    }
