"""Predictions and tables out, in forms that other programs and people can open safely."""

from textsvm.corpus.cells import join_labels, split_labels
from textsvm.output.spreadsheets import cell, read_predictions, write_csv

__all__ = ["cell", "join_labels", "read_predictions", "split_labels", "write_csv"]
