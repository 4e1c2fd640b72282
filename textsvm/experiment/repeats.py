"""Train and test one set of settings for each seed and, without a test set, each fold."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from textsvm.categorize.dataset import Dataset
from textsvm.categorize.model import Model
from textsvm.categorize.training import train
from textsvm.config import Settings, override
from textsvm.errors import DataError
from textsvm.evaluation.folds import assign_folds, splits_of
from textsvm.evaluation.metrics import decision_metrics
from textsvm.evaluation.ranking import ranking_metrics
from textsvm.experiment import advice
from textsvm.experiment.folder import Results
from textsvm.experiment.measuring import Scored, measure, score, training_scores
from textsvm.experiment.parts import Parts


def _splits(parts: Parts, settings: Settings) -> Iterator[tuple[Dataset, Dataset, np.ndarray]]:
    """Training documents, test documents, and the latter's places among all that are tested."""
    whole, folds = parts.train, settings.compare.folds
    if parts.test is not None:
        yield whole, parts.test, np.arange(len(parts.test))
        return
    assert folds is not None
    numbers = assign_folds(whole.targets, folds, settings.seed, whole.groups)
    if len(np.unique(numbers)) < folds:
        raise DataError(
            f"{parts.train.corpus.name}: too few distinct documents or groups for {folds} folds. "
            "Lower compare.folds, or add documents."
        )
    for split in splits_of(numbers):
        yield whole.take(split.training), whole.take(split.held_out), split.held_out


def _pooled(pieces: list[tuple[Scored, np.ndarray]]) -> Scored:
    order = np.argsort(np.concatenate([rows for _, rows in pieces]))
    ids = [id for piece, _ in pieces for id in piece.ids]
    matrices: dict[str, Any] = {
        name: np.concatenate([getattr(piece, name) for piece, _ in pieces])[order]
        for name in ("truth", "predicted", "scores")
    }
    wordless = sum(piece.wordless for piece, _ in pieces)
    return replace(pieces[0][0], ids=[ids[row] for row in order], wordless=wordless, **matrices)


def repeat(settings: Settings, parts: Parts) -> tuple[Model, Scored, Results]:
    """The first seed's model and answers, and results with the measures of every repeat."""
    seeded = [override(settings, {"seed": seed}) for seed in settings.compare.seeds] or [settings]
    first, repeats, pieces, qualities = seeded[0], [], [], []
    for each in seeded:
        for fold, (learned, tested, rows) in enumerate(_splits(parts, each)):
            training = train(learned, each, parts.validation)
            scored = score(training.model, tested)
            metrics = decision_metrics(scored.truth, scored.predicted)
            metrics |= ranking_metrics(scored.truth, scored.all_scores())
            repeats.append({"seed": each.seed, "fold": fold, "metrics": metrics})
            qualities.append(training_scores(training.model))
            if each is first:
                kept = training
                pieces.append((scored, rows))
    if parts.test is None:
        kept = train(parts.train, first, parts.validation)
    scored, model = _pooled(pieces), kept.model
    shared = [name for name in qualities[0] if all(name in quality for quality in qualities)]
    results = {
        "split": parts.split,
        **advice.describe(model),
        **measure(scored, parts.train, model.multilabel, first.seed),
        "training_scores": {
            name: float(np.mean([quality[name] for quality in qualities])) for name in shared
        },
        "repeats": repeats,
        "model": model.summary.to_json(),
        "trials": kept.trials,
        "notices": kept.notices,
    }
    return model, scored, results
