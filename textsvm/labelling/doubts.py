"""How likely each label is to be wrong, from scores that did not learn it.

A document's true label follows a softmax of its scores. Whoever labelled it then kept that label,
slipped to any other, or took one that is easily mistaken for it. The softmax's slope and the two
rates of error are fitted to the labels as given, and Bayes' rule does the rest. With several labels
for a document, each follows a sigmoid, and may have been left out or added.

Where only each document's best labels have scores, one more place stands for all the others. It has
an offset of its own, since a model of many labels misses many that are right.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from textsvm.evaluation.scores import (
    BestScores,
    Scores,
    label_count,
    labels_of,
    to_labels,
    to_places,
    values_of,
)
from textsvm.evaluation.softmax import softmax
from textsvm.numerics.rows import Rows

#: A label is doubtful if it is more likely wrong than right.
DOUBTFUL = 0.5
#: Before any evidence, each kind of error is taken to have this rate, in this many documents.
_USUAL_RATE, _PRIOR_DOCUMENTS = 0.01, 100
#: The few coefficients are fitted to this many scores at most or, where documents have several
#: labels, to this many of each kind: given, absent with a high score, and absent with a low one.
_MOST_SCORES, _MOST_ENTRIES, _HIGH_SCORE = 250_000, 8000, 0.25


@dataclass(frozen=True)
class LabelDoubts:
    """Each array has an item, or a row, for each document."""

    #: That its label is wrong or, if it has several, that one is wrong or missing.
    probability: np.ndarray
    #: Its labels with the likeliest mistakes put right, by the places of the scores.
    likelier: np.ndarray
    #: The place of the label that is likelier or, of several, the one most in dispute.
    disputed: np.ndarray
    #: A label of its own that has no score and is more in dispute than any that has, or else -1.
    unscored: np.ndarray


@dataclass(frozen=True)
class _Places:
    """What is known of each place of each document. All arrays have one shape."""

    #: Scores, scaled so that the mean is 0 and a document's best is about 1.
    values: np.ndarray
    truth: np.ndarray
    #: 1 over the label's documents. A rare label scores low when one of them is held out.
    rarity: np.ndarray
    #: 1 for a place that stands for all the labels without a score, and else 0.
    is_rest: np.ndarray
    #: The place's share of all the labels.
    breadth: np.ndarray

    def take(self, index: Any) -> "_Places":
        return _Places(**{name: array[index] for name, array in vars(self).items()})

    def logits(self, coefficients: np.ndarray) -> np.ndarray:
        slope, allowance, offset = coefficients[:3]
        return slope * self.values + allowance * self.rarity + offset * self.is_rest


def doubt_labels(scores: Scores, targets: Rows, multilabel: bool, sizes: np.ndarray) -> LabelDoubts:
    """`targets` are the labels as given, and `sizes` count each label's training documents."""
    unscored, surprise = _unscored_labels(scores, targets, sizes)
    places, scored = _places(scores, targets, sizes, unscored >= 0), values_of(scores).shape[1]
    truth, numbers = places.truth[:, :scored], np.arange(scored)
    if multilabel:
        wrong = _wrong_of_several(places)
        wrong[:, scored:] = _odds_times(wrong[:, scored:], surprise[:, None])
        probability, evidence = 1 - (1 - wrong).prod(axis=1), wrong[:, :scored]
        likelier = truth ^ ((evidence > DOUBTFUL) | (numbers == evidence.argmax(axis=1)[:, None]))
        unscored = np.where(wrong.argmax(axis=1) == scored, unscored, -1)
    else:
        others = np.where(places.truth, 0, _beliefs_of_one(places))
        probability = _odds_times(others.sum(axis=1).clip(max=1), surprise)
        evidence = np.where(truth, -1, others[:, :scored])
        likelier = numbers == evidence.argmax(axis=1)[:, None]
    return LabelDoubts(probability, likelier, evidence.argmax(axis=1), unscored)


def _places(scores: Scores, targets: Rows, sizes: np.ndarray, has_rest: np.ndarray) -> _Places:
    values, truth = values_of(scores).astype(np.float32), to_places(scores, targets)
    values = (values - values.mean()) / (values.max(axis=1).mean() - values.mean() or 1)
    rarity = (1 / np.maximum(sizes, 1)).astype(np.float32)[labels_of(scores)]
    scored, labels = values.shape[1], label_count(scores)
    is_rest, breadth = np.zeros(scored), np.full(scored, 1 / labels)
    if isinstance(scores, BestScores):
        values = np.column_stack([values, values.min(axis=1)])
        truth, rarity = np.column_stack([truth, has_rest]), np.pad(rarity, ((0, 0), (0, 1)))
        is_rest = np.append(is_rest, 1)
        breadth = np.append(breadth, max(labels - scored, 1) / labels)
    return _Places(*np.broadcast_arrays(values, truth, rarity, is_rest, breadth))


