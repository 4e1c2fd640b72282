"""The report of one categorization run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from textsvm.report.measures import describe_changes, headline, titles
from textsvm.report.page import write_page
from textsvm.report.plots import categorization_figures
from textsvm.report.tables import Column, Table
from textsvm.report.terminal import print_table, say

Results = Mapping[str, Any]
_LABEL = Column("label", "Label")
_LABEL_COLUMNS = (
    _LABEL,
    Column("training_documents", "Training", ","),
    Column("support", "Support", ","),
    Column("precision", "Precision", ".3f"),
    Column("recall", "Recall", ".3f"),
    Column("f1", "F1", ".3f", bar=True),
    Column("break_even", "Break-even", ".3f"),
    Column("average_precision", "Average precision", ".3f"),
    Column("threshold", "Threshold", ".2f"),
    Column("strongest", "Strongest words"),
)
_COPY_COLUMNS = (
    Column("id", "Test document"),
    Column("labels", "Labels"),
    Column("training_id", "Training document"),
    Column("training_labels", "Labels"),
)
#: Each learner fills some of these.
_DIAGNOSTIC_COLUMNS = (
    _LABEL,
    Column("support_vectors", "Support vectors", ","),
    Column("bounded", "Bounded", ","),
    Column("free", "Free", ","),
    Column("mistakes", "Mistakes", ","),
    Column("epochs", "Epochs", ","),
    Column("radius", "Radius", ".3f"),
    Column("margin", "Margin", ".4f"),
    Column("bound", "Novikoff's bound", ",.0f"),
    Column("kkt_violation", "KKT violation", ".1e"),
    Column("steps", "Steps", ","),
    Column("converged", "Converged"),
    Column("separated", "Separated"),
    Column("heaviest", "Largest alphas"),
)


def _measures(results: Results, keys: list[str]) -> Table:
    names = titles(results["multilabel"])
    rows = [
        {
            "measure": names[key],
            "value": results["metrics"][key],
            **dict(zip(("low", "high"), results["intervals"].get(key, ()), strict=False)),
            "baseline": results["baseline"]["metrics"].get(key),
        }
        for key in keys
        if key in results["metrics"]
    ]
    numbers = {"value": "Value", "low": "95% from", "high": "to", "baseline": "Baseline"}
    columns = [Column(key, title, ".4f") for key, title in numbers.items()]
    return Table([Column("measure", "Measure"), *columns], rows)


def label_table(results: Results) -> Table:
    rows = sorted(results["per_label"], key=lambda row: -row["support"])
    # With no test document, these are not zero but unknown.
    unknown = dict.fromkeys(["recall", "f1", "break_even", "average_precision"])
    return Table(
        _LABEL_COLUMNS, [row if row["support"] else row | unknown for row in rows]
    ).filled()


def _diagnostics(diagnostics: Results) -> Table:
    def heaviest(row: Results) -> list[str]:
        return [
            f"{v['document']} ({v['sign'] * v['alpha']:+.2f})" for v in row.get("vectors", [])[:2]
        ]

    rows = [{**row, "heaviest": heaviest(row)} for row in diagnostics.get("labels", [])]
    return Table(_DIAGNOSTIC_COLUMNS, rows).filled()


def _trials(results: Results) -> Table:
    rows = [
        {**trial, "trial": number, "changes": describe_changes(trial["changes"]) or "none"}
        for number, trial in enumerate(results["trials"], 1)
    ]
    columns = [
        Column("trial", "Trial"),
        Column("changes", "Changes"),
        Column("score", "Score", ".4f"),
    ]
    return Table(columns, rows, "Scored without the test documents. The chosen trials are in bold.")


def write_report(folder: Path, results: Results) -> None:
    names = titles(results["multilabel"])
    pairs = [
        Column("true", "True"),
        Column("predicted", "Taken for"),
        Column("documents", "Documents", ","),
    ]
    tables = {
        "measures": _measures(results, list(names)),
        "labels": label_table(results),
        "confusions": Table(pairs, results["confusions"]),
        "copies": Table(_COPY_COLUMNS, results["copies"]["pairs"] if results["copies"] else []),
        "trials": _trials(results),
        "diagnostics": _diagnostics(results["diagnostics"]),
    }
    figures, leading = categorization_figures(results), headline(results["multilabel"])
    write_page(
        folder, "categorization.html", results, figures, tables, titles=names, headline=leading
    )


def show_categorization(results: Results) -> None:
    counts = results["counts"]
    trained = counts["training_documents"]
    say(f"{results['name']}: {results['pipeline']}", "bold")
    say(
        f"{counts['labels']:,} labels; "
        + (f"trained on {trained:,} documents, " if trained else "")
        + f"tested on {counts['test_documents']:,} ({results['split']})\n"
    )
    extras = ["micro_break_even"] if results["multilabel"] else []
    keys = [*headline(results["multilabel"]), *extras, "answered", "accuracy_when_answered"]
    print_table(_measures(results, keys))
    say(f"\nThe baseline always answers '{results['baseline']['label']}'.")
