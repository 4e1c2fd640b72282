"""One pass through the pipeline, from counts to a scorer. Folds and final models both take it."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np

from textsvm.categorize.scorer import Learned
from textsvm.config import Settings
from textsvm.config.model_settings import ModelSettings
from textsvm.errors import ConfigError, DataError, suggest
from textsvm.features.selection import viewer
from textsvm.features.weighting import Weighting, learn_weighting
from textsvm.numerics.rows import Rows
from textsvm.svm.kernel.smo import NoOptimumError
from textsvm.svm.problem import Problem, balanced_weights


@dataclass(frozen=True)
class Examples:
    """Term counts or, if `numeric`, ready vectors, with their labels."""

    rows: Rows
    numeric: bool
    targets: Rows
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Fit:
    weighting: Weighting | None
    learned: Learned


def fit(examples: Examples, settings: Settings, documents: np.ndarray | None = None) -> Fit:
    """Learn weights, terms and classifiers from the documents with these numbers, or from all."""
    rows, targets, weighting, view = examples.rows, examples.targets, None, None
    if not examples.numeric:
        weighting = learn_weighting(rows, settings.text, settings.weighting, documents)
        rows = weighting.apply(rows, documents)
        view = viewer(rows, settings.select, settings.weighting)
    elif documents is not None:
        rows = rows.take(documents)
    members = (targets if documents is None else targets.take(documents)).transposed()
    weights = _class_weights(settings.model, members, examples.labels)
    problem = Problem(rows, members, view, weights, seed=settings.seed)
    learner = import_module(f"textsvm.categorize.{_learner_module(settings.model)}")
    try:
        return Fit(weighting, learner.learn(problem, settings.model))
    except NoOptimumError as error:
        raise DataError(f"Label '{examples.labels[error.label]}': {error}") from error


def _learner_module(model: ModelSettings) -> str:
    if model.learner == "svm":
        return "kernel_learner" if model.uses_smo else "linear_learner"
    return "perceptron_learner" if model.learner == "perceptron" else "baselines"


def _class_weights(
    model: ModelSettings, members: Rows, labels: tuple[str, ...]
) -> np.ndarray | None:
    if isinstance(model.class_weight, str):
        return balanced_weights(members) if model.class_weight == "balanced" else None
    weights = np.ones((len(labels), 2))
    for name, factor in model.class_weight.items():
        if name not in labels:
            raise ConfigError(
                f"model.class_weight: no label '{name}'. {suggest(name, labels[:200])}"
            )
        weights[labels.index(name), 1] = factor
    return weights
