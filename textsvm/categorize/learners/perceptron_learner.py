"""The perceptron in the pipeline, with its mistakes and Novikoff's bound on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from textsvm.categorize.learners.linear_learner import LinearScorer
from textsvm.categorize.learners.scorer import Diagnostics, Learned
from textsvm.config.model_settings import ModelSettings
from textsvm.numerics.rows import stack
from textsvm.svm.linear.perceptron import (
    EPOCHS,
    Perceptron,
    fit_perceptrons,
    novikoff_bound,
    widest_margins,
)
from textsvm.svm.problem import Problem


@dataclass(frozen=True)
class MistakeRecord:
    label: str
    mistakes: int
    epochs: int
    separated: bool
    radius: float
    #: The widest margin, and Novikoff's bound on the mistakes. None if the label is not separable.
    margin: float | None
    bound: float | None


@dataclass(frozen=True)
class PerceptronDiagnostics(Diagnostics):
    labels: list[MistakeRecord]


def learn(problem: Problem, settings: ModelSettings) -> Learned:
    fits = fit_perceptrons(problem, settings.epochs or EPOCHS)
    bias = np.array([fit.bias for fit in fits], np.float32)
    scorer = LinearScorer.of(stack([fit.weights for fit in fits]), bias)
    return Learned(scorer, partial(_diagnose, problem, fits))


def _diagnose(
    problem: Problem, fits: list[Perceptron], _ids: Sequence[str], labels: Sequence[str]
) -> PerceptronDiagnostics:
    described = [
        MistakeRecord(
            label=label,
            mistakes=fit.mistakes,
            epochs=fit.epochs,
            separated=fit.separated,
            radius=fit.radius,
            margin=margin,
            bound=novikoff_bound(fit.radius, margin) if margin else None,
        )
        for label, fit, margin in zip(labels, fits, widest_margins(problem, fits), strict=True)
    ]
    notices = []
    if unseparated := [fit for fit in fits if not fit.separated]:
        notices.append(
            f"The perceptron did not separate {len(unseparated)} of {len(fits)} labels in "
            f"{unseparated[0].epochs} passes, and keeps its last weights for them. "
            "Raise model.epochs, or use the SVM, which allows for overlap."
        )
    return PerceptronDiagnostics(learner="perceptron", notices=notices, labels=described)
