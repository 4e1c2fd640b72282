"""Finding texts that repeat one another, whole or in part."""

import numpy as np
from scipy.sparse import csr_matrix

from textsvm.text.tokens import Tokens

_RUN = 6  # words
_MIX = np.uint64(0x9E3779B97F4A7C15)
#: Runs that more texts share are formulas, and counting their pairs would take quadratic time.
_MOST_HOLDERS = 30


def repeated_texts(words: Tokens) -> list[tuple[int, int]]:
    """The pairs (a, b) for which over half of text a stands in text b too."""
    stream = words.stream.astype(np.uint64)
    hashes = np.zeros(max(len(stream) - _RUN + 1, 0), np.uint64)
    for shift in range(_RUN):
        hashes += stream[shift : shift + len(hashes)]
        hashes *= _MIX
    # One run in eight is enough, if all texts keep the same ones.
    places = np.flatnonzero(hashes < np.uint64(2**61))
    texts = np.searchsorted(words.starts, places, "right") - 1
    whole = places + _RUN <= words.starts[texts + 1]
    runs, columns = np.unique(hashes[places[whole]], return_inverse=True)
    holds = csr_matrix(
        (np.ones(len(columns), bool), (texts[whole], columns)), (len(words), len(runs))
    )
    sizes, holders = np.diff(holds.indptr), np.bincount(holds.indices, minlength=len(runs))
    holds = holds[:, (holders > 1) & (holders <= _MOST_HOLDERS)].astype(np.int32)
    shared = (holds @ holds.T).tocoo()
    found = (shared.row != shared.col) & (shared.data > np.maximum(sizes[shared.row] / 2, 2))
    return sorted(zip(shared.row[found].tolist(), shared.col[found].tolist(), strict=True))
