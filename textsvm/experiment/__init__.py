"""Experiments: a config in, a run folder out."""

from textsvm.experiment.categorization_run import evaluate
from textsvm.experiment.comparison import compare
from textsvm.experiment.dispatch import run, show
from textsvm.experiment.folder import Run

__all__ = ["Run", "compare", "evaluate", "run", "show"]
