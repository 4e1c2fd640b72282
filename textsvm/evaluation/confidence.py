"""Whether a model knows when it is right. Each function takes one value for each document."""

from dataclasses import dataclass

import numpy as np

CALIBRATION_BINS = 15
_REJECTED_PERCENTAGES = np.arange(0, 91, 2)


@dataclass(frozen=True)
class ReliabilityBin:
    """Documents of about one probability: its mean, and the share of them that were right."""

    documents: int
    probability: float
    accuracy: float


@dataclass(frozen=True)
class RejectionPoint:
    """The share of documents that is set aside, and the error on the rest."""

    rejected: float
    error: float


def reliability(probability: np.ndarray, right: np.ndarray) -> list[ReliabilityBin]:
    """The bins, of equal width, that hold any document."""
    edges = np.linspace(0, 1, CALIBRATION_BINS + 1)
    bins = np.searchsorted(edges[1:-1], probability)
    sums = (np.bincount(bins, weights).tolist() for weights in (None, probability, right))
    return [
        ReliabilityBin(documents=size, probability=promised / size, accuracy=achieved / size)
        for size, promised, achieved in zip(*sums, strict=True)
        if size
    ]


def calibration_error(probability: np.ndarray, right: np.ndarray) -> float:
    """The gap between the top label's probability and its accuracy, averaged over the bins."""
    bins = reliability(probability, right)
    return sum(bin.documents * abs(bin.probability - bin.accuracy) for bin in bins) / len(right)


def rejection_curve(confidence: np.ndarray, right: np.ndarray) -> list[RejectionPoint]:
    """The error on the documents that remain, as the least confident 0%, 2% ... 90% are dropped."""
    size = len(right)
    # Documents of equal confidence share their errors, so their order plays no part.
    _, level, tied = np.unique(confidence, return_inverse=True, return_counts=True)
    errors = np.repeat(np.bincount(level, ~right) / tied, tied)
    remaining = np.cumsum(errors[::-1])[::-1].tolist()
    return [
        RejectionPoint(rejected=dropped / size, error=remaining[dropped] / (size - dropped))
        for dropped in np.unique(_REJECTED_PERCENTAGES * size // 100).tolist()
    ]
