"""Why a pipeline gave a score, in the names that its blocks have for their columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textsvm.categorize.pipeline import Pipeline
from textsvm.features.documents import Documents


@dataclass(frozen=True)
class Explanation:
    """The contributions of `terms`, the `rest` and the `bias` add up to the `score`."""

    label: str
    score: float
    bias: float
    terms: list[tuple[str, float]]
    rest: float


def explain_scores(
    pipeline: Pipeline,
    names: Sequence[str],
    documents: Documents,
    wanted: Sequence[tuple[int, int]],
    top: int | None,
) -> list[Explanation]:
    """The `top` terms, or all, that move the score of each wanted (document, label) the most."""
    vectors = pipeline.vectors(pipeline.prepare(documents))
    scores, explanations = pipeline.scorer.scores(vectors), []
    for row, label in wanted:
        vector = vectors.between(row, row + 1)
        shares = pipeline.scorer.contributions(vector, label).astype(np.float64)
        moving = shares != 0
        terms = [
            term
            for block, columns, own in pipeline.by_block(vector.indices[moving], shares[moving])
            for term in block.credit(documents, row, columns, own, top)
        ]
        terms = sorted(terms, key=lambda term: -abs(term[1]))[:top]
        score, total = float(scores[row, label]), float(shares.sum())
        rest = total - sum(share for _, share in terms)
        explanations.append(Explanation(names[label], score, score - total, terms, rest))
    return explanations


def strongest_terms(pipeline: Pipeline, label: int, top: int) -> list[tuple[str, float]]:
    """The columns that speak most for a label, with their weights."""
    found: list[tuple[str, float]] = []
    for block, columns, weights in pipeline.by_block(*pipeline.scorer.weights_of(label)):
        shown = np.flatnonzero((weights > 0) & block.readable(columns))
        shown = shown[np.argsort(-weights[shown])[:top]]
        found += zip(
            block.column_names(columns[shown].tolist()), weights[shown].tolist(), strict=True
        )
    return sorted(found, key=lambda term: -term[1])[:top]
