"""From scores to probabilities, and when to abstain. Both are learned from held-out scores.

A margin is a score less its label's threshold. Its logit rises along three straight pieces, which
meet at `knot` and 0: an SVM's scores say much more below the middle of the gap than above it.
Single-label data takes a softmax of the logits; multi-label data, a sigmoid of each.
"""

from dataclasses import dataclass

import numpy as np

#: Where no precision is asked for, an answer less likely than this needs review.
REVIEW_BELOW = 0.8
_MAX_SCORES = 2_000_000


@dataclass(frozen=True)
class Calibration:
    multilabel: bool
    knot: float
    #: The three slopes. For multi-label data also a bonus for a document's best label, and a bias.
    coefficients: list[float]

    def probabilities(self, margins: np.ndarray) -> np.ndarray:
        pieces = _pieces(margins.astype(np.float64), self.knot)
        logits = sum(slope * piece for slope, piece in zip(self.coefficients, pieces, strict=False))
        if not self.multilabel:
            return _softmax(np.asarray(logits))
        bonus, bias = self.coefficients[3:]
        return (1 + np.tanh((logits + bonus * _is_best(margins) + bias) / 2)) / 2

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
        features, counts = _histogram(margins / unit, truth)
    else:
        sample = slice(None, None, 1 + margins.size // _MAX_SCORES)
        features = np.stack(_pieces(margins[sample].astype(np.float64) / unit, -0.5), axis=-1)
        counts = truth[sample].astype(np.float64)
    doubt = 1 / (counts.sum() + 2)
    counts += doubt * (counts.mean(axis=1, keepdims=True) - counts)
    coefficients = _most_likely(features, counts)
    coefficients[:3] /= unit
    return Calibration(multilabel, -0.5 * unit, coefficients.tolist())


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


def _pieces(margins: np.ndarray, knot: float) -> list[np.ndarray]:
    return [np.minimum(margins - knot, 0), margins.clip(knot, 0), np.maximum(margins, 0)]


def _is_best(margins: np.ndarray) -> np.ndarray:
    return margins == margins.max(axis=1, keepdims=True)


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _histogram(margins: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each bin of margins as a choice between no, whose features are 0, and yes."""
    places = np.rint(margins.clip(-8, 8) * 50).astype(np.int32) + 400
    counts = np.bincount((4 * places + 2 * _is_best(margins) + truth).ravel(), minlength=4 * 801)
    middles, best = np.repeat(np.linspace(-8, 8, 801), 2), np.tile([0, 1], 801)
    yes = np.stack([*_pieces(middles, -0.5), best, np.ones(len(best))], axis=-1)
    return np.stack([np.zeros_like(yes), yes], axis=1), counts.reshape(-1, 2).astype(np.float64)


def _most_likely(features: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Newton's method for a softmax over `features @ coefficients`, of shape (cases, choices).

    A weak prior draws the slopes together. Slopes and the bonus stay positive, so that the order
    of a document's labels is kept.
    """
    size, totals = features.shape[-1], counts.sum(axis=1, keepdims=True)
    prior, floor = 0.01 * np.eye(size), np.array([0.01, 0.01, 0.01, 0, -np.inf])[:size]
    prior[:3, :3] += 0.3 * (np.eye(3) - 1 / 3)
    flat = features.reshape(-1, size)

    def loss_at(point: np.ndarray) -> tuple[float, np.ndarray]:
        shares = _softmax((flat @ point).reshape(counts.shape))
        return point @ prior @ point / 2 - (counts * np.log(shares + 1e-300)).sum(), shares

    point = np.array([3.0, 3, 3, 0, 0])[:size]
    loss, shares = loss_at(point)
    for _ in range(30):
        expected, means = (totals * shares).ravel(), np.einsum("nc,ncf->nf", shares, features)
        gradient = (expected - counts.ravel()) @ flat + prior @ point
        hessian = flat.T * expected @ flat - (totals * means).T @ means + prior
        free, step = (point > floor) | (gradient < 0), np.zeros(size)
        step[free] = np.linalg.solve(hessian[free][:, free], gradient[free])
        while (found := loss_at(np.maximum(point - step, floor)))[0] > loss + 1e-6:
            step /= 2
        point, gain, (loss, shares) = np.maximum(point - step, floor), loss - found[0], found
        if gain < 1e-3:
            break
    return point
