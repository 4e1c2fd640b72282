"""From a model's answers on test documents to the numbers of `results.json`."""

from dataclasses import dataclass

import numpy as np

from textsvm.categorize.dataset import Dataset
from textsvm.categorize.model import Model
from textsvm.evaluation import confidence
from textsvm.evaluation.metrics import confusions, count, decision_metrics
from textsvm.evaluation.ranking import precision_recall_curve, rank_labels, ranking_metrics
from textsvm.evaluation.uncertainty import bootstrap_intervals
from textsvm.experiment.folder import Results
from textsvm.experiment.given_labels import Answers, widen

MOST_CONFUSIONS = 2000
CURVES = 5


@dataclass(frozen=True)
class Scored(Answers):
    #: Has columns only for the labels that the model knows.
    scores: np.ndarray
    #: How many documents have no word that the model knows.
    wordless: int

    def all_scores(self) -> np.ndarray:
        return widen(self.scores, len(self.labels), -np.inf)


def score(model: Model, dataset: Dataset) -> Scored:
    scores, blank = model.scores(dataset.documents), model.without_features(dataset.documents)
    predicted = widen(model.decide(scores), len(dataset.labels))
    wordless = int(np.count_nonzero(blank))
    return Scored(
        dataset.ids, dataset.labels, dataset.targets.to_mask(), predicted, scores, wordless
    )


def training_scores(model: Model) -> dict[str, float]:
    """The measures that the model reached on its training folds, or on the validation set."""
    return model.summary.quality.measures() if model.summary.quality else {}


def _baseline(answers: Answers, label: int) -> Results:
    always = np.broadcast_to(np.arange(len(answers.labels)) == label, answers.truth.shape)
    return {"label": answers.labels[label], "metrics": decision_metrics(answers.truth, always)}


def _certainty(model: Model, scores: np.ndarray) -> np.ndarray:
    """How sure the model is of each whole answer."""
    margins = model.rule.margins(scores)
    if model.calibration is not None:
        return model.calibration.confidence(margins, model.rule.decide(scores))
    if model.multilabel:
        return abs(margins).min(axis=1)
    return np.ptp(np.sort(margins)[:, -2:], axis=1)


def _curves(scored: Scored, per_label: list[Results]) -> list[Results]:
    """Curves for a few of the twenty largest labels, from the best of them to the worst."""
    known = [row for row in per_label[: scored.scores.shape[1]] if row["support"]]
    largest = sorted(known, key=lambda row: -row["support"])[:20]
    ranked = sorted(largest, key=lambda row: -row["break_even"])
    curves = []
    for place in np.linspace(0, len(ranked) - 1, min(CURVES, len(ranked))):
        row = ranked[round(place)]
        label = scored.labels.index(row["label"])
        precision, recall = precision_recall_curve(scored.truth[:, label], scored.scores[:, label])
        points = {"precision": precision.round(4).tolist(), "recall": recall.round(4).tolist()}
        curves.append({"label": row["label"], "break_even": row["break_even"], **points})
    return curves


def measure(scored: Scored, trained_on: Dataset | None, multilabel: bool, seed: int) -> Results:
    """The measures. `trained_on` is None if the training documents are not at hand."""
    truth, predicted, labels = scored.truth, scored.predicted, scored.labels
    scores = scored.all_scores()
    by_document, by_label = count(truth, predicted)
    ranking = rank_labels(truth, scores)
    occurs, known = by_label.true > 0, np.arange(len(labels)) < scored.scores.shape[1]
    sizes = None
    if trained_on is not None:
        sizes = np.bincount(trained_on.targets.indices, minlength=len(labels))
        known = sizes > 0
    columns = {
        "label": np.array(labels, object),
        "training_documents": np.full(len(labels), None) if sizes is None else sizes,
        "support": by_label.true,
        "predicted": by_label.given,
        "correct": by_label.hits,
        "precision": by_label.precision,
        "recall": by_label.recall,
        "f1": by_label.f1,
        "break_even": ranking.break_even,
        "average_precision": ranking.average_precision,
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return {
        "multilabel": bool(multilabel or by_document.true.max() > 1),
        "counts": {
            "training_documents": None if trained_on is None else len(trained_on),
            "test_documents": len(truth),
            "labels": len(labels),
            "labels_in_test": int(occurs.sum()),
            "labels_never_found": int((occurs & (by_label.hits == 0)).sum()),
            "documents_with_errors": int((~by_document.exact).sum()),
            "documents_without_label": int((by_document.true == 0).sum()),
            "documents_given_no_label": int((by_document.given == 0).sum()),
            "documents_without_known_word": scored.wordless,
        },
        "metrics": decision_metrics(truth, predicted) | ranking_metrics(truth, scores, ranking),
        "intervals": bootstrap_intervals(truth, predicted, seed),
        "baseline": _baseline(scored, int((by_label.true if sizes is None else sizes).argmax())),
        "unseen_labels": scored.names(occurs & ~known),
        "per_label": [dict(zip(columns, row, strict=True)) for row in rows],
        "confusions": [
            {"true": labels[missed], "predicted": labels[instead], "documents": documents}
            for missed, instead, documents in confusions(truth, predicted)[:MOST_CONFUSIONS]
        ],
    }


def measure_model(model: Model, scored: Scored, trained_on: Dataset | None) -> Results:
    """As `measure`, with what depends on one model: thresholds, calibration and rejection."""
    results = measure(scored, trained_on, model.multilabel, model.settings.seed)
    metrics, per_label = results["metrics"], results["per_label"]
    by_document = count(scored.truth, scored.predicted)[0]
    if model.multilabel:
        for row, threshold in zip(per_label, model.rule.thresholds.tolist(), strict=False):
            row["threshold"] = threshold
    blocks = np.array_split(scored.scores, 1 + scored.scores.size // (1 << 21))
    certainty = np.concatenate([_certainty(model, block) for block in blocks])
    calibration = []
    if model.calibrated:
        tops = [
            (each.argmax(axis=1), each.max(axis=1)) for each in map(model.probabilities, blocks)
        ]
        top, probability = map(np.concatenate, zip(*tops, strict=True))
        top_is_true = scored.truth[np.arange(len(top)), top]
        metrics["calibration_error"] = confidence.calibration_error(probability, top_is_true)
        calibration = confidence.reliability(probability, top_is_true)
    if model.abstains and (answered := by_document.given > 0).any():
        metrics["answered"] = float(answered.mean())
        metrics["accuracy_when_answered"] = float(by_document.exact[answered].mean())
    curves = {
        "precision_recall": _curves(scored, per_label),
        "calibration": calibration,
        "rejection": confidence.rejection_curve(certainty, by_document.exact),
    }
    return {**results, "training_scores": training_scores(model), "curves": curves}
