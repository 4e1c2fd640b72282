"""Scoring training documents with models that never saw them."""

from dataclasses import dataclass, replace

import numpy as np

from textsvm.categorize.dataset import Dataset
from textsvm.categorize.decisions import RIVALRY, Rule, tune_thresholds
from textsvm.categorize.fitting import Examples, fit
from textsvm.config import Settings, override
from textsvm.evaluation.folds import assign_folds, hold_out
from textsvm.evaluation.metrics import decision_metrics
from textsvm.numerics.rows import Rows, stack
from textsvm.runtime.parallel import cluster, spread

#: A larger corpus is validated on a sample of about this many documents, or fewer in a search.
_SAMPLE, _SEARCH_SAMPLE = 100_000, 30_000
#: Folds are scored until they hold this many documents. Thresholds of rare labels need more.
_ENOUGH, _ENOUGH_MULTILABEL, _ENOUGH_FOR_SEARCH = 2_000, 20_000, 4_000
#: The most scores to hold at once: documents times labels.
_MAX_SCORES = 30_000_000
#: A fold's model is measured and thrown away, so the linear solver may stop sooner.
_FOLD_TOLERANCE = 0.02


@dataclass(frozen=True)
class Plan:
    """How a dataset is validated. Every candidate gets the same splits."""

    dataset: Dataset
    #: Where `dataset`'s documents are in the training data, which may be larger.
    origins: np.ndarray
    #: For each split, the numbers of the documents to train on and to score.
    splits: list[tuple[np.ndarray, np.ndarray]]
    method: str
    #: If given, these documents are scored, by a model of all of `dataset`.
    outside: Dataset | None = None


@dataclass(frozen=True)
class HeldOut:
    #: Numbers of training documents. Empty if a validation set was scored instead.
    documents: np.ndarray
    scores: np.ndarray
    truth: np.ndarray


def plan_validation(dataset: Dataset, settings: Settings, outside: Dataset | None) -> Plan | None:
    """None if the settings ask for no validation, or the documents cannot be split."""
    origins, folds, seed = np.arange(len(dataset)), settings.validation.folds, settings.seed
    if folds == "none":
        return None
    if outside is not None:
        return Plan(dataset, origins, [], "the validation set", outside)
    searching = bool(settings.search.has_candidates or settings.search.steps)
    sample, of_what = _SEARCH_SAMPLE if searching else _SAMPLE, ""
    if folds == "auto" and len(dataset) > 1.5 * sample:
        origins = np.flatnonzero(hold_out(dataset.targets, sample / len(dataset), seed))
        dataset, of_what = dataset.take(origins), f" of a sample of {len(origins):,}"

    if dataset.dates is not None:
        parts, method = [dataset.held_out(0.2, seed)], "the newest fifth"
    else:
        usual = 3 if dataset.multilabel and len(dataset) > 5000 else 5
        count = usual if folds == "auto" else folds
        enough = _ENOUGH_FOR_SEARCH if searching else _ENOUGH
        enough = _ENOUGH_MULTILABEL if dataset.multilabel else enough
        used = count if folds != "auto" else min(count, -(-enough * count // len(dataset)))
        fold_of = assign_folds(dataset.targets, count, seed, dataset.groups)
        parts = [fold_of == fold for fold in range(used)]
        method = f"{count}-fold cross-validation" if used == count else f"{used} of {count} folds"

    chance, most = np.random.default_rng(seed), _MAX_SCORES // len(dataset.labels) // len(parts)
    splits = [
        (np.flatnonzero(~held), np.sort(chance.permutation(np.flatnonzero(held))[:most]))
        for held in parts
        if held.any() and not held.all()
    ]
    return Plan(dataset, origins, splits, method + of_what) if splits else None


def examples_of(dataset: Dataset, settings: Settings) -> Examples:
    rows = dataset.numeric or dataset.counts(settings.text)[0]
    return Examples(rows, dataset.numeric is not None, dataset.targets, dataset.labels)


def score_held_out(plan: Plan, settings: Settings) -> HeldOut:
    """Everything is learned again inside each split: terms, their weights and their selection."""
    examples, splits, outside = examples_of(plan.dataset, settings), plan.splits, plan.outside
    documents = plan.origins[np.concatenate([plan.origins[:0], *(held for _, held in splits)])]
    if outside is not None:
        examples, splits = _with_outside(examples, plan.dataset, outside, settings)
    model = settings.model
    if model.learner == "svm" and not model.uses_smo and not model.tol:
        settings = override(settings, {"model.tol": _FOLD_TOLERANCE})
    # A cluster takes a fold on each worker. One machine takes them in turn, a label on each thread.
    job = examples, settings
    if cluster.get() and len(splits) > 1:
        scores = np.concatenate(list(spread(_score_split, job, splits)))
    else:
        scores = np.concatenate([_score_split(job, split) for split in splits])
    truth = examples.targets.take(np.concatenate([held for _, held in splits])).to_mask()
    return HeldOut(documents, scores, truth)


def learn_rule(dataset: Dataset, settings: Settings, held_out: HeldOut | None) -> Rule:
    targets = dataset.targets
    at_least_one = settings.at_least_one and bool(np.diff(targets.indptr).all())
    rule = Rule(dataset.multilabel, np.zeros(targets.width, np.float32), at_least_one)
    if not dataset.multilabel or settings.thresholds == "zero" or held_out is None:
        return rule
    rule = replace(rule, rivalry=RIVALRY if settings.thresholds == "relative" else 0.0)
    sizes = np.bincount(targets.indices, minlength=targets.width)
    thresholds = tune_thresholds(rule.margins(held_out.scores), held_out.truth, sizes, at_least_one)
    return replace(rule, thresholds=thresholds)


def quality_of(rule: Rule, held_out: HeldOut) -> dict[str, float]:
    measured = decision_metrics(held_out.truth, rule.decide(held_out.scores))
    return {name: measured[name] for name in ("accuracy", "micro_f1", "macro_f1")}


def _score_split(
    job: tuple[Examples, Settings], split: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    (examples, settings), (training, held) = job, split
    fitted, rows = fit(examples, settings, training), examples.rows
    vectors = fitted.weighting.apply(rows, held) if fitted.weighting else rows.take(held)
    return fitted.learned.scorer.scores(vectors)


def _with_outside(
    examples: Examples, dataset: Dataset, outside: Dataset, settings: Settings
) -> tuple[Examples, list[tuple[np.ndarray, np.ndarray]]]:
    """The validation set as one more split, in the training data's columns."""
    text = settings.text
    added: Rows = outside.numeric or dataset.counts(text)[1].count(outside.tokens(text))
    rows = stack([examples.rows, added.with_width(examples.rows.width)])
    targets = stack([examples.targets, outside.targets.with_width(examples.targets.width)])
    split = np.arange(len(dataset)), np.arange(len(dataset), rows.height)
    return Examples(rows, examples.numeric, targets, examples.labels), [split]
