"""Predictions and tables out, in forms that other programs and people can open safely.

`predictions` asks a model about a batch, `records` names the fields of each answer, and `tables`
writes any such fields as CSV, JSON Lines or a workbook. `streaming` does this for a whole corpus.
"""

from textsvm.corpus.cells import join_labels, split_labels
from textsvm.output.reading_back import read_predictions
from textsvm.output.tables import write_csv, write_table

__all__ = ["join_labels", "read_predictions", "split_labels", "write_csv", "write_table"]
