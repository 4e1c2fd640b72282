"""Whether a model's input, taken as a whole, still looks like its training data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from textsvm.categorize.candidates import Validated
from textsvm.categorize.dataset import Dataset
from textsvm.numerics.rows import checked


@dataclass(frozen=True)
class UsualAnswers:
    """What the model answered for held-out documents."""

    documents: int
    unfamiliar: int
    #: For each label, how many of the documents had it as their best.
    best_labels: np.ndarray

    def arrays(self) -> dict[str, np.ndarray]:
        counts = np.array([self.documents, self.unfamiliar], np.int64)
        return {"counts": counts, "best_labels": self.best_labels}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], labels: int) -> Self | None:
        if not arrays:
            return None
        documents, unfamiliar = checked(arrays["counts"], np.int64, 2).tolist()
        return cls(documents, unfamiliar, checked(arrays["best_labels"], np.int64, labels))


def usual_answers(
    dataset: Dataset, validated: Validated | None, unfamiliar: np.ndarray
) -> UsualAnswers | None:
    if validated is None:
        return None
    best = validated.rule.margins(validated.held_out.scores).argmax(axis=1)
    return UsualAnswers(
        documents=len(best),
        unfamiliar=int(unfamiliar.sum()),
        best_labels=np.bincount(best, minlength=len(dataset.labels)).astype(np.int64),
    )
