"""How far a method can be trusted: its record on held-out works, and on shuffled authors."""

from dataclasses import dataclass

import numpy as np

from textsvm.authorship.study import Study
from textsvm.evaluation.folds import assign_folds
from textsvm.numerics.rows import from_classes


@dataclass(frozen=True)
class Chance:
    """Of so many shuffles of the authors, so many did as well as the true ones."""

    shuffles: int
    as_well: int

    @property
    def beaten(self) -> bool:
        """Whether the permutation test passes at the 5% level."""
        return 20 * (self.as_well + 1) <= self.shuffles + 1


@dataclass(frozen=True)
class Finding:
    """What the method that gives the verdict has found."""

    #: (disputed texts, authors); the highest names the author.
    scores: np.ndarray
    #: The same for each window of the disputed texts.
    window_scores: np.ndarray
    #: For each known text, its author by the method fitted without its work.
    held_out: np.ndarray
    chance: Chance
    #: For each disputed text, why its lead is too small to rely on, or None.
    doubts: list[str | None]
    #: Each word's part in the scores is `word_values[text] * word_weights[author]`.
    word_values: np.ndarray
    word_weights: np.ndarray
    #: For each disputed text, the chance that the leader wrote it if any candidate did.
    probabilities: np.ndarray | None = None
    #: For each disputed text, its score as a share of that of the leader's own held-out works.
    levels: np.ndarray | None = None
    representation: str | None = None


def work_folds(study: Study, folds: int, seed: int) -> np.ndarray:
    """A fold for each known text. A work is never divided."""
    targets = from_classes(study.author_of, len(study.authors))
    return assign_folds(targets, min(folds, study.work_counts.sum()), seed, study.work_of)


def shuffled(author_of: np.ndarray, work_of: np.ndarray, count: int, seed: int) -> np.ndarray:
    """(count, texts): the texts' authors after each shuffle of whole works."""
    _, firsts, works = np.unique(work_of, return_index=True, return_inverse=True)
    tiled = np.tile(author_of[firsts], (count, 1))
    return np.random.default_rng(seed).permuted(tiled, axis=1)[:, works]


def balanced_accuracy(truth: np.ndarray, answers: np.ndarray, measurable: np.ndarray) -> float:
    """The mean, over the `measurable` authors, of the share of their texts that are right."""
    right, texts = (np.bincount(truth, w, len(measurable)) for w in (truth == answers, None))
    return float((right[measurable] / texts[measurable]).mean()) if measurable.any() else 0.0
