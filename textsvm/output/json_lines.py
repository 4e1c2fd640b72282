"""Predictions as JSON Lines.

Scores are most of the output, so no Python object is made for one: a whole batch is formatted
as one JSON array, and a compiled loop deals its numbers out to the records.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import orjson

from textsvm.corpus import Batch
from textsvm.corpus.table import as_text
from textsvm.numerics.jit import compiled, inlined
from textsvm.numerics.rows import Rows, offsets
from textsvm.output.answers import MANY_LABELS, Answers, Request, best_labels, kept_columns

#: With very many labels, a record holds the scores of the labels given and of these few best.
BEST_FEW = 10
_COMMA, _BRACKET, _BRACE, _NEWLINE = b",]}\n"


class _Strings(NamedTuple):
    """String `i` is `text[starts[i]:starts[i + 1]]`."""

    text: np.ndarray
    starts: np.ndarray


def _packed(strings: list[bytes]) -> _Strings:
    return _Strings(np.frombuffer(b"".join(strings), np.uint8), offsets(list(map(len, strings))))


@lru_cache(maxsize=1)
def _keys(labels: tuple[str, ...]) -> _Strings:
    return _packed([orjson.dumps(label) + b":" for label in labels])


def json_lines(batch: Batch, answers: Answers, request: Request) -> np.ndarray:
    heads, keys = _heads(batch, answers, request), _keys(request.model.labels)
    shown = _shown_scores(answers, request)
    numbers = np.frombuffer(orjson.dumps(shown.data, option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)
    key_bytes = np.diff(keys.starts)[shown.indices].sum()
    text = np.empty(len(heads.text) + key_bytes + len(numbers) - 1 + 2 * shown.height, np.uint8)
    _deal(heads, keys, numbers, shown.indptr, shown.indices, text)
    return text


def _heads(batch: Batch, answers: Answers, request: Request) -> _Strings:
    """Each record, as far as the opening brace of its scores."""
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
    fields["scores"] = [{}] * len(batch.ids)
    records = (dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True))
    return _packed([orjson.dumps(record, as_text).removesuffix(b"}}") for record in records])


def _shown_scores(answers: Answers, request: Request) -> Rows:
    scores, shown = answers.scores, answers.chosen
    height, width = scores.shape
    if not request.top:
        if width <= MANY_LABELS:
            columns = np.tile(np.arange(width, dtype=np.uint32), height)
            return Rows(offsets([width] * height), columns, scores.ravel(), width)
        best = best_labels(scores, BEST_FEW).tolist()
        shown = [list(dict.fromkeys(a + b)) for a, b in zip(shown, best, strict=True)]
    lengths, columns = list(map(len, shown)), np.concatenate(shown).astype(np.uint32)
    values = scores[np.repeat(np.arange(height), lengths), columns]
    return Rows(offsets(lengths), columns, values, width)


@inlined
def _append(strings: _Strings, i: int, text: np.ndarray, end: np.uint64) -> np.uint64:
    for place in range(np.uint64(strings.starts[i]), np.uint64(strings.starts[i + 1])):
        text[end] = strings.text[place]
        end += np.uint64(1)
    return end


@compiled
def _deal(
    heads: _Strings,
    keys: _Strings,
    numbers: np.ndarray,
    indptr: np.ndarray,
    columns: np.ndarray,
    text: np.ndarray,
) -> None:
    """Write each head, a key and a number for each of its one or more columns, and `}}`."""
    one = np.uint64(1)  # Unsigned throughout, so that no index is tested for being negative.
    read, end = one, np.uint64(0)
    for row in range(len(indptr) - 1):
        end = _append(heads, row, text, end)
        for column in columns[indptr[row] : indptr[row + 1]]:
            end = _append(keys, column, text, end)
            byte = _NEWLINE
            while byte != _COMMA and byte != _BRACKET:
                byte = text[end] = numbers[read]
                read += one
                end += one
        text[end - one] = text[end] = _BRACE
        text[end + one] = _NEWLINE
        end += one + one
