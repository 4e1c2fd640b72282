"""Every label's score, as a JSON object for each document.

These are most of the output, so no Python object is made for a score. All of them are encoded as
one JSON array, and a compiled loop puts a label before each number.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np
import orjson

from textsvm.numerics.jit import compiled
from textsvm.numerics.rows import offsets

_COMMA, _BRACKET, _BRACE = b",]}"


def scores_as_json(labels: tuple[str, ...], scores: np.ndarray) -> list[orjson.Fragment]:
    keys, key_starts = _keys(labels)
    numbers = orjson.dumps(scores.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
    text = np.empty(len(scores) * len(keys) + len(numbers), np.uint8)
    starts = _with_keys(np.frombuffer(numbers, np.uint8), len(scores), keys, key_starts, text)
    view = text.data
    return [orjson.Fragment(bytes(view[start:end])) for start, end in pairwise(starts.tolist())]


@lru_cache(maxsize=2)
def _keys(labels: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """What goes before each number, as in `{"first":` and `"second":`; and where each starts."""
    keys = [orjson.dumps(label) + b":" for label in labels]
    keys[0] = b"{" + keys[0]
    return np.frombuffer(b"".join(keys), np.uint8), offsets(list(map(len, keys)))


@compiled
def _with_keys(
    numbers: np.ndarray, documents: int, keys: np.ndarray, key_starts: np.ndarray, text: np.ndarray
) -> np.ndarray:
    """Write the objects into `text`. Returns where each starts, and where the last one ends."""
    starts = np.zeros(documents + 1, np.int64)
    one = np.uint64(1)  # Unsigned throughout, so that no index is tested for being negative.
    read, end = one, np.uint64(0)
    for document in range(documents):
        for label in range(len(key_starts) - 1):
            for at in range(np.uint64(key_starts[label]), np.uint64(key_starts[label + 1])):
                text[end] = keys[at]
                end += one
            while True:
                byte = text[end] = numbers[read]
                read, end = read + one, end + one
                if byte in (_COMMA, _BRACKET):
                    break
        text[end - one] = _BRACE
        starts[document + 1] = end
    return starts
