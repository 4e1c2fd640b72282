"""Measures of scores, whatever the thresholds. Matrices are (documents, labels).

A score of minus infinity stands for a label that the model does not know: it is never retrieved.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from textsvm.evaluation.metrics import places, ratio
from textsvm.runtime.parallel import threaded

CUTOFFS = (1, 3, 5)
_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class LabelRanking:
    """For each label: true documents, hits at that rank, and average precision."""

    support: np.ndarray
    hits: np.ndarray
    average_precision: np.ndarray

    @property
    def break_even(self) -> np.ndarray:
        return ratio(self.hits, self.support)


def _blocks(length: int, cells_each: int) -> Iterator[slice]:
    step = max(1, _BLOCK_CELLS // cells_each)
    return (slice(start, start + step) for start in range(0, length, step))


def _precisions(everyone: np.ndarray, positives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hits, and the precision, on cutting at each positive's score. Both inputs rise."""
    hits = len(positives) - np.searchsorted(positives, positives)
    return hits, hits / (len(everyone) - np.searchsorted(everyone, positives))


def _rank_label(truth: np.ndarray, scores: np.ndarray) -> tuple[int, float, float]:
    positives = np.sort(scores[truth])
    support = len(positives)
    if not support or positives[-1] == -np.inf:
        return support, 0.0, 0.0
    everyone = np.sort(scores)
    cut = everyone[-support]
    # Documents tied at the cut share the places that are left, so their order plays no part.
    left = support - np.count_nonzero(everyone[-support:] > cut)
    tied_share = np.count_nonzero(positives == cut) / np.count_nonzero(everyone == cut)
    hits = np.count_nonzero(positives > cut) + left * tied_share
    return support, float(hits), _precisions(everyone, positives)[1].mean()


def rank_labels(truth: np.ndarray, scores: np.ndarray) -> LabelRanking:
    """Rank the documents for each label."""

    def rank(block: slice) -> list[tuple[int, float, float]]:
        return list(map(_rank_label, truth[:, block].T.copy(), scores[:, block].T.copy()))

    blocks = threaded(rank, _blocks(truth.shape[1], len(truth)))
    return LabelRanking(*np.concatenate(list(blocks)).T)


def precision_recall_curve(
    truth: np.ndarray, scores: np.ndarray, points: int = 100
) -> tuple[np.ndarray, np.ndarray]:
    """One label's (precision, recall) at up to `points` of its true documents, by rising recall."""
    hits, precision = _precisions(np.sort(scores), np.sort(scores[truth]))
    kept = np.unique(np.linspace(0, len(hits) - 1, points).round().astype(int))[::-1]
    return precision[kept], hits[kept] / len(hits)


def _top_k_metrics(truth: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    height, width = truth.shape
    documents, labels = places(truth)
    ranks = np.empty(len(documents))
    for block in _blocks(len(documents), width):
        rivals = scores[documents[block]]
        own = scores[documents[block], labels[block], None]
        # Of labels with equal scores the first leads, as it does in a prediction.
        ahead = np.where(np.arange(width) < labels[block, None], rivals >= own, rivals > own)
        ranks[block] = np.where(own[:, 0] == -np.inf, np.inf, ahead.sum(axis=1))
    sizes = np.bincount(documents)[documents]
    measures = {}
    for k in (k for k in CUTOFFS if k <= width):
        ideal = np.cumsum(1 / np.log2(np.arange(k) + 2))[np.minimum(sizes, k) - 1]
        gains = (ranks < k) / np.log2(ranks + 2) / ideal
        measures[f"precision_at_{k}"] = float(np.count_nonzero(ranks < k) / (k * height))
        measures[f"ndcg_at_{k}"] = float(gains.sum() / height)
    return measures


def ranking_metrics(
    truth: np.ndarray, scores: np.ndarray, ranking: LabelRanking | None = None
) -> dict[str, float]:
    """Break-even points, mean average precision, P@k and nDCG@k."""
    ranking = ranking or rank_labels(truth, scores)
    occurring = int(np.count_nonzero(ranking.support))
    return {
        "micro_break_even": float(ratio(ranking.hits.sum(), ranking.support.sum())),
        "macro_break_even": float(ratio(ranking.break_even.sum(), occurring)),
        "mean_average_precision": float(ratio(ranking.average_precision.sum(), occurring)),
        **_top_k_metrics(truth, scores),
    }
