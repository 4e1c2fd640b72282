"""What a learner gives back.

A learner is a function `learn(problem: Problem, settings: ModelSettings) -> Learned`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from textsvm.numerics.rows import Rows


class Scorer(Protocol):
    """Weighted vectors in, a score for each label out."""

    #: The scorer's name in a model file.
    kind: ClassVar[str]

    def scores(self, rows: Rows) -> np.ndarray:
        """Float32, shape (documents, labels). A row's scores do not depend on the other rows."""

    def contributions(self, row: Rows, label: int) -> np.ndarray:
        """What each entry of a one-row matrix adds to the label's score."""

    def weights_of(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns that a label weighs, and their weights. Empty if it has no such thing."""

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that a model file must hold."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], width: int, labels: int) -> Self:
        """The inverse of `arrays`. Raises ValueError or KeyError unless they are sound."""


#: From the ids of the training documents and the label names, to JSON values and notices.
Diagnose = Callable[[Sequence[str], Sequence[str]], tuple[dict[str, Any], list[str]]]


@dataclass(frozen=True)
class Learned:
    scorer: Scorer
    #: Called for the final model alone, so folds do not pay for it.
    diagnose: Diagnose | None = None
    #: The labels whose solver stopped short of its tolerance.
    unconverged: Sequence[int] = ()
