"""How likely each label is to be wrong, from scores that did not learn it.

A document's true label follows a softmax of its scores. Whoever labelled it then kept that label,
slipped to any other, or took one that is easily mistaken for it. The softmax's slope and the two
rates of error are fitted to the labels as given, and Bayes' rule does the rest. With several labels
for a document, each follows a sigmoid, and may have been left out or added.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from textsvm.evaluation.scores import BestScores, Scores, labels_of, to_places, values_of
from textsvm.evaluation.softmax import softmax
from textsvm.numerics.rows import Rows

#: A label is doubtful if it is more likely wrong than right.
DOUBTFUL = 0.5
#: Before any evidence, each kind of error is taken to have this rate, in this many documents.
_USUAL_RATE, _PRIOR_DOCUMENTS = 0.01, 100
#: The most scores that the few coefficients are fitted to.
_MOST_SCORES = 500_000


@dataclass(frozen=True)
class LabelDoubts:
    """Each array has an item, or a row, for each document."""

    #: That its label is wrong or, if it has several, that one is wrong or missing.
    probability: np.ndarray
    #: Its labels with the likeliest mistakes put right, by the places of the scores.
    likelier: np.ndarray
    #: The place of the label that is likelier or, of several, the one most in dispute.
    disputed: np.ndarray


def doubt_labels(scores: Scores, targets: Rows, multilabel: bool, sizes: np.ndarray) -> LabelDoubts:
    """`targets` are the labels as given, and `sizes` count each label's training documents."""
    values, truth = values_of(scores).astype(np.float32), to_places(scores, targets)
    sizes = np.maximum(sizes, 1)[labels_of(scores)]
    places = values.shape[1]
    if isinstance(scores, BestScores):
        # One more place, with the lowest score, stands for all the labels that have none.
        unplaced = truth.sum(axis=1) < np.diff(targets.indptr)
        values = np.column_stack([values, values.min(axis=1)])
        truth, sizes = np.column_stack([truth, unplaced]), np.column_stack([sizes, sizes[:, -1]])
    values = (values - values.mean()) / (values.max(axis=1).mean() - values.mean() or 1)
    # A label with few documents scores low when one of them is held out, and is allowed for.
    rarity = (1 / sizes).astype(np.float32)
    if multilabel:
        wrong = _wrong_of_several(values, truth, rarity)
        probability, evidence = 1 - (1 - wrong).prod(axis=1), wrong[:, :places]
        changed = (evidence > DOUBTFUL) | (np.arange(places) == evidence.argmax(axis=1)[:, None])
        likelier = truth[:, :places] ^ changed
    else:
        alike = not isinstance(scores, BestScores)
        beliefs = _beliefs_of_one(values, truth, rarity, alike)
        probability = np.where(truth, 0, beliefs).sum(axis=1)
        evidence = np.where(truth, -1, beliefs)[:, :places]
        likelier = np.arange(places) == evidence.argmax(axis=1)[:, None]
    return LabelDoubts(probability, likelier, evidence.argmax(axis=1))


def _beliefs_of_one(
    values: np.ndarray, truth: np.ndarray, rarity: np.ndarray, alike: bool
) -> np.ndarray:
    """The probability of each true label, given both the scores and the label as given."""
    count, given = values.shape[1], truth.argmax(axis=1)
    slips = (1 - np.eye(count, dtype=np.float32)) / (count - 1)
    mix_ups = _mix_ups(values, truth) if alike else slips
    # Scores cannot speak for a label that no other document has.
    alone = rarity[np.arange(len(values)), given] == 1

    def joint(coefficients: np.ndarray, rows: np.ndarray) -> np.ndarray:
        slope, allowance, slip, mix_up = coefficients
        changes = (1 - slip - mix_up) * np.eye(count) + slip * slips + mix_up * mix_ups
        return softmax(slope * values[rows] + allowance * rarity[rows]) * changes.T[given[rows]]

    rows = _sample(np.flatnonzero(~alone), count)
    fitted = _most_likely(
        lambda coefficients: joint(coefficients, rows).sum(axis=1),
        start=[5.0, 0.0],
        bounds=[(0.0, 50.0), (0.0, 10.0)],
        weight=np.count_nonzero(~alone) / max(len(rows), 1),
    )
    beliefs = joint(fitted, np.arange(len(values)))
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    rate, others = fitted[2:].sum(), softmax(np.where(truth, -np.inf, fitted[0] * values)[alone])
    beliefs[alone] = np.where(truth[alone], 1 - rate, rate * others)
    return beliefs


def _mix_ups(values: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each label, the shares in which others are taken for it: by how its documents score."""
    sums = truth.T.astype(np.float32) @ values
    means = sums / np.maximum(truth.sum(axis=0), 1)[:, None]
    np.fill_diagonal(means, -np.inf)
    return softmax(20 * means)


def _wrong_of_several(values: np.ndarray, truth: np.ndarray, rarity: np.ndarray) -> np.ndarray:
    """For each document and label, the probability that its presence or absence is a mistake."""
    from scipy.special import expit

    def joint(coefficients: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities of each entry as given, and right; and as given, and wrong."""
        slope, bias, allowance, left_out, added = coefficients
        applies = expit(slope * values[rows] + bias + allowance * rarity[rows])
        added /= values.shape[1]  # The rate is for a document, and any label may be the one.
        right = np.where(truth[rows], applies * (1 - left_out), (1 - applies) * (1 - added))
        return right, np.where(truth[rows], (1 - applies) * added, applies * left_out)

    rows = _sample(np.arange(len(values)), values.shape[1])
    fitted = _most_likely(
        lambda coefficients: np.add(*joint(coefficients, rows)),
        start=[8.0, -4.0, 0.0],
        bounds=[(0.0, 50.0), (-50.0, 10.0), (0.0, 10.0)],
        weight=len(values) / len(rows),
    )
    right, wrong = joint(fitted, np.arange(len(values)))
    return np.where(truth & (rarity == 1), fitted[-1], wrong / (right + wrong))


def _sample(rows: np.ndarray, width: int) -> np.ndarray:
    return rows[:: 1 + len(rows) * width // _MOST_SCORES]


def _most_likely(
    likelihoods: Callable[[np.ndarray], np.ndarray],
    start: list[float],
    bounds: list[tuple[float, float]],
    weight: float,
) -> np.ndarray:
    """The coefficients, followed by two rates of error. Each case counts `weight` times."""
    from scipy.optimize import minimize

    def coefficients(point: np.ndarray) -> np.ndarray:
        return np.append(point[:-2], np.exp(point[-2:]))

    def loss(point: np.ndarray) -> float:
        rates = np.exp(point[-2:])
        prior = _USUAL_RATE * np.log(rates) + (1 - _USUAL_RATE) * np.log1p(-rates)
        fit = np.log(likelihoods(coefficients(point)) + 1e-30).sum()
        return float(-weight * fit - _PRIOR_DOCUMENTS * prior.sum())

    found = minimize(
        loss,
        np.append(start, np.log([_USUAL_RATE] * 2)),
        bounds=[*bounds, *[(np.log(1e-5), np.log(0.25))] * 2],
        method="L-BFGS-B",
        options={"ftol": 1e-5, "maxiter": 40},
    )
    return coefficients(found.x)
