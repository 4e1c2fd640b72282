"""Predictions as rows of a table, and as lines for a person at a terminal."""

from collections.abc import Sequence
from typing import Any

from textsvm.categorize.model import Explanation
from textsvm.corpus import Batch
from textsvm.corpus.cells import join_labels
from textsvm.corpus.table import name_key
from textsvm.output.answers import Answers, Request, kept_columns
from textsvm.output.display import shorten
from textsvm.output.spreadsheets import csv_bytes


def header(request: Request) -> list[str]:
    """The input's columns or else `id`, then ours, renamed until they differ from the input's."""
    ours = ["labels", "probability" if request.model.calibrated else "score", "needs_review"]
    ours += ["explanation"] * request.explain
    taken = {name_key(name).removesuffix("s") for name in request.kept}
    while any(name_key(name).removesuffix("s") in taken for name in ours):
        ours = [f"predicted_{name}" for name in ours]
    return [*(request.kept or ["id"]), *ours]


def table_rows(batch: Batch, answers: Answers, request: Request) -> list[tuple[Any, ...]]:
    columns: list[Sequence[Any]] = [
        *(kept_columns(batch, request) or [batch.ids]),
        list(map(join_labels, answers.labels)),
        [row[0] if len(row) == 1 else "|".join(map(str, row)) for row in answers.confidences],
        ["yes" if unsure else "no" for unsure in answers.needs_review],
    ]
    if request.explain:
        columns.append([" | ".join(map(_reasons, row)) for row in answers.explanations])
    return list(zip(*columns, strict=True))


def csv_rows(batch: Batch, answers: Answers, request: Request) -> bytes:
    return csv_bytes(table_rows(batch, answers, request))


def terminal_lines(batch: Batch, answers: Answers, request: Request) -> bytes:
    lines = []
    for row, name in enumerate(batch.ids):
        given = zip(answers.labels[row], answers.confidences[row], strict=True)
        labels = ", ".join(f"{shorten(label, 60)} ({value:.2f})" for label, value in given)
        review = "  needs review" * answers.needs_review[row]
        lines.append(f"{shorten(name, 60):<8} {labels or '(no label)'}{review}\n")
        if request.explain:
            lines += [f"{'':<8} {shorten(_reasons(e), 2000)}\n" for e in answers.explanations[row]]
    return "".join(lines).encode()


def _reasons(explanation: Explanation) -> str:
    parts = [f"{term} {contribution:+.3f}" for term, contribution in explanation.terms]
    if round(explanation.rest, 3):
        parts.append(f"(other words) {explanation.rest:+.3f}")
    parts.append(f"(bias) {explanation.bias:+.3f}")
    return f"{explanation.label} {explanation.score:+.3f}: {', '.join(parts)}"
