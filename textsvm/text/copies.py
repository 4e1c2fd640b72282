"""Finding copies and near-copies among documents."""

import zlib

import numpy as np

from textsvm.numerics.jit import compiled
from textsvm.numerics.rows import spans
from textsvm.runtime.parallel import threaded
from textsvm.text.tokens import Tokens

_MIX = np.uint64(0x9E3779B97F4A7C15)
#: One odd multiplier for each MinHash function.
_HASHES = np.random.default_rng(0).integers(1 << 31, size=32, dtype=np.uint32) * 2 + 1
#: Near-copies share about this much of their word pairs.
_RESEMBLANCE = 0.5


def fingerprints(tokens: Tokens) -> np.ndarray:
    """A number for each document, equal where the words are, in any corpus."""
    codes = np.fromiter(map(zlib.crc32, map(str.encode, tokens.words)), np.uint32)
    return _summaries(tokens, codes)[0]


def find_copies(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """Two group numbers for each document: among its copies, and among its near-copies.

    Numbers count as one word for near-copies, since they are what most templates vary.
    """
    codes = np.arange(1, len(tokens.words) + 1, dtype=np.uint32)
    exact = np.unique(_summaries(tokens, codes, 0)[0], return_inverse=True)[1]
    codes[np.fromiter(map(str.isdecimal, tokens.words), bool, len(codes))] = 0
    signatures = _summaries(tokens, codes, len(_HASHES))[1]
    parents = np.arange(len(tokens))
    # Documents that agree on two hashes become neighbours in this order, and are then compared.
    for band in signatures.view(np.uint64).T:
        _join_neighbours(np.argsort(band, kind="stable"), signatures, parents)
    while not np.array_equal(roots := parents[parents], parents):
        parents = roots
    return exact, parents


def _summaries(tokens: Tokens, codes: np.ndarray, hashes: int = 0) -> tuple[np.ndarray, np.ndarray]:
    whole = np.empty(len(tokens), np.uint64)
    signatures = np.full((len(tokens), hashes), 0xFFFFFFFF, np.uint32)

    def summarize(span: tuple[int, int]) -> None:
        part, starts = slice(*span), tokens.starts[span[0] : span[1] + 1]
        _summarize(tokens.stream, starts, codes, _HASHES, whole[part], signatures[part])

    list(threaded(summarize, spans(tokens.starts, 1 << 19)))
    return whole, signatures


@compiled
def _summarize(
    stream: np.ndarray,
    starts: np.ndarray,
    codes: np.ndarray,
    hashes: np.ndarray,
    whole: np.ndarray,
    signatures: np.ndarray,
) -> None:
    """A hash of each document's words, and the least of each hash over its word pairs."""
    half = np.uint64(32)
    for i in range(len(whole)):
        running, previous, least = np.uint64(1), np.uint64(0), signatures[i]
        for word in stream[starts[i] : starts[i + 1]]:
            code = np.uint64(codes[word])
            running = (running ^ running >> half) * _MIX + code
            mixed = (previous << half | code) * _MIX + _MIX
            pair, previous = np.uint32((mixed ^ mixed >> half) * _MIX >> half), code
            for h in range(len(least)):
                least[h] = min(least[h], np.uint32(pair * hashes[h]))
        whole[i] = running


@compiled
def _join_neighbours(order: np.ndarray, signatures: np.ndarray, parents: np.ndarray) -> None:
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
