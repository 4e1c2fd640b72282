"""The default method: a linear SVM for each author on vectors of style."""

from dataclasses import dataclass

import numpy as np

from textsvm.authorship.evidence import Chance, Finding, balanced_accuracy, shuffled
from textsvm.authorship.samples import mean_by_text
from textsvm.authorship.study import Study
from textsvm.authorship.style import REPRESENTATIONS, Style
from textsvm.runtime.parallel import threaded
from textsvm.svm.least_squares import Correction, dual_operator, even_chances, leave_out

#: The least probability for a verdict to be supported.
SURE = 0.9
#: The default representation gives way only to one whose held-out record is this much better.
_CLEAR_GAIN = 2.0  # standard errors
#: Past this many samples the choice would take longer than all the rest, and is not made.
_MOST_TO_CHOOSE = 1000


@dataclass(frozen=True)
class _Machines:
    """What training on some of the samples has fixed, before the authors are put in."""

    representation: str
    operator: np.ndarray
    carried: float
    #: Inner products of every known sample with the training samples.
    gram: np.ndarray
    #: For each block: its weight, then the samples, mean and scale from `Block.scaled`.
    parts: list[tuple[float, np.ndarray, np.ndarray, np.ndarray]]

    def solve(self, authors: np.ndarray, count: int) -> tuple[np.ndarray, Correction]:
        """The machines for `authors` of shape (samples,), or (samples, labellings) for several."""
        targets = (authors[..., None] == np.arange(count)).astype(np.float64)
        duals = np.tensordot(self.operator, targets, 1)
        return duals, even_chances(duals, targets, self.carried)


def _train(study: Study, style: Style, train: np.ndarray) -> _Machines:
    parts = [block.scaled(train) for block in style.blocks]
    grams = np.array([(rows @ rows.T)[:, train] for rows, _, _ in parts])
    mixes = REPRESENTATIONS if len(parts) > 1 else {"words": (1.0,)}
    names = list(mixes)[: None if train.sum() <= _MOST_TO_CHOOSE else 1]
    weights = [np.array(mixes[name], np.float32) / sum(mixes[name]) for name in names]
    mixed = [np.einsum("b,bij->ij", weight, grams) for weight in weights]
    operators = [dual_operator(gram[train]) for gram in mixed]
    text_of = style.text_of[train]
    targets = np.eye(len(study.authors))[study.author_of[text_of]]
    trials = [leave_out(operator, targets, study.work_of[text_of]) for operator in operators]
    best = _choose(study, text_of, [scores for scores, _ in trials])
    weighted = [(weight, *part) for weight, part in zip(weights[best], parts, strict=True)]
    return _Machines(names[best], operators[best], trials[best][1], mixed[best], weighted)


def _choose(study: Study, text_of: np.ndarray, trials: list[np.ndarray]) -> int:
    """Which of the representations to use, from their scores for left-out training works."""
    right = np.array([scores.argmax(axis=1) == study.author_of[text_of] for scores in trials])
    records = mean_by_text(right.T.astype(np.float64), text_of).T
    authors = study.author_of[np.unique(text_of)]
    gains = (records - records[0]) / np.bincount(authors)[authors]
    errors = np.sqrt((gains**2).sum(axis=1))
    return int(np.where(gains.sum(axis=1) > _CLEAR_GAIN * errors, gains.sum(axis=1), 0).argmax())


