"""Whether a model knows when it is right. Each function takes one value for each document."""

import numpy as np

CALIBRATION_BINS = 15


def reliability(probability: np.ndarray, right: np.ndarray) -> list[dict[str, float]]:
    """The documents, mean probability and share right in each bin of equal width that has any."""
    edges = np.linspace(0, 1, CALIBRATION_BINS + 1)
    bins = np.searchsorted(edges[1:-1], probability)
    sums = (np.bincount(bins, weights).tolist() for weights in (None, probability, right))
    return [
        {"documents": size, "probability": promised / size, "accuracy": achieved / size}
        for size, promised, achieved in zip(*sums, strict=True)
        if size
    ]


def calibration_error(probability: np.ndarray, right: np.ndarray) -> float:
    """The gap between the top label's probability and its accuracy, averaged over the bins."""
    bins = reliability(probability, right)
    gaps = (bin["documents"] * abs(bin["probability"] - bin["accuracy"]) for bin in bins)
    return sum(gaps) / len(right)


def rejection_curve(confidence: np.ndarray, right: np.ndarray) -> list[dict[str, float]]:
    """The error on the documents that remain, as the least confident 0%, 2% ... 90% are dropped."""
    size = len(right)
    rejected = np.unique(np.arange(0, 91, 2) * size // 100)
    # Documents of equal confidence share their errors, so their order plays no part.
    _, level, tied = np.unique(confidence, return_inverse=True, return_counts=True)
    errors = np.repeat(np.bincount(level, ~right) / tied, tied)
    remaining = np.cumsum(errors[::-1])[::-1]
    return [
        {"rejected": dropped / size, "error": float(remaining[dropped]) / (size - dropped)}
        for dropped in rejected.tolist()
    ]
