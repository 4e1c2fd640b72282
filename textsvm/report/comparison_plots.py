"""The figures of a comparison."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from textsvm.output.display import shorten
from textsvm.report.comparison_results import ComparisonResults
from textsvm.report.figures import COLOURS, MARKERS, MUTED, draw
from textsvm.report.wording import titles

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def comparison_figures(results: ComparisonResults, metrics: list[str]) -> dict[str, str]:
    """A figure for each measure, under its name."""
    plot, size = _intervals, (5.0, 0.9 + 0.32 * len(results.variants))
    if results.comparison.sweep:
        plot, size = _sweep, (5.2, 3.5)
    return {metric: draw(partial(plot, results, metric), size, fit=True) for metric in metrics}


def _intervals(results: ComparisonResults, metric: str, axes: "Axes") -> None:
    variants, comparison = results.variants, results.comparison
    for row, variant in enumerate(variants):
        value = variant.value(metric)
        colour, marker = (
            (COLOURS[1], "D") if variant.name == comparison.winner else (COLOURS[0], "o")
        )
        if variant.name == comparison.baseline:
            axes.axvline(value, color=MUTED, linewidth=0.8, linestyle=(0, (4, 4)))
        axes.plot(variant.interval(metric), [row, row], color=colour)
        axes.plot([value], [row], marker, color=colour, ms=7)
    axes.set_yticks(range(len(variants)), [shorten(variant.name, 26) for variant in variants])
    axes.set(xlabel=titles(results.multilabel)[metric], ylim=(len(variants) - 0.5, -0.5))
    axes.locator_params("x", nbins=6)


def _sweep(results: ComparisonResults, metric: str, axes: "Axes") -> None:
    comparison, key = results.comparison, str(results.comparison.sweep)
    series = dict.fromkeys(variant.series for variant in results.variants)
    lines, names = [], []
    for number, name in enumerate(series):
        points = [variant for variant in results.variants if variant.series == name]
        colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
        lines += axes.plot([point.value(metric) for point in points], color=colour, marker=marker)
        names.append(shorten(name or "Test", 30))
        low, high = np.transpose([point.interval(metric) for point in points])
        axes.fill_between(range(len(points)), low, high, color=colour, alpha=0.12, lw=0)
    if len(series) == 1 and metric == comparison.metric and comparison.winner:
        scores = np.array([point.training_score for point in points])
        lines += axes.plot(scores, color=COLOURS[1], marker=MARKERS[1], linestyle="--")
        names.append("Training folds")
    values = [shorten(point.changes[key], 16) for point in points]
    axes.set_xticks(range(len(points)), values, rotation=45 if len("  ".join(values)) > 60 else 0)
    axes.set(xlabel=key, ylabel=titles(results.multilabel)[metric])
    axes.legend(lines, names)
