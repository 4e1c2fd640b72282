"""Measures of scores, whatever the thresholds. `scores` has the shape (documents, labels).

`truth` may have further columns, for labels that the model does not know. Those are never found.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from textsvm.evaluation.metrics import LabelMatrix, indicator, label_rows, ratio
from textsvm.runtime.parallel import threaded

CUTOFFS = (1, 3, 5)
#: Scores are copied and compared in blocks of about this many.
_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class LabelRanking:
    """For each label: its true documents, the hits among that many best, and average precision."""

    support: np.ndarray
    hits: np.ndarray
    average_precision: np.ndarray

    @property
    def break_even(self) -> np.ndarray:
        return ratio(self.hits, self.support)


def rank_labels(truth: LabelMatrix, scores: np.ndarray) -> LabelRanking:
    """Rank the documents for each label."""
    members = label_rows(truth).transposed()
    hits, average_precision = np.zeros((2, members.height))

    def rank(block: slice) -> None:
        for label, column in enumerate(scores[:, block].T.copy(), block.start):
            if len(positives := np.sort(column[members.row(label)[0]])):
                column.sort()
                hits[label] = _hits_at_support(column, positives)
                average_precision[label] = _precision_and_recall(column, positives)[0].mean()

    list(threaded(rank, _blocks(scores.shape[1], cells_each=len(scores))))
    return LabelRanking(np.diff(members.indptr), hits, average_precision)


def precision_recall_curve(
    scores: np.ndarray, true_documents: np.ndarray, points: int = 100
) -> tuple[np.ndarray, np.ndarray]:
    """One label's (precision, recall) at up to `points` of its true documents, by rising recall."""
    precision, recall = _precision_and_recall(np.sort(scores), np.sort(scores[true_documents]))
    kept = np.unique(np.linspace(0, len(recall) - 1, points).round().astype(int))[::-1]
    return precision[kept], recall[kept]


def ranking_metrics(
    truth: LabelMatrix, scores: np.ndarray, ranking: LabelRanking | None = None
) -> dict[str, float]:
    """Break-even points, mean average precision, P@k and nDCG@k, by name."""
    ranking = ranking or rank_labels(truth, scores)
    occurring = int(np.count_nonzero(ranking.support))
    return {
        "micro_break_even": float(ratio(ranking.hits.sum(), ranking.support.sum())),
        "macro_break_even": float(ratio(ranking.break_even.sum(), occurring)),
        "mean_average_precision": float(ratio(ranking.average_precision.sum(), occurring)),
        **_top_k_metrics(truth, scores),
    }


def _blocks(length: int, cells_each: int) -> Iterator[slice]:
    step = max(1, _BLOCK_CELLS // cells_each)
    return (slice(start, start + step) for start in range(0, length, step))


def _precision_and_recall(scores: np.ndarray, positives: np.ndarray) -> tuple[np.ndarray, ...]:
    """On cutting at the score of each true document. All `scores` and the `positives` rise."""
    hits = len(positives) - np.searchsorted(positives, positives)
    retrieved = len(scores) - np.searchsorted(scores, positives)
    return hits / retrieved, hits / len(positives)


def _hits_at_support(scores: np.ndarray, positives: np.ndarray) -> float:
    """The true documents among as many of the best as there are true ones. Both inputs rise."""
    cut = scores[-len(positives)]
    # Documents tied at the cut share the places that are left, so their order plays no part.
    places_left = len(positives) - np.count_nonzero(scores > cut)
    tied_share = np.count_nonzero(positives == cut) / np.count_nonzero(scores == cut)
    return float(np.count_nonzero(positives > cut) + places_left * tied_share)


def _top_k_metrics(truth: LabelMatrix, scores: np.ndarray) -> dict[str, float]:
    true, (height, known) = indicator(truth), scores.shape
    documents, labels = true[:, :known].nonzero()
    # For each true label of each document, how many other labels are ahead of it.
    ranks = np.empty(len(documents))
    for block in _blocks(len(documents), cells_each=known):
        others = scores[documents[block]]
        own = scores[documents[block], labels[block], None]
        # Of labels with equal scores the first leads, as it does in a prediction.
        is_earlier = np.arange(known) < labels[block, None]
        ranks[block] = np.where(is_earlier, others >= own, others > own).sum(axis=1)
    true_labels = true.sum(axis=1)[documents]
    measures = {}
    for k in (k for k in CUTOFFS if k <= true.shape[1]):
        ideal_gain = np.cumsum(1 / np.log2(np.arange(k) + 2))[np.minimum(true_labels, k) - 1]
        gains = (ranks < k) / np.log2(ranks + 2) / ideal_gain
        measures[f"precision_at_{k}"] = float(np.count_nonzero(ranks < k) / (k * height))
        measures[f"ndcg_at_{k}"] = float(gains.sum() / height)
    return measures
