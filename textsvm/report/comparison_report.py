"""The report of a comparison."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textsvm.output.display import shorten
from textsvm.report.categorization_report import label_table
from textsvm.report.figures import COLOURS, MARKERS, MUTED, draw
from textsvm.report.measures import describe_changes, titles
from textsvm.report.page import write_page
from textsvm.report.tables import Column, Table
from textsvm.report.terminal import print_table, say
from textsvm.report.typeset import to_latex, to_markdown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Results = Mapping[str, Any]


def _value(variant: Results, metric: str) -> Any:
    """The mean if there are repeats. None where another tool gave no scores to measure."""
    return variant.get("mean", variant["metrics"]).get(metric)


def _range(variant: Results, metric: str) -> tuple[float, float]:
    if "mean" not in variant:
        return variant["intervals"][metric]
    mean, spread = variant["mean"][metric], variant["spread"][metric]
    return mean - spread, mean + spread


def _shown_metrics(results: Results) -> list[str]:
    usual = ["micro_f1", "macro_f1", "micro_break_even"]
    usual = usual if results["multilabel"] else ["accuracy", "macro_f1"]
    return list(dict.fromkeys([results["comparison"]["metric"], *usual]))


def _caption(results: Results) -> str:
    comparison, variants = results["comparison"], results["variants"]
    metric = comparison["metric"]

    def distinct(key: str) -> str:
        return " or ".join(dict.fromkeys(row[key] for row in variants if row[key])) or "not known"

    sentences = [
        f"{comparison['documents']:,} documents; split: {distinct('split')}.",
        f"Text cleaning: {distinct('cleaning')}.",
    ]
    if (repeats := max(row["repeats"] for row in variants)) > 1:
        sentences.append(
            f"Mean ± standard deviation over {repeats} fits; gains and tests pool the "
            "first seed's predictions."
        )
    if len(variants) > 1:
        test = "McNemar's exact test" if metric == "accuracy" else "Paired randomization test"
        sentences.append(
            f"{test} of {titles(results['multilabel'])[metric]} against "
            f"{comparison['baseline']}, with Holm's correction."
        )
        if comparison["winner"]:
            sentences.append("In bold, the best on training folds.")
    return " ".join(sentences)


def _table(results: Results, *, typeset: bool) -> Table:
    """The main table. To be `typeset`, a mean and its spread share a cell."""
    metrics, names = _shown_metrics(results), titles(results["multilabel"])
    variants, winner = results["variants"], results["comparison"]["winner"]
    rows = []
    for variant in variants:
        row = {**variant, "chosen": variant["name"] == winner and len(variants) > 1}
        for metric in metrics:
            row[metric] = _value(variant, metric)
            row[f"{metric}_spread"] = spread = variant.get("spread", {}).get(metric)
            if typeset and spread is not None:
                row[metric] = f"{row[metric]:.3f} ± {spread:.3f}"
        rows.append(row)
    columns = [Column("name", "Variant"), Column("training_score", "Training folds", ".3f")]
    for metric in metrics:
        columns.append(Column(metric, names[metric], ".3f"))
        if not typeset:
            columns.append(Column(f"{metric}_spread", "±", ".3f"))
    columns += [Column("difference", "Gain", "+.3f"), Column("p_holm", "p (Holm)", ".3g")]
    return Table(columns, rows, _caption(results)).filled()


def _intervals(results: Results, metric: str, axes: "Axes") -> None:
    variants, comparison = results["variants"], results["comparison"]
    for row, variant in enumerate(variants):
        value = _value(variant, metric)
        won = int(variant["name"] == comparison["winner"])
        if variant["name"] == comparison["baseline"]:
            axes.axvline(value, color=MUTED, linewidth=0.8, linestyle=(0, (4, 4)))
        axes.plot(_range(variant, metric), [row, row], color=COLOURS[won])
        axes.plot([value], [row], "oD"[won], color=COLOURS[won], ms=7)
    axes.set_yticks(range(len(variants)), [shorten(row["name"], 26) for row in variants])
    axes.set(xlabel=titles(results["multilabel"])[metric], ylim=(len(variants) - 0.5, -0.5))
    axes.locator_params("x", nbins=6)


def _sweep(results: Results, metric: str, axes: "Axes") -> None:
    key, variants = results["comparison"]["sweep"], results["variants"]
    series = dict.fromkeys(row["series"] for row in variants)
    lines, names = [], []
    for number, name in enumerate(series):
        rows = [row for row in variants if row["series"] == name]
        colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
        lines += axes.plot([_value(row, metric) for row in rows], color=colour, marker=marker)
        names.append(shorten(name or "Test", 30))
        low, high = np.transpose([_range(row, metric) for row in rows])
        axes.fill_between(range(len(rows)), low, high, color=colour, alpha=0.12, lw=0)
    if (
        len(series) == 1
        and metric == results["comparison"]["metric"]
        and results["comparison"]["winner"]
    ):
        scores = [row["training_score"] for row in rows]
        lines += axes.plot(scores, color=COLOURS[1], marker=MARKERS[1], linestyle="--")
        names.append("Training folds")
    values = [shorten(row["changes"][key], 16) for row in rows]
    axes.set_xticks(range(len(rows)), values, rotation=45 if len("  ".join(values)) > 60 else 0)
    axes.set(xlabel=key, ylabel=titles(results["multilabel"])[metric])
    axes.legend(lines, names)


def _figures(results: Results) -> dict[str, str]:
    plot, size = _intervals, (5.0, 0.9 + 0.32 * len(results["variants"]))
    if results["comparison"].get("sweep"):
        plot, size = _sweep, (5.2, 3.5)
    metrics = _shown_metrics(results)[:2]
    return {metric: draw(partial(plot, results, metric), size, fit=True) for metric in metrics}


def _details(results: Results) -> Table:
    columns = [
        Column("name", "Variant"),
        Column("changes", "Changes"),
        Column("pipeline", "Model"),
        Column("folder", "Folder"),
        Column("p", "p, uncorrected", ".3g"),
        Column("seconds", "Seconds", ".1f"),
    ]
    rows = [
        {**row, "changes": describe_changes(row.get("changes", {}))} for row in results["variants"]
    ]
    return Table(columns, rows).filled()


def write_comparison(folder: Path, results: Results, *, page: bool = True) -> None:
    if page:
        tables = {"comparison": _table(results, typeset=False), "variants": _details(results)}
        if "per_label" in results:
            tables["labels"] = label_table(results)
        names = titles(results["multilabel"])
        write_page(folder, "comparison.html", results, _figures(results), tables, titles=names)
    paper = _table(results, typeset=True)
    (folder / "comparison.md").write_text(to_markdown(paper), "utf-8")
    (folder / "comparison.tex").write_text(to_latex(paper), "utf-8")


def show_comparison(results: Results) -> None:
    table = _table(results, typeset=True)
    say(results["name"], "bold")
    say()
    print_table(table)
    say(f"\n{table.caption}")
    if (winner := results["comparison"]["winner"]) and len(table.rows) > 1:
        say(f"Winner: {winner}", "bold")
