"""From scores to probabilities, and when to abstain. Both are learned from held-out scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

#: Where no precision is asked for, an answer less likely than this needs review.
REVIEW_BELOW = 0.8


@dataclass(frozen=True)
class Calibration:
    """A softmax of `slope * margin` or, for multi-label data, a sigmoid of that plus `offset`.

    A margin is a score less its label's threshold.
    """

    multilabel: bool
    slope: float
    offset: float = 0.0

    def probabilities(self, margins: np.ndarray) -> np.ndarray:
        logits = self.slope * margins.astype(np.float64) + self.offset
        if self.multilabel:
            return (1 + np.tanh(logits / 2)) / 2
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def confidence(self, margins: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The probability that each document's whole answer is right."""
        probabilities = self.probabilities(margins)
        if self.multilabel:
            return np.where(chosen, probabilities, 1 - probabilities).prod(axis=1)
        return probabilities.max(axis=1)


def calibrate(margins: np.ndarray, truth: np.ndarray, multilabel: bool) -> Calibration:
    """The most likely calibration. As in Platt's method, no document counts as quite certain."""
    unit = float(np.abs(margins).mean()) or 1.0
    if multilabel:
        slope, offset = _sigmoid(margins / unit, truth)
        return Calibration(True, slope / unit, offset)
    doubt = 1 / (len(margins) + 2)
    wanted = (1 - doubt) * margins[truth].sum() + doubt * margins.mean(axis=1).sum()

    def excess(log_slope: float) -> float:
        probabilities = Calibration(False, np.exp(log_slope) / unit).probabilities(margins)
        return (probabilities * margins).sum() - wanted

    return Calibration(False, float(np.exp(_root(excess, -3, 8))) / unit)


def abstention_cutoff(confidence: np.ndarray, right: np.ndarray, precision: float) -> float:
    """The lowest confidence at which answers reach the precision, by one standard error.

    Above 1, so that nothing is answered, if none does.
    """
    order = np.argsort(-confidence, kind="stable")
    answered = np.arange(1, len(order) + 1)
    reached = np.cumsum(right[order]) / answered
    safe = reached - np.sqrt(reached * (1 - reached) / answered) >= precision
    # Documents of equal confidence are answered together or not at all.
    safe[:-1] &= np.diff(confidence[order]) < 0
    return float(confidence[order][safe][-1]) if safe.any() else 2.0


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (low, middle) if rising(middle) > 0 else (middle, high)
    return (low + high) / 2


def _sigmoid(margins: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Fitted to a histogram of the margins, which are documents times labels in number."""
    places = np.rint(margins.clip(-8, 8) * 50).astype(np.int32) + 400
    yes, everything = (np.bincount(p, minlength=801) for p in (places[truth], places.ravel()))
    no, x = everything - yes, np.linspace(-8, 8, 801)
    target = yes * (yes.sum() + 1) / (yes.sum() + 2) + no / (no.sum() + 2)

    def errors(slope: float, offset: float) -> np.ndarray:
        return everything * Calibration(True, slope, offset).probabilities(x) - target

    def offset_for(slope: float) -> float:
        return _root(lambda offset: errors(slope, offset).sum(), -12, 12)

    def tilt(log_slope: float) -> float:
        slope = float(np.exp(log_slope))
        residuals = errors(slope, offset_for(slope))
        return residuals @ (x - np.average(x, weights=target))

    slope = float(np.exp(_root(tilt, -3, 5)))
    return slope, offset_for(slope)
