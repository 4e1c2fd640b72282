"""Training: validate and search, fit on everything, and learn how far to trust the result."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from textsvm.categorize.calibration import REVIEW_BELOW, Calibration, abstention_cutoff, calibrate
from textsvm.categorize.dataset import Dataset
from textsvm.categorize.decisions import Rule
from textsvm.categorize.effort import require_memory, work
from textsvm.categorize.fitting import fit
from textsvm.categorize.model import Model
from textsvm.categorize.validation import (
    HeldOut,
    Plan,
    examples_of,
    learn_rule,
    plan_validation,
    quality_of,
    score_held_out,
)
from textsvm.config import Settings
from textsvm.errors import ConfigError, DataError
from textsvm.evaluation.metrics import count
from textsvm.evaluation.search import search
from textsvm.features.encoder import Encoder
from textsvm.runtime.progress import stage


@dataclass(frozen=True)
class Training:
    model: Model
    held_out: HeldOut | None
    #: What the search tried: the `changes`, their `score`, and whether they were `chosen`.
    trials: list[dict[str, Any]]
    notices: list[str]
    diagnostics: dict[str, Any]


def train(dataset: Dataset, settings: Settings, validation: Dataset | None = None) -> Training:
    """Train a model on all of `dataset`. A validation set stands in for its folds."""
    _check(dataset, settings)
    summary: dict[str, Any] = {"pipeline": settings.name, "documents": len(dataset), "chosen": {}}
    summary["text_columns"] = dataset.corpus.layout.text_columns
    trials: list[dict[str, Any]] = []
    held_out, notices = None, []
    if plan := plan_validation(dataset, settings, validation):
        attempt, noise = partial(_attempt, dataset, plan), partial(_noise, settings)
        best, trials = search(settings, attempt, partial(work, plan), noise)
        settings, (held_out, rule) = best.settings, best.outcome
        summary["chosen"] = best.changes
        summary["quality"] = quality_of(rule, held_out)
        summary["quality"] |= {"documents": len(held_out.scores), "method": plan.method}
        del plan
    else:
        rule = learn_rule(dataset, settings, None)
        if settings.validation.folds != "none":
            notices.append("The documents are too few or too alike to measure quality on.")
    calibration, cutoff, summary["abstention"] = _trust(held_out, rule, settings)

    require_memory(dataset, settings)
    examples = examples_of(dataset, settings)
    with stage("Training"):
        fitted = fit(examples, settings)
    learned, encoder = fitted.learned, None
    summary["terms"] = examples.rows.width
    if fitted.weighting:
        encoder = Encoder(dataset.counts(settings.text)[1], fitted.weighting)
        summary["terms"] = int(np.count_nonzero(fitted.weighting.idf))
        if not summary["terms"]:
            raise DataError(
                f"{dataset.corpus.name}: no term is left to learn from. Check the text column, "
                "or loosen text.stop_words, text.min_df and text.max_df."
            )
    if names := [dataset.labels[label] for label in learned.unconverged]:
        notices.append(f"The solver did not converge for: {', '.join(names)}. Try a lower model.C.")
    diagnostics, more = (
        learned.diagnose(dataset.ids, dataset.labels) if learned.diagnose else ({}, [])
    )
    parts = encoder, examples.rows.width, learned.scorer, rule, calibration, cutoff
    model = Model(settings, dataset.labels, *parts, summary)
    return Training(model, held_out, trials if len(trials) > 1 else [], notices + more, diagnostics)


def _check(dataset: Dataset, settings: Settings) -> None:
    if settings.task != "categorize":
        raise ConfigError(f"{settings.name}: this config attributes texts. Use 'textsvm run'.")
    if len(dataset.labels) < (1 if dataset.multilabel else 2):
        found = f"only the label '{dataset.labels[0]}'" if dataset.labels else "no labels"
        raise DataError(f"{dataset.corpus.name}: the documents have {found}. Two are needed.")


def _attempt(
    dataset: Dataset, plan: Plan, settings: Settings
) -> tuple[float, tuple[HeldOut, Rule]]:
    require_memory(plan.dataset, settings)
    held_out = score_held_out(plan, settings)
    rule = learn_rule(dataset, settings, held_out)
    quality, metric = quality_of(rule, held_out), settings.search.metric
    if metric == "auto" and dataset.multilabel:
        return (quality["micro_f1"] + quality["macro_f1"]) / 2, (held_out, rule)
    return quality["accuracy" if metric == "auto" else metric], (held_out, rule)


def _noise(settings: Settings, *outcomes: tuple[HeldOut, Rule]) -> float:
    """The standard error of a difference in the `auto` metric of multi-label data, else 0.

    Macro F1 swings with the luck of labels that have a few documents, which is not worth chasing.
    """
    if settings.search.metric != "auto" or not outcomes[0][1].multilabel:
        return 0.0
    first, second = (count(held.truth, rule.decide(held.scores))[1] for held, rule in outcomes)
    changes = (first.f1 - second.f1)[first.true > 0]
    return float(changes.std() / np.sqrt(len(changes)) / 2) if len(changes) else 0.0


def _trust(
    held_out: HeldOut | None, rule: Rule, settings: Settings
) -> tuple[Calibration | None, float, dict[str, float] | None]:
    """The calibration, the confidence that an answer needs, and what abstaining there gave."""
    if held_out is None:
        if settings.precision:
            raise ConfigError("precision: it needs held-out documents, and there are none.")
        return None, REVIEW_BELOW, None
    margins = rule.margins(held_out.scores)
    calibration = calibrate(margins, held_out.truth, rule.multilabel)
    if settings.precision is None:
        return calibration, REVIEW_BELOW, None
    chosen = rule.decide(held_out.scores)
    confidence, right = calibration.confidence(margins, chosen), (chosen == held_out.truth).all(1)
    cutoff = abstention_cutoff(confidence, right, settings.precision)
    answered = confidence >= cutoff
    reached = float(right[answered].mean()) if answered.any() else 0.0
    outcome = {"target": settings.precision, "precision": reached}
    return calibration, cutoff, outcome | {"coverage": float(answered.mean())}
