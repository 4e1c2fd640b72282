"""Distances between texts from a table of rates, (texts, words), with the commonest word first."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import pdist, squareform


def z_scores(rates: np.ndarray) -> np.ndarray:
    """With the sample's standard deviation, as in stylo. A word that never varies scores 0."""
    spread = rates.std(axis=0, ddof=1)
    return (rates - rates.mean(axis=0)) / np.where(np.ptp(rates, axis=0) > 0, spread, np.inf)


def _cosine(rates: np.ndarray) -> np.ndarray:
    z = z_scores(rates)
    z /= np.maximum(np.linalg.norm(z, axis=1, keepdims=True), 1e-300)
    return np.maximum(1 - squareform(z @ z.T, checks=False), 0)


def _eder(rates: np.ndarray) -> np.ndarray:
    """Burrows's sum, in which a word's weight falls evenly with its rank."""
    count = rates.shape[1]
    return pdist(z_scores(rates) * (count - np.arange(count)) / count, "cityblock")


def _minmax(rates: np.ndarray) -> np.ndarray:
    """One less the sum of the smaller rates over the sum of the larger."""
    bray_curtis = np.nan_to_num(pdist(rates, "braycurtis"))
    return 2 * bray_curtis / (1 + bray_curtis)


#: Each gives SciPy's condensed form.
DISTANCES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cosine": _cosine,
    "burrows": lambda rates: pdist(z_scores(rates), "cityblock") / rates.shape[1],
    "eder": _eder,
    "manhattan": lambda rates: pdist(rates, "cityblock"),
    "euclidean": lambda rates: pdist(rates, "euclidean"),
    "minmax": _minmax,
}
