"""Choosing among a search's candidates by their held-out quality."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from textsvm.categorize.costs import require_memory, validation_cost
from textsvm.categorize.dataset import Dataset
from textsvm.categorize.search import SearchResult, search
from textsvm.categorize.splits import ValidationPlan
from textsvm.categorize.thresholds import DecisionRule, learn_rule
from textsvm.categorize.validation import HeldOut, score_held_out
from textsvm.config import Settings
from textsvm.evaluation.metrics import count, decision_metrics


@dataclass(frozen=True)
class Validated:
    """A candidate's held-out scores, with the rule that they teach and the labels that it gives."""

    held_out: HeldOut
    rule: DecisionRule
    chosen: np.ndarray
    #: By `search.metric`.
    score: float

    @classmethod
    def of(cls, dataset: Dataset, settings: Settings, held_out: HeldOut) -> "Validated":
        rule = learn_rule(dataset, settings, held_out)
        chosen = rule.decide(held_out.scores)
        measured, metric = decision_metrics(held_out.truth, chosen), settings.search.metric
        if metric == "auto" and dataset.multilabel:
            score = (measured["micro_f1"] + measured["macro_f1"]) / 2
        else:
            score = measured["accuracy" if metric == "auto" else metric]
        return cls(held_out, rule, chosen, score)


def choose_settings(
    dataset: Dataset, plan: ValidationPlan, settings: Settings
) -> SearchResult[Validated]:
    def validate(candidate: Settings) -> Validated:
        require_memory(plan.dataset, candidate)
        return Validated.of(dataset, candidate, score_held_out(plan, candidate))

    # Macro F1 swings with the luck of labels that have a few documents, which is not worth chasing.
    noisy = settings.search.metric == "auto" and dataset.multilabel
    noise = macro_f1_noise if noisy else lambda first, second: 0.0
    return search(settings, validate, partial(validation_cost, plan), noise)


def macro_f1_noise(first: Validated, second: Validated) -> float:
    """The standard error that macro F1 brings to a difference in the mean of the two F1s."""
    one, other = (count(each.held_out.truth, each.chosen)[1] for each in (first, second))
    changes = (one.f1 - other.f1)[one.true > 0]
    return float(changes.std() / np.sqrt(len(changes)) / 2) if len(changes) else 0.0