def _unscored_labels(
    scores: Scores, targets: Rows, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each document's own label that most surprisingly has no score, or -1; and the surprise.

    It is 10 for a label that is missed a tenth as often as labels are in all.
    """
    unscored, surprise = np.full(targets.height, -1), np.ones(targets.height)
    if not isinstance(scores, BestScores):
        return unscored, surprise
    found = to_labels(scores, to_places(scores, targets)).with_width(targets.width)
    documents, labels = (targets.to_scipy() - found.to_scipy()).nonzero()
    counts = targets.column_counts()[labels]
    missed = np.where(sizes[labels] > 1, np.bincount(labels)[labels] / counts, 1)
    # Sorted so that the last label written for a document is the one that is least often missed.
    order = np.argsort(-missed, kind="stable")
    unscored[documents[order]] = labels[order]
    surprise[documents[order]] = len(labels) / max(len(targets.indices), 1) / missed[order]
    return unscored, surprise


def _odds_times(probability: np.ndarray, factor: np.ndarray) -> np.ndarray:
    return probability * factor / (1 - probability + probability * factor)


def _beliefs_of_one(places: _Places) -> np.ndarray:
    """The probability of each true label, given both the scores and the label as given."""
    values, truth, given = places.values, places.truth, places.truth.argmax(axis=1)
    documents = np.arange(len(given))
    # For each true label, the chance that a slip, and that a mix-up, would give the label as given.
    slips = places.breadth[documents, given, None] / (1 - places.breadth[0, 0])
    # Where there is a rest, places differ from one document to the next, and none are alike.
    mix_ups = slips if places.is_rest[0].any() else _mix_ups(values, truth).T[given]
    # Scores cannot speak for a label that no other document has.
    alone = places.rarity[documents, given] == 1

    def joint(coefficients: np.ndarray, rows: np.ndarray, some: _Places) -> np.ndarray:
        """The probability of each true label together with the label as given."""
        slip, mix_up = coefficients[-2:]
        changed = slip * slips[rows] + mix_up * mix_ups[rows]
        return softmax(some.logits(coefficients)) * np.where(some.truth, 1 - slip - mix_up, changed)

    judged = np.flatnonzero(~alone)
    rows = judged[:: 1 + len(judged) * values.shape[1] // _MOST_SCORES]
    sample = places.take(rows)
    fitted = _most_likely(
        lambda coefficients: joint(coefficients, rows, sample).sum(axis=1),
        start=[5.0, 0.0, 0.0],
        bounds=[(0.0, 50.0), (0.0, 10.0), (0.0, 20.0)],
        weights=len(judged) / max(len(rows), 1),
    )
    beliefs = joint(fitted, documents, places)
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    rate, others = fitted[-2:].sum(), softmax(np.where(truth, -np.inf, fitted[0] * values)[alone])
    beliefs[alone] = np.where(truth[alone], 1 - rate, rate * others)
    return beliefs


def _mix_ups(values: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each label, the shares in which others are taken for it: by how its documents score."""
    sums = truth.T.astype(np.float32) @ values
    means = sums / np.maximum(truth.sum(axis=0), 1)[:, None]
    np.fill_diagonal(means, -np.inf)
    return softmax(20 * means)


def _wrong_of_several(places: _Places) -> np.ndarray:
    """For each document and label, the probability that its presence or absence is a mistake."""
    from scipy.special import expit

    def joint(coefficients: np.ndarray, some: _Places) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities of each entry as given, and right; and as given, and wrong."""
        bias, left_out, added_anywhere = coefficients[-3:]
        applies, added = expit(some.logits(coefficients) + bias), added_anywhere * some.breadth
        right = np.where(some.truth, applies * (1 - left_out), (1 - applies) * (1 - added))
        return right, np.where(some.truth, (1 - applies) * added, applies * left_out)

    # Nearly all entries are absent labels with low scores. A few of those stand for them all.
    high = places.values > _HIGH_SCORE
    kinds = places.truth, ~places.truth & high, ~places.truth & ~high
    parts, chance = list(map(np.flatnonzero, kinds)), np.random.default_rng(0)
    kept = [chance.choice(part, min(len(part), _MOST_ENTRIES), replace=False) for part in parts]
    weights = [len(part) / max(len(some), 1) for part, some in zip(parts, kept, strict=True)]
    sample = places.take(np.unravel_index(np.concatenate(kept), places.truth.shape))
    fitted = _most_likely(
        lambda coefficients: np.add(*joint(coefficients, sample)),
        start=[8.0, 0.0, 0.0, -4.0],
        bounds=[(0.0, 50.0), (0.0, 10.0), (0.0, 20.0), (-50.0, 10.0)],
        weights=np.repeat(weights, list(map(len, kept))),
    )
    right, wrong = joint(fitted, places)
    return np.where(places.truth & (places.rarity == 1), fitted[-1], wrong / (right + wrong))


def _most_likely(
    likelihoods: Callable[[np.ndarray], np.ndarray],
    start: list[float],
    bounds: list[tuple[float, float]],
    weights: np.ndarray | float,
) -> np.ndarray:
    """The coefficients, followed by two rates of error. `weights` are for the cases."""
    from scipy.optimize import minimize

    def coefficients(point: np.ndarray) -> np.ndarray:
        return np.append(point[:-2], np.exp(point[-2:]))

    def loss(point: np.ndarray) -> float:
        rates = np.exp(point[-2:])
        prior = _USUAL_RATE * np.log(rates) + (1 - _USUAL_RATE) * np.log1p(-rates)
        fit = (weights * np.log(likelihoods(coefficients(point)) + 1e-30)).sum()
        return float(-fit - _PRIOR_DOCUMENTS * prior.sum())

    found = minimize(
        loss,
        np.append(start, np.log([_USUAL_RATE] * 2)),
        bounds=[*bounds, *[(np.log(1e-5), np.log(0.25))] * 2],
        method="L-BFGS-B",
        options={"ftol": 1e-5, "maxiter": 40},
    )
    return coefficients(found.x)