def _held_out_scores(
    study: Study, style: Style, folds: np.ndarray, labellings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The samples' scores under the first labelling, and the texts' authors under each."""
    count, authors = len(study.authors), labellings.T[style.text_of]
    scores = np.empty((len(authors), count))
    answers = np.empty_like(labellings)

    def fill(fold: int) -> None:
        held = folds[style.text_of] == fold
        machines = _train(study, style, ~held)
        duals, correction = machines.solve(authors[~held], count)
        found = correction.scores(np.tensordot(machines.gram[held], duals, 1))
        scores[held] = found[:, 0]
        answers[:, folds == fold] = mean_by_text(found, style.text_of[held]).argmax(axis=2).T

    list(threaded(fill, np.unique(folds)))
    return scores, answers


def _sharpness(lengths: np.ndarray) -> np.ndarray:
    """A lead counts for less in a short text. Past a few thousand words, length adds little."""
    return 1 / np.sqrt(1 + 1000 / np.maximum(lengths, 1))


def _softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def _temperature(scores: np.ndarray, authors: np.ndarray, witnesses: float) -> float:
    """The factor that makes held-out scores into the likeliest probabilities.

    As in Platt's scaling the targets are softened, so that a few works cannot give certainty.
    """
    count = scores.shape[1]
    targets = (np.eye(count)[authors] * witnesses + 1 / count) / (witnesses + 1)
    weights = 1 / np.bincount(authors)[authors]
    factors = np.geomspace(0.05, 50, 60) / (scores.std() or 1)
    losses = [
        -weights @ (targets * np.log(_softmax(f * scores) + 1e-300)).sum(axis=1) for f in factors
    ]
    return float(factors[np.argmin(losses)])


def _usual_scores(study: Study, style: Style, held_scores: np.ndarray) -> np.ndarray:
    """What each author's own held-out texts score. With few of them, more like the others'."""
    usable = (study.work_counts > 1)[study.author_of]
    authors, count = study.author_of[usable], len(study.authors)
    own = mean_by_text(held_scores, style.text_of)[usable, authors]
    totals = np.bincount(authors, own, count) + 2 * own.mean()
    return np.maximum(totals / (np.bincount(authors, minlength=count) + 2), 1e-9)


def fit_svm(study: Study, style: Style) -> tuple[np.ndarray, np.ndarray, str]:
    """The windows' scores, each author's weights on `study.words`, and the representation."""
    machines = _train(study, style, np.ones(len(style.text_of), bool))
    duals, correction = machines.solve(study.author_of[style.text_of], len(study.authors))
    scores, coefficients = np.zeros((1, len(study.authors))), []
    for block, (weight, rows, mean, scale) in zip(style.blocks, machines.parts, strict=True):
        coefficients.append(weight * scale[:, None] * (rows.T @ duals.astype(np.float32)))
        scores = scores + block.disputed @ coefficients[-1] - mean @ coefficients[-1]
    numbers = study.word_numbers if study.tokens else np.arange(len(study.words))
    _, words, terms = np.intersect1d(numbers, style.blocks[0].terms, return_indices=True)
    word_weights = np.zeros((len(study.authors), len(study.words)))
    word_weights[:, words] = (coefficients[0][terms] * correction.scale).T
    return correction.scores(scores), word_weights, machines.representation


def svm_finding(study: Study, style: Style, folds: np.ndarray, seed: int) -> Finding:
    """Attribute by the SVMs, and measure them in `folds` and against shuffled authors."""
    window_scores, word_weights, representation = fit_svm(study, style)
    scores = mean_by_text(window_scores, style.window_text)
    work = len(style.text_of) ** 2 * len(study.authors)
    shuffles = shuffled(study.author_of, study.work_of, int(np.clip(1e9 / work, 19, 199)), seed)
    labellings = np.vstack([study.author_of, shuffles])
    held_scores, answers = _held_out_scores(study, style, folds, labellings)
    measurable = study.work_counts > 1
    records = [
        balanced_accuracy(*pair, measurable) for pair in zip(labellings, answers, strict=True)
    ]
    chance = Chance(len(shuffles), sum(record >= records[0] - 1e-9 for record in records[1:]))

    authors = study.author_of[style.text_of]
    usable, probabilities, levels = measurable[authors], None, None
    doubts: list[str | None] = [None] * len(scores)
    if usable.any():
        lengths = style.lengths
        sharpened = (held_scores * _sharpness(lengths)[:, None])[usable]
        # Samples of one work are worth more than one witness, and less than as many as they are.
        witnesses = np.sqrt(study.work_counts[measurable].sum() * usable.sum())
        factor = _temperature(sharpened, authors[usable], witnesses)
        sharpness = _sharpness(study.lengths[study.known :])[:, None]
        probabilities = _softmax(factor * sharpness * scores).max(axis=1)
        doubts = [
            None if p >= SURE else "held-out works were too often wrong with so small a lead"
            for p in probabilities
        ]
    if chance.beaten:
        levels = (
            scores.max(axis=1) / _usual_scores(study, style, held_scores)[scores.argmax(axis=1)]
        )
    return Finding(
        scores=scores,
        window_scores=window_scores,
        held_out=answers[0],
        chance=chance,
        doubts=doubts,
        word_values=np.sqrt(study.rates),
        word_weights=word_weights,
        probabilities=probabilities,
        levels=levels,
        representation=representation,
    )
