"""The report of a comparison."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textsvm.report.figures import COLOURS, MARKERS, MUTED, draw
from textsvm.report.measures import describe_changes, titles
from textsvm.report.page import write_page
from textsvm.report.tables import Column, Table, shorten
from textsvm.report.terminal import print_table, say
from textsvm.report.typeset import to_latex, to_markdown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Results = Mapping[str, Any]
#: The smallest p-value that the randomization test can give.
_SMALLEST_P = 0.0001


def _value(variant: Results, metric: str) -> float | None:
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
            f"Mean ± standard deviation over {repeats} fits; differences and tests pool the "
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
        if row.get("p_holm", 1) < _SMALLEST_P:
            row["p_holm"] = f"<{_SMALLEST_P}"
        rows.append(row)
    columns = [Column("name", "Variant"), Column("training_score", "Training folds", ".3f")]
    for metric in metrics:
        columns.append(Column(metric, names[metric], ".3f"))
        if not typeset:
            columns.append(Column(f"{metric}_spread", "±", ".3f"))
    columns += [Column("difference", "Difference", "+.3f"), Column("p_holm", "p (Holm)", ".4f")]
    return Table(columns, rows, _caption(results)).filled()


def _intervals(results: Results, metric: str, axes: "Axes") -> None:
    variants, comparison = results["variants"], results["comparison"]
    for row, variant in enumerate(variants):
        value = _value(variant, metric)
        won = int(variant["name"] == comparison["winner"])
        if variant["name"] == comparison["baseline"]:
            axes.axvline(value, color=MUTED, linewidth=0.8, linestyle=(0, (4, 4)))  # type: ignore[arg-type]
        axes.plot(_range(variant, metric), [row, row], color=COLOURS[won])
        axes.plot(np.array([value]), [row], "oD"[won], color=COLOURS[won], ms=7)
    axes.set_yticks(range(len(variants)), [shorten(row["name"], 26) for row in variants])
    axes.set(xlabel=titles(results["multilabel"])[metric], ylim=(len(variants) - 0.5, -0.5))
    axes.locator_params("x", nbins=6)


def _sweep(results: Results, metric: str, axes: "Axes") -> None:
    key, variants = results["comparison"]["sweep"], results["variants"]
    series = dict.fromkeys(row["series"] for row in variants)
    lines, names = [], []
    for number, name in enumerate(series):
        rows = [row for row in variants if row["series"] == name]
        style = {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}
        lines += axes.plot(np.array([_value(row, metric) for row in rows]), **style)  # type: ignore[arg-type]
        names.append(shorten(name or "Test", 30))
        low, high = np.transpose([_range(row, metric) for row in rows])
        axes.fill_between(range(len(rows)), low, high, color=style["color"], alpha=0.12, lw=0)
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


def write_comparison(folder: Path, results: Results, *, page: bool = True) -> None:
    paper = _table(results, typeset=True)
    if page:
        variants, names = results["variants"], titles(results["multilabel"])
        swept = results["comparison"].get("sweep")
        plot, size = (
            (_sweep, (5.2, 3.5)) if swept else (_intervals, (4.6, 0.9 + 0.32 * len(variants)))
        )
        figures = {
            metric: draw(partial(plot, results, metric), size, fit=True)
            for metric in _shown_metrics(results)[:2]
        }
        columns = [
            Column("name", "Variant"),
            Column("changes", "Changes"),
            Column("pipeline", "Model"),
            Column("folder", "Folder"),
            Column("p", "p, uncorrected", ".4f"),
            Column("seconds", "Seconds", ".1f"),
        ]
        rows = [
            {**row, "changes": describe_changes(row.get("changes", {})) or None} for row in variants
        ]
        tables = {
            "comparison": _table(results, typeset=False),
            "variants": Table(columns, rows).filled(),
        }
        write_page(folder, "comparison.html", results, figures, tables, titles=names)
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
