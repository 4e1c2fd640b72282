"""Set several systems' answers on the same documents side by side."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from textsvm.corpus.labels import number_labels
from textsvm.errors import ConfigError, suggest
from textsvm.evaluation import uncertainty
from textsvm.evaluation.metrics import decision_metrics
from textsvm.experiment.folder import (
    Results,
    Run,
    provenance,
    run_folder,
    write_results,
)
from textsvm.experiment.systems import Labels, System, true_labels
from textsvm.report.comparison_report import write_comparison
from textsvm.runtime import progress

METRICS = ("accuracy", "micro_f1", "macro_f1")


def _summary(system: System, truth: np.ndarray, predicted: np.ndarray, seed: int) -> Results:
    results = system.results
    metrics = results.get("metrics", {}) | decision_metrics(truth, predicted)
    repeats = [repeat["metrics"] for repeat in results.get("repeats", [])]
    summary = {
        "name": system.name,
        **{key: results.get(key) for key in ("pipeline", "cleaning", "split")},
        "metrics": metrics,
        "intervals": uncertainty.bootstrap_intervals(truth, predicted, seed),
        "repeats": max(len(repeats), 1),
        "seconds": sum(results["provenance"]["seconds"].values()) if results else None,
    }
    if len(repeats) > 1:
        values = {name: [repeat[name] for repeat in repeats] for name in repeats[0]}
        summary["mean"] = {name: float(np.mean(each)) for name, each in values.items()}
        summary["spread"] = {name: float(np.std(each, ddof=1)) for name, each in values.items()}
    return summary


def compare_systems(
    systems: Sequence[System], true: Labels, baseline: str | None, metric: str, seed: int = 0
) -> Results:
    """Measure each system, and test it against the baseline. Training scores pick the winner."""
    names = [system.name for system in systems]
    baseline = names[0] if baseline is None else baseline
    for setting, value, valid in (
        ("baseline", baseline, names),
        ("metric", metric, ("auto", *METRICS)),
    ):
        if value not in valid:
            raise ConfigError(f"{setting}: there is no '{value}'. {suggest(value, valid)}")
    given = [system.answers.in_order_of(true) for system in systems]
    labelling = number_labels([*true.labels, *chain(*given)])
    size = len(true.ids)

    def mask(part: int) -> np.ndarray:
        return labelling.targets.between(part * size, (part + 1) * size).to_mask()

    truth, reference = mask(0), mask(1 + names.index(baseline))
    multilabel = max(map(len, true.labels)) > 1 or any(
        system.results.get("multilabel") for system in systems
    )
    if metric == "auto":
        metric = "micro_f1" if multilabel else "accuracy"
    reference_value = decision_metrics(truth, reference)[metric]
    rows = []
    notices = list(labelling.notices)
    for part, system in enumerate(systems, 1):
        predicted = mask(part)
        row = _summary(system, truth, predicted, seed)
        row["training_score"] = system.results.get("training_scores", {}).get(metric)
        if system.name != baseline:
            row["difference"] = row["metrics"][metric] - reference_value
            row["p"] = (
                uncertainty.mcnemar_test(truth, reference, predicted)
                if metric == "accuracy"
                else uncertainty.randomization_test(truth, reference, predicted, seed)[metric]
            )
        if not (predicted.any(axis=0) & truth.any(axis=0)).any():
            notices.append(f"{system.name} gives none of the true labels. Are they named alike?")
        rows.append(row)
    tested = [row for row in rows if "p" in row]
    for row, adjusted in zip(tested, uncertainty.holm([row["p"] for row in tested]), strict=True):
        row["p_holm"] = adjusted
    scores = [row["training_score"] for row in rows]
    return {
        "multilabel": multilabel,
        "comparison": {
            "documents": size,
            "metric": metric,
            "baseline": baseline,
            "winner": None if None in scores else names[int(np.argmax(scores))],
        },
        "variants": rows,
        "notices": notices,
    }


def compare(
    runs: Sequence[Run | str | Path],
    out: str | Path | None = None,
    *,
    baseline: str | None = None,
    metric: str = "auto",
    truth: str | Path | None = None,
) -> Run:
    """Compare finished runs, and files of predictions from any tool, on the same documents.

    `baseline` is one of them, by name or path. `truth` is needed only if none is a run.
    """
    paths = [run.folder if isinstance(run, Run) else Path(run) for run in runs]
    if len({path.resolve() for path in paths}) < max(len(paths), 2):
        raise ConfigError("compare: give two or more runs or files of predictions, each once.")
    names = [path.resolve().name for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    if baseline is not None and Path(baseline) in paths:
        baseline = names[paths.index(Path(baseline))]
    with run_folder("comparison", out) as (draft, folder), progress.timed() as seconds:
        with progress.stage("Comparing"):
            systems = list(map(System.read, names, paths))
            compared = compare_systems(systems, true_labels(paths, truth), baseline, metric)
        hashes = {
            f"{part} in {system.name}": digest
            for system in systems
            for part, digest in system.results.get("provenance", {}).get("data", {}).items()
        }
        results = {
            "task": "compare",
            "name": "comparison",
            "sources": [str(path.resolve()) for path in paths],
            **compared,
            "provenance": provenance(None, hashes, seconds),
        }
        write_comparison(draft, results)
        return Run(folder, write_results(draft, results))
