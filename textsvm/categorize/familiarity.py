"""Which documents are unlike those that a model was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from textsvm.categorize.candidates import Validated
from textsvm.categorize.dataset import Dataset
from textsvm.categorize.splits import ValidationPlan
from textsvm.config import Settings
from textsvm.features.document_set import Documents
from textsvm.numerics.rows import checked

#: The share of usual documents that are marked.
MARKED = 0.05


@dataclass(frozen=True)
class Familiarity:
    score_cut: float = -np.inf

    def unfamiliar(
        self, documents: Documents, word_scores: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        return scores.max(axis=1) < self.score_cut

    def arrays(self) -> dict[str, np.ndarray]:
        return {"cuts": np.array([self.score_cut])}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings) -> Self:
        """A model of format 1 has no arrays."""
        return cls(*checked(arrays["cuts"], np.float64, 1).tolist()) if arrays else cls()


def learn_familiarity(
    dataset: Dataset,
    settings: Settings,
    plan: ValidationPlan | None,
    words: Validated | None,
    final: Validated | None,
) -> tuple[Familiarity, np.ndarray]:
    """From the held-out outcomes of the word stage and of the whole model, if there are any.

    Also returns which of the final outcome's documents would be marked.
    """
    if final is None:
        return Familiarity(), np.zeros(0, bool)
    best = final.held_out.scores.max(axis=1)
    cut = float(np.sort(best)[int(MARKED * len(best))])
    return Familiarity(cut), best < cut


def doubted(probabilities: np.ndarray, unfamiliar: np.ndarray, chance: float) -> np.ndarray:
    """Draw unfamiliar documents' probabilities towards `chance`, in place and keeping their order.

    The best is left at most a third of the way from chance to certainty.
    """
    rows = probabilities[unfamiliar] - chance
    most = (1 - chance) / 3
    rows *= most / np.maximum(rows.max(axis=1, keepdims=True), most)
    probabilities[unfamiliar] = rows + chance
    return probabilities
