"""The report of a comparison."""

from pathlib import Path
from typing import Any

from textsvm.report import categorization_report
from textsvm.report.comparison_plots import comparison_figures
from textsvm.report.comparison_results import ComparedVariants, ComparisonResults, VariantMeasures
from textsvm.report.page import write_page
from textsvm.report.plots import categorization_figures
from textsvm.report.tables import Column, Table
from textsvm.report.terminal import print_table, say
from textsvm.report.typeset import to_latex, to_markdown
from textsvm.report.wording import describe_changes, titles

#: With more variants, a caption that described each would be longer than its table.
_MOST_DESCRIBED = 6


def write_comparison(folder: Path, results: ComparisonResults, *, page: bool = True) -> None:
    if page:
        _write_page(folder, results)
    paper = _table(results, typeset=True)
    (folder / "comparison.md").write_text(to_markdown(paper), "utf-8")
    (folder / "comparison.tex").write_text(to_latex(paper), "utf-8")


def show_comparison(results: ComparisonResults) -> None:
    if isinstance(results, ComparedVariants) and len(results.variants) == 1:
        categorization_report.show_categorization(results)
        return
    table = _table(results, typeset=True)
    say(f"{results.name}\n", "bold")
    print_table(table)
    say(f"\n{table.caption}")
    if winner := results.comparison.winner:
        say(f"Winner: {winner}", "bold")


def _write_page(folder: Path, results: ComparisonResults) -> None:
    """The comparison if there is anything to compare, and the whole report of the kept variant."""
    tables = {"comparison": _table(results, typeset=False), "variants": _details(results)}
    template, figures = "categorization.html", {}
    context: dict[str, Any] = {"titles": titles(results.multilabel)}
    if len(results.variants) > 1:
        template, context["drawn"] = "comparison.html", _shown_metrics(results)[:2]
        figures = comparison_figures(results, context["drawn"])
    if isinstance(results, ComparedVariants):
        tables |= categorization_report.categorization_tables(results)
        figures |= categorization_figures(results)
        context |= categorization_report.page_wording(results)
    write_page(folder, template, results, figures, tables, **context)


def _shown_metrics(results: ComparisonResults) -> list[str]:
    """The measure that is tested comes first."""
    usual = ["micro_f1", "macro_f1", "micro_break_even"]
    usual = usual if results.multilabel else ["accuracy", "macro_f1"]
    return list(dict.fromkeys([results.comparison.metric, *usual]))


def _table(results: ComparisonResults, *, typeset: bool) -> Table:
    """The main table. To be `typeset`, a mean shares a cell with its spread, as do two bounds."""
    metrics, names = _shown_metrics(results), titles(results.multilabel)
    winner = results.comparison.winner if len(results.variants) > 1 else None
    rows = []
    for variant in results.variants:
        low, high = variant.interval(metrics[0])
        row = vars(variant) | {"chosen": variant.name == winner, "low": low, "high": high}
        row["interval"] = f"{low:.3f}–{high:.3f}"
        # Another tool's answers have no scores, and so no break-even point.
        for metric in (metric for metric in metrics if metric in variant.metrics):
            row[metric] = variant.value(metric)
            row[f"{metric}_spread"] = spread = (variant.spread or {}).get(metric)
            if typeset and spread is not None:
                row[metric] = f"{row[metric]:.3f} ± {spread:.3f}"
        rows.append(row)

    columns = [Column("name", "Variant"), Column("training_score", "Training folds", ".3f")]
    for metric in metrics:
        columns.append(Column(metric, names[metric], ".3f"))
        if not typeset:
            columns.append(Column(f"{metric}_spread", "±", ".3f"))
        if metric == metrics[0]:
            bounds = [Column("low", "95% from", ".3f"), Column("high", "to", ".3f")]
            columns += [Column("interval", "95% interval", "s")] if typeset else bounds
    columns += [Column("difference", "Gain", "+.3f"), Column("p_holm", "p (Holm)", ".3g")]
    return Table(columns, rows, _caption(results)).filled()


def _caption(results: ComparisonResults) -> str:
    comparison, variants = results.comparison, results.variants
    splits = " or ".join(dict.fromkeys(variant.split for variant in variants if variant.split))
    sentences = [f"{comparison.documents:,} documents{f'; split: {splits}' if splits else ''}."]
    sentences += _differences(variants)
    if (repeats := max(variant.repeats for variant in variants)) > 1:
        sentences.append(
            f"± is the standard deviation over {repeats} fits, and the interval is for the choice "
            "of test documents."
        )
    if any(variant.seeds > 1 for variant in variants):
        sentences.append("Measures are means over the seeds; gains and tests use the first seed.")
    if len(variants) > 1:
        metric = comparison.metric
        test = "McNemar's exact test" if metric == "accuracy" else "Paired randomization test"
        sentences.append(
            f"{test} of {titles(results.multilabel)[metric]} against {comparison.baseline}, "
            "with Holm's correction."
        )
        if comparison.winner:
            sentences.append("In bold, the best on training folds.")
    return " ".join(sentences)


def _differences(variants: list[VariantMeasures]) -> list[str]:
    """A sentence for each variant, with the facts about it that do not hold for all.

    A sweep's values are in the names already, so its variants are described together.
    """
    facts: dict[str, list[str]] = {}
    for variant in (variant for variant in variants if variant.pipeline):
        own = f"{variant.pipeline}, {variant.cleaning}".split(", ")
        name = variant.series if variant.folder else variant.name
        facts[name] = [fact for fact in facts.get(name, own) if fact in own]
    if not 1 < len(facts) <= _MOST_DESCRIBED:
        return []
    shared = set.intersection(*map(set, facts.values()))
    differing = {name: [f for f in own if f not in shared] for name, own in facts.items()}
    return [f"{name}: {', '.join(own)}." for name, own in differing.items() if own]


def _details(results: ComparisonResults) -> Table:
    columns = [
        Column("name", "Variant"),
        Column("changes", "Changes"),
        Column("pipeline", "Model"),
        Column("cleaning", "Text"),
        Column("folder", "Folder"),
        Column("p", "p, uncorrected", ".3g"),
        Column("seconds", "Seconds", ".1f"),
    ]
    rows = [vars(each) | {"changes": describe_changes(each.changes)} for each in results.variants]
    return Table(columns, rows).filled()
