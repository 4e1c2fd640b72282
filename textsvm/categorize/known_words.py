"""The words that a model has met, and how many of a document's words are not among them.

This is apart from the model's terms, which may be stems or runs of characters, and which leave out
stop words: the very words that tell one language from another.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from textsvm.config.text_settings import TextSettings
from textsvm.features.document_set import Documents
from textsvm.numerics.jit import compiled
from textsvm.numerics.rows import checked
from textsvm.text.tokens import Tokens, decode_words, encode_words

#: Past this many, the rarest words are not kept.
_MOST_WORDS = 100_000
#: The kinds of token. Numbers and signs are new in any document, so they are not counted.
_UNCOUNTED, _KNOWN, _UNKNOWN = range(3)


class WordCounts(NamedTuple):
    """For each document, how many words it has, and how many of those are unknown."""

    words: np.ndarray
    unknown: np.ndarray

    @property
    def none_known(self) -> np.ndarray:
        return (self.words > 0) & (self.unknown == self.words)


@dataclass(frozen=True)
class KnownWords:
    text: TextSettings
    #: The words, each followed by a NUL.
    spelling: bytes
    #: A word is known if this many training documents have it.
    min_documents: int

    @classmethod
    def learn(cls, documents: Documents, text: TextSettings) -> Self:
        tokens = documents.tokens(text)
        frequencies = _frequencies(tokens) * _are_words(tokens.words)
        with_at_least = np.bincount(frequencies)[::-1].cumsum()[::-1]
        min_documents = max(1, int(np.count_nonzero(with_at_least > _MOST_WORDS)))
        words = compress(tokens.words, (frequencies >= min_documents).tolist())
        return cls(text, encode_words(words), min_documents)

    def count(self, documents: Documents) -> WordCounts:
        def count() -> WordCounts:
            return _count(documents.tokens(self.text), self._kinds(documents))

        return documents.remember("known words", self._known, count)

    def count_held_out(
        self, documents: Documents, training: np.ndarray, held_out: np.ndarray, sampled: float
    ) -> WordCounts:
        """The counts of the `held_out` documents, had only the `training` ones been met.

        `sampled` is the share of all training documents that `documents` are.
        """
        tokens = documents.tokens(self.text)
        met = _frequencies(tokens, training) >= self.min_documents * sampled
        kinds = np.where(_are_words(tokens.words), np.where(met, _KNOWN, _UNKNOWN), _UNCOUNTED)
        return _count(tokens.take(held_out), kinds.astype(np.uint8))

    def commonest_unknown(self, documents: Documents, most: int) -> dict[str, int]:
        """The unknown words that are in most documents, each with the number of those."""
        tokens = documents.tokens(self.text)
        unknown = np.flatnonzero(self._kinds(documents) == _UNKNOWN)
        frequencies = _frequencies(tokens)[unknown]
        order = np.argsort(-frequencies, kind="stable")[:most]
        pairs = zip(unknown[order].tolist(), frequencies[order].tolist(), strict=True)
        return {tokens.words[word]: frequency for word, frequency in pairs}

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "words": np.frombuffer(self.spelling, np.uint8),
            "min_documents": np.array([self.min_documents], np.int64),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], text: TextSettings) -> Self:
        spelling = checked(arrays["words"], np.uint8, None).tobytes()
        spelling.decode()  # Damage should show now, and not at the first prediction.
        return cls(text, spelling, int(checked(arrays["min_documents"], np.int64, 1)[0]))

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(decode_words(self.spelling))

    def _kinds(self, documents: Documents) -> np.ndarray:
        """The kind of each distinct token of the documents."""

        def look_up() -> np.ndarray:
            words = documents.tokens(self.text).words
            kinds = np.fromiter(map(self._known.__contains__, words), np.uint8, len(words))
            others = np.flatnonzero(kinds != _KNOWN)
            kinds[others] = _UNKNOWN * _are_words([words[i] for i in others.tolist()])
            return kinds

        return documents.remember("kinds of token", self._known, look_up)


def _are_words(tokens: list[str]) -> np.ndarray:
    return np.array([token[:1].isalpha() for token in tokens], bool)


def _count(tokens: Tokens, kinds: np.ndarray) -> WordCounts:
    return WordCounts(*_count_kinds(tokens.stream, tokens.starts, kinds))


def _frequencies(tokens: Tokens, rows: np.ndarray | None = None) -> np.ndarray:
    """For each distinct token, how many of these documents, or of all, have it."""
    rows = np.arange(len(tokens)) if rows is None else rows.astype(np.int64)
    return _count_documents(tokens.stream, tokens.starts, rows, len(tokens.words))


@compiled
def _count_kinds(
    stream: np.ndarray, starts: np.ndarray, kinds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    words, unknown = np.empty(len(starts) - 1, np.int64), np.empty(len(starts) - 1, np.int64)
    for i in range(len(words)):
        counted = new = 0
        for token in stream[starts[i] : starts[i + 1]]:
            counted += kinds[token] != _UNCOUNTED
            new += kinds[token] == _UNKNOWN
        words[i], unknown[i] = counted, new
    return words, unknown


@compiled
def _count_documents(
    stream: np.ndarray, starts: np.ndarray, rows: np.ndarray, distinct: int
) -> np.ndarray:
    frequencies, last_seen_in = np.zeros(distinct, np.int32), np.zeros(distinct, np.int32)
    for i in rows:
        for token in stream[starts[i] : starts[i + 1]]:
            frequencies[token] += last_seen_in[token] != i + 1
            last_seen_in[token] = i + 1
    return frequencies
