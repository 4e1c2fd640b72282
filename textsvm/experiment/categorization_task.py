"""Which kind of experiment a categorization config asks for, and how each kind is shown."""

from pathlib import Path

from textsvm.config import Settings
from textsvm.experiment.categorization_run import run_categorization
from textsvm.experiment.folder import Run
from textsvm.experiment.variants import run_variants
from textsvm.report.categorization_report import show_categorization
from textsvm.report.comparison_report import show_comparison
from textsvm.report.comparison_results import ComparisonResults
from textsvm.report.results import CategorizationResults


def run_categorization_task(settings: Settings, out: str | Path | None) -> Run:
    if settings.compare.wanted:
        return run_variants(settings, out)
    return run_categorization(settings, out)


def show_categorization_task(results: CategorizationResults | ComparisonResults) -> None:
    if isinstance(results, ComparisonResults):
        show_comparison(results)
    else:
        show_categorization(results)
