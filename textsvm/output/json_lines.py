"""Predictions as JSON Lines."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from textsvm.corpus import Batch
from textsvm.corpus.table import as_text
from textsvm.jit import compiled
from textsvm.output.answers import Answers, Request, best_labels, kept_columns
from textsvm.rows import offsets

#: With more labels than this, a record holds the scores of the labels given and the best few.
MOST_SCORES, BEST_FEW = 1000, 10
_COMMA, _CLOSE, _NEWLINE = b",]\n"


def json_lines(batch: Batch, answers: Answers, request: Request) -> bytes:
    # An id that came as a JSON number goes back as one.
    ids = zip(batch.columns.get(request.id_column or "", batch.ids), batch.ids, strict=True)
    fields: dict[str, Sequence[Any]] = {
        "id": [given if type(given) is int and abs(given) < 2**63 else text for given, text in ids],
        "labels": answers.labels,
    }
    if request.model.calibrated:
        fields["probabilities"] = list(map(dict, map(zip, answers.labels, answers.confidences)))
    fields["needs_review"] = answers.needs_review
    if request.explain:
        fields["explanations"] = answers.explanations
    for name, values in zip(request.kept, kept_columns(batch, request), strict=True):
        if name != "id":
            fields[f"input_{name}" if name in (*fields, "scores") else name] = values
    records = [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
    heads = [orjson.dumps(record, as_text, orjson.OPT_SERIALIZE_NUMPY)[:-1] for record in records]
    lines = zip(heads, _score_members(answers, request), strict=True)
    return b"".join([b'%b,"scores":{%b}}\n' % line for line in lines])


def _score_members(answers: Answers, request: Request) -> list[bytes]:
    """For each document, `"label":score,...`, with no Python object made for a score."""
    scores, names = answers.scores, request.model.labels
    if request.top or len(names) > MOST_SCORES:
        shown = answers.chosen
        if not request.top:
            best = best_labels(scores, BEST_FEW).tolist()
            shown = [list(dict.fromkeys(a + b)) for a, b in zip(shown, best, strict=True)]
        lengths = list(map(len, shown))
        columns = np.concatenate(shown)
        values = scores[np.repeat(np.arange(len(scores)), lengths), columns]
    else:
        lengths = [len(names)] * len(scores)
        columns, values = np.tile(np.arange(len(names)), len(scores)), scores.ravel()
    keys = [orjson.dumps(name) + b":" for name in names]
    key_starts = offsets(list(map(len, keys)))
    numbers = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)
    text = np.empty(len(numbers) + np.diff(key_starts)[columns].sum() - 1, np.uint8)
    _interleave(
        np.frombuffer(b"".join(keys), np.uint8),
        key_starts,
        np.frombuffer(numbers, np.uint8),
        columns,
        offsets(lengths),
        text,
    )
    return text.tobytes().split(b"\n")[:-1]


@compiled
def _interleave(
    keys: np.ndarray,
    key_starts: np.ndarray,
    numbers: np.ndarray,
    columns: np.ndarray,
    row_starts: np.ndarray,
    text: np.ndarray,
) -> None:
    """Copy the JSON array `numbers` to `text`, a row on each line, with a key before each."""
    one = np.uint64(1)
    read, written = one, np.uint64(0)
    for row in range(len(row_starts) - 1):
        for column in columns[row_starts[row] : row_starts[row + 1]]:
            for i in range(np.uint64(key_starts[column]), np.uint64(key_starts[column + 1])):
                text[written] = keys[i]
                written += one
            byte = _NEWLINE
            while byte != _COMMA and byte != _CLOSE:
                byte = text[written] = numbers[read]
                read += one
                written += one
        text[written - one] = _NEWLINE
