"""Finding copies, near-copies and excerpts, by the runs of words that documents share.

`find_copies` groups documents that resemble each other as wholes, however many a template has.
`contained_pairs` finds a text inside a longer one, which it does not resemble as a whole.
"""

import zlib

import numpy as np

from textsvm.numerics.jit import compiled
from textsvm.numerics.rows import spans
from textsvm.runtime.parallel import threaded
from textsvm.text.tokens import Tokens

_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_WORDS_PER_CALL = 1 << 19
#: One odd multiplier for each MinHash function.
_HASHES = np.random.default_rng(0).integers(1 << 31, size=32, dtype=np.uint32) * 2 + 1
#: Near-copies share more than about this much of their word pairs.
_RESEMBLANCE = 0.5
#: Excerpts are found by runs of this many words, which seldom recur by chance.
_EXCERPT_RUN = 6
#: A run in more texts than this is a set phrase, and counting its pairs would take quadratic time.
_MOST_HOLDERS = 30


def fingerprints(tokens: Tokens) -> np.ndarray:
    """A number for each document, equal where the words are, in any corpus."""
    codes = np.fromiter(map(zlib.crc32, map(str.encode, tokens.words)), np.uint32)
    return _hash_documents(tokens.stream, tokens.starts, codes)


def find_copies(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """Two group numbers for each document: among its copies, and among its near-copies.

    Near-copies are found by MinHash (Broder, 1997) over word pairs. All numbers count as one word
    there, since they are what most templates vary.
    """
    codes = np.arange(1, len(tokens.words) + 1, dtype=np.uint32)
    exact = np.unique(_hash_documents(tokens.stream, tokens.starts, codes), return_inverse=True)[1]
    codes[np.fromiter(map(str.isdecimal, tokens.words), bool, len(codes))] = 0

    def signatures_between(span: tuple[int, int]) -> np.ndarray:
        starts = tokens.starts[span[0] : span[1] + 1]
        return _least_hashes(
            _hash_runs(tokens.stream, starts, codes, 2), starts - starts[0], _HASHES
        )

    parts = threaded(signatures_between, spans(tokens.starts, _WORDS_PER_CALL))
    signatures, parents = np.concatenate(list(parts)), np.arange(len(tokens))
    # Documents that agree on two hashes become neighbours in this order, and are then compared.
    for band in signatures.view(np.uint64).T:
        _join_neighbours(np.argsort(band, kind="stable"), signatures, parents)
    while not np.array_equal(roots := parents[parents], parents):
        parents = roots
    return exact, parents


def contained_pairs(tokens: Tokens) -> list[tuple[int, int]]:
    """The pairs `(part, whole)` for which over half of the text `part` stands in `whole` too."""
    from scipy.sparse import csr_matrix

    codes = np.arange(1, len(tokens.words) + 1, dtype=np.uint32)
    hashes = _hash_runs(tokens.stream, tokens.starts, codes, _EXCERPT_RUN)
    # One run in eight is enough, as all texts keep the same ones.
    ends = np.flatnonzero(hashes < 2**32 // 8)
    texts = np.searchsorted(tokens.starts, ends, "right") - 1
    complete = ends - tokens.starts[texts] >= _EXCERPT_RUN - 1
    runs, columns = np.unique(hashes[ends[complete]], return_inverse=True)
    entries = np.ones(len(columns), bool), (texts[complete], columns)
    holds = csr_matrix(entries, shape=(len(tokens), len(runs)))
    sizes, holders = np.diff(holds.indptr), np.bincount(holds.indices, minlength=len(runs))
    holds = holds[:, (holders > 1) & (holders <= _MOST_HOLDERS)].astype(np.int32)
    shared = (holds @ holds.T).tocoo()
    found = (shared.row != shared.col) & (shared.data > np.maximum(sizes[shared.row] / 2, 2))
    return sorted(zip(shared.row[found].tolist(), shared.col[found].tolist(), strict=True))


@compiled
def _hash_documents(stream: np.ndarray, starts: np.ndarray, codes: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(starts) - 1, np.uint64)
    for i in range(len(hashes)):
        key = np.uint64(1)
        for word in stream[starts[i] : starts[i + 1]]:
            key = (key ^ key >> _HALF) * _MIX + np.uint64(codes[word])
        hashes[i] = key
    return hashes


@compiled
def _hash_runs(stream: np.ndarray, starts: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    """For each word from `starts[0]` on, a hash of the run of up to `size` words that it ends."""
    hashes = np.empty(starts[-1] - starts[0], np.uint32)
    for i in range(len(starts) - 1):
        for last in range(starts[i], starts[i + 1]):
            key = np.uint64(0)
            for at in range(max(starts[i], last - size + 1), last + 1):
                key = (key << _HALF | np.uint64(codes[stream[at]])) ^ (key >> _HALF) * _MIX
            key = key * _MIX + _MIX
            hashes[last - starts[0]] = (key ^ key >> _HALF) * _MIX >> _HALF
    return hashes


@compiled
def _least_hashes(runs: np.ndarray, starts: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    """Each document's signature. Two agree in about the share of their runs that they share."""
    signatures = np.full((len(starts) - 1, len(multipliers)), 0xFFFFFFFF, np.uint32)
    for i in range(len(signatures)):
        least = signatures[i]
        for run in runs[starts[i] : starts[i + 1]]:
            for h in range(len(least)):
                least[h] = min(least[h], np.uint32(run * multipliers[h]))
    return signatures


@compiled
def _join_neighbours(order: np.ndarray, signatures: np.ndarray, parents: np.ndarray) -> None:
    """Unite neighbours in `order` that are alike. `parents` is a union-find forest."""
    for at in range(1, len(order)):
        a, b, agreed = order[at - 1], order[at], 0
        for h in range(signatures.shape[1]):
            agreed += signatures[a, h] == signatures[b, h]
        if agreed > _RESEMBLANCE * signatures.shape[1]:
            while parents[a] != a:
                parents[a] = a = parents[parents[a]]
            while parents[b] != b:
                parents[b] = b = parents[parents[b]]
            parents[max(a, b)] = min(a, b)
