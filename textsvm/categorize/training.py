"""Training: validate and search, fit on everything, and learn how far to trust the result."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from textsvm.categorize.abstention import REVIEW_BELOW, Abstention, find_cutoff
from textsvm.categorize.calibration import Calibration, calibrate
from textsvm.categorize.candidates import Validated, choose_settings
from textsvm.categorize.column_advice import column_advice
from textsvm.categorize.costs import require_memory
from textsvm.categorize.dataset import Dataset
from textsvm.categorize.drift import usual_answers
from textsvm.categorize.familiarity_cuts import learn_familiarity
from textsvm.categorize.learners import find_learner
from textsvm.categorize.learners.scorer import Diagnostics, Learned
from textsvm.categorize.meaning_choice import choose_meaning
from textsvm.categorize.model import Model
from textsvm.categorize.origin import origin_of
from textsvm.categorize.pipeline import Pipeline, TrainingInputs, fit_pipeline
from textsvm.categorize.search import Trial
from textsvm.categorize.self_training import self_train
from textsvm.categorize.splits import ValidationPlan, plan_validation
from textsvm.categorize.summary import Quality, TrainingSummary
from textsvm.categorize.thresholds import learn_rule
from textsvm.categorize.validation import HeldOut
from textsvm.config import Settings
from textsvm.encoders.encoder_folder import open_encoder
from textsvm.errors import ConfigError, DataError
from textsvm.runtime.progress import stage


@dataclass(frozen=True)
class Training:
    model: Model
    held_out: HeldOut | None
    #: What the search tried. Empty if there was nothing to choose among.
    trials: list[Trial]
    notices: list[str]
    diagnostics: Diagnostics | None

    def column_advice(self, dataset: Dataset) -> list[str]:
        """Notices about unused columns that would help. This reads the corpus again."""
        if self.held_out is None or not dataset.corpus.layout.unused_columns:
            return []
        probabilities = self.model.probabilities(self.held_out.scores)
        return list(column_advice(dataset, self.held_out, probabilities))


@dataclass(frozen=True)
class _Trust:
    """What held-out documents say about a model's answers. Without any, nothing is known."""

    quality: Quality | None = None
    calibration: Calibration | None = None
    cutoff: float = REVIEW_BELOW
    abstention: Abstention | None = None


def train(dataset: Dataset, settings: Settings, validation_set: Dataset | None = None) -> Training:
    """Train a model on all of `dataset`. A validation set stands in for its folds."""
    _check(dataset, settings)
    plan = plan_validation(dataset, settings, validation_set)
    if plan is None and settings.precision:
        raise ConfigError("precision: it needs held-out documents, and there are none.")
    found = choose_settings(dataset, plan, settings) if plan else None
    settings, words = (found.settings, found.outcome) if found else (settings, None)
    meaning = choose_meaning(dataset, settings, plan, words)
    validated = meaning.validated if meaning.stage else words
    taught = self_train(dataset, settings, plan, meaning, validated)
    meaning, validated = taught.meaning, taught.validated
    familiarity, unfamiliar = learn_familiarity(
        dataset, settings, plan, meaning.stage, words, validated
    )
    trust = _learn_trust(validated, unfamiliar, settings, plan) if plan and validated else _Trust()
    del plan  # It may hold a sample's tokens and counts.

    pipeline, learned = _fit_all(taught.dataset, settings)
    summary = TrainingSummary(
        pipeline=settings.name,
        documents=len(dataset),
        terms=pipeline.columns_in_use,
        chosen=found.changes if found else {},
        quality=trust.quality,
        abstention=trust.abstention,
        meaning=meaning.summary,
        origin=origin_of(
            dataset.corpus, encodes=bool(meaning.stage and meaning.stage.block.embedder)
        ),
        self_training=taught.summary,
    )
    model = Model(
        settings=settings,
        layout=dataset.corpus.layout,
        labels=dataset.labels,
        pipeline=pipeline,
        meaning=meaning.stage,
        rule=validated.rule if validated else learn_rule(dataset, settings, None),
        calibration=trust.calibration,
        cutoff=trust.cutoff,
        familiarity=familiarity,
        usual=usual_answers(dataset, validated, unfamiliar),
        summary=summary,
    )
    ids = taught.dataset.ids
    diagnostics = learned.diagnose(ids, dataset.labels) if learned.diagnose else None
    return Training(
        model=model,
        held_out=validated.held_out if validated else None,
        trials=found.trials if found and len(found.trials) > 1 else [],
        notices=[
            *meaning.notices,
            *_notices(model, learned),
            *(diagnostics.notices if diagnostics else ()),
        ],
        diagnostics=diagnostics,
    )


def _check(dataset: Dataset, settings: Settings) -> None:
    find_learner(settings.model.learner)
    if settings.meaning.encoder not in ("auto", "none"):
        open_encoder(settings.meaning)  # A wrong name should not cost a whole search.
    if len(dataset.labels) < (1 if dataset.multilabel else 2):
        found = f"only the label '{dataset.labels[0]}'" if dataset.labels else "no labels"
        raise DataError(f"{dataset.corpus.name}: the documents have {found}. Two are needed.")


def _learn_trust(
    validated: Validated, unfamiliar: np.ndarray, settings: Settings, plan: ValidationPlan
) -> _Trust:
    rule, truth, chosen = validated.rule, validated.held_out.truth, validated.chosen
    margins = rule.margins(validated.held_out.scores)
    quality = None
    if plan.measures_quality:
        quality = Quality.measure(truth, chosen, rule.multilabel, plan.method)
    calibration = calibrate(margins, truth, rule.multilabel)
    if settings.precision is None:
        return _Trust(quality, calibration)
    confidence, right = calibration.confidence(margins, chosen), (chosen == truth).all(axis=1)
    # Unfamiliar documents get no answer, so the precision is that of the others.
    confidence[unfamiliar] = 0
    return _Trust(quality, calibration, *find_cutoff(confidence, right, settings.precision))


def _fit_all(dataset: Dataset, settings: Settings) -> tuple[Pipeline, Learned]:
    require_memory(dataset, settings)
    inputs = TrainingInputs.of(dataset, settings)
    with stage("Training"):
        pipeline, learned = fit_pipeline(inputs, settings)
    if not pipeline.columns_in_use:
        raise DataError(
            f"{dataset.corpus.name}: no term is left to learn from. Check the text column, "
            "or loosen text.stop_words, text.min_df and text.max_df."
        )
    return pipeline, learned


def _notices(model: Model, learned: Learned) -> Iterator[str]:
    quality, abstention = model.summary.quality, model.summary.abstention
    if quality is None and model.settings.validation.folds != "none":
        yield "The documents are too few or too alike to measure quality on."
    if quality and abstention and abstention.documents_needed:
        yield (
            f"A precision of {abstention.target:.1%} cannot be shown on {quality.documents:,} "
            "held-out documents, so this model answers none; it still gives its best guesses. "
            f"That would take at least {abstention.documents_needed:,} labelled documents, "
            "and more if the surest answers are often wrong. Add labels, or ask for less."
        )
    if names := [model.labels[label] for label in learned.unconverged]:
        yield f"The solver did not converge for: {', '.join(names)}. Try a lower model.C."
