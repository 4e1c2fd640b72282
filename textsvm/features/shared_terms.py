"""One vocabulary for shards that are never in one place. Only words and n-grams travel.

First the shards' words are pooled and numbered. Then each shard lists its n-grams of those numbers
with their document frequencies, and the lists are merged.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from textsvm.config.text_settings import TextSettings
from textsvm.features.weighting import document_frequencies
from textsvm.text import Vocabulary, count_terms
from textsvm.text.ngrams import Tree, grow_tree
from textsvm.text.tokens import Tokens

#: An n-gram is known by a hash of 64 bits, and spelled as its beginning and its last unit. The key
#: of a single unit is its number.
_NGRAM = np.dtype(
    [("key", "u8"), ("beginning", "u8"), ("unit", "u4"), ("df", "u4"), ("length", "u1")]
)
#: For each part of a vocabulary, an array of `_NGRAM`.
NgramLists = Sequence[np.ndarray]


def vocabulary_of_words(words: Iterable[str], text: TextSettings) -> Vocabulary:
    """Single words, or their stems, and single characters, but no runs of them yet."""
    # The order must not depend on which worker answered first.
    nothing = Tokens(sorted(words), np.zeros(0, np.uint32), np.zeros(2, np.int64))
    return count_terms(nothing, text)[1]


def list_ngrams(tokens: Tokens, vocabulary: Vocabulary, text: TextSettings) -> NgramLists:
    """A shard's runs of two units or more. One that is rare here may be common in all shards."""
    lists = []
    for part in vocabulary.parts:
        units, longest = part.units(tokens), part.tree.sizes[1]
        if longest == 1:
            lists.append(np.zeros(0, _NGRAM))
            continue
        tree = grow_tree(units, part.tree.units, (1, longest), 1, text.max_ngrams)
        df = np.zeros(len(tree), np.int64)
        for span in units.spans():
            counts = tree.count(units.between(*span))
            df += document_frequencies(counts, np.arange(counts.height))
        lists.append(_described(tree, df[tree.units :]))
    return lists


def merge_ngrams(shards: Iterable[NgramLists], text: TextSettings) -> NgramLists:
    """Past twice `text.max_ngrams`, the rarest are dropped on the way, to bound the memory."""
    merged: NgramLists = []
    for lists in shards:
        pairs = zip(merged or [each[:0] for each in lists], lists, strict=True)
        merged = [_frequent(_united(*pair), 1, 2 * text.max_ngrams) for pair in pairs]
    return merged


def with_ngrams(vocabulary: Vocabulary, lists: NgramLists, text: TextSettings) -> Vocabulary:
    parts = []
    for part, listed in zip(vocabulary.parts, lists, strict=True):
        ngrams = _frequent(listed, int(text.min_df), text.max_ngrams)
        # A tree lists each n-gram after its beginning.
        ngrams = ngrams[np.argsort(ngrams["length"], kind="stable")]
        order, beginnings = np.argsort(ngrams["key"]), ngrams["beginning"].copy()
        longer = ngrams["length"] > 2
        places = np.searchsorted(ngrams["key"], beginnings[longer], sorter=order)
        beginnings[longer] = part.tree.units + order[places]
        tree = replace(part.tree, pairs=beginnings << np.uint64(32) | ngrams["unit"])
        parts.append(replace(part, tree=tree))
    return replace(vocabulary, parts=parts)


def _described(tree: Tree, df: np.ndarray) -> np.ndarray:
    beginnings, units = np.divmod(tree.pairs, np.uint64(1 << 32))
    keys, lengths = np.arange(len(tree), dtype=np.uint64), np.ones(len(tree), np.uint8)
    # Each pass gets the n-grams of one more length right.
    for _ in range(tree.sizes[1] - 1):
        keys[tree.units :] = _scrambled(_scrambled(keys[beginnings] + np.uint64(1)) + units)
        lengths[tree.units :] = lengths[beginnings] + 1
    ngrams = np.empty(len(df), _NGRAM)
    ngrams["key"], ngrams["length"] = keys[tree.units :], lengths[tree.units :]
    ngrams["beginning"], ngrams["unit"], ngrams["df"] = keys[beginnings], units, df
    return ngrams


def _scrambled(numbers: np.ndarray) -> np.ndarray:
    """The last step of SplitMix64, which gives different numbers different results."""
    numbers = (numbers ^ numbers >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ numbers >> 27) * np.uint64(0x94D049BB133111EB)
    return numbers ^ numbers >> 31


def _united(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    both = np.concatenate([first, second])
    _, places, numbers = np.unique(both["key"], return_index=True, return_inverse=True)
    united = both[places]
    united["df"] = np.bincount(numbers, both["df"])
    return united


def _frequent(ngrams: np.ndarray, least: int, most: int) -> np.ndarray:
    """No n-gram is more frequent than its beginning, so a cut by frequency keeps trees whole."""
    if len(ngrams) > most:
        least = max(least, int(np.partition(ngrams["df"], -most - 1)[-most - 1]) + 1)
    return ngrams[ngrams["df"] >= least] if least > 1 else ngrams
