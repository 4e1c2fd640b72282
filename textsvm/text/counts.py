"""From tokens to term counts: stop words, stems, and n-grams of words and of characters."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, repeat

import numpy as np

from textsvm.config.text_settings import TextSettings
from textsvm.numerics.rows import Rows, gather, offsets, side_by_side
from textsvm.runtime.parallel import threaded
from textsvm.text.ngrams import UNKNOWN, Tree, Units, grow_tree
from textsvm.text.scanner import number_spelled
from textsvm.text.stop_words import stop_words
from textsvm.text.tokens import Tokens, encode_words


@dataclass(frozen=True)
class WordTerms:
    """Words, or their stems, and runs of them. Runs reach across stop words."""

    stems: list[str]
    stop: frozenset[str]
    language: str
    tree: Tree

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.stems, range(len(self.stems)), strict=True))

    @cached_property
    def _spelling(self) -> bytes:
        return encode_words(self.stems)

    def units(self, tokens: Tokens) -> Units:
        words = tokens.words
        if self.tree.sizes[1] == 1 and self.language == "none":
            kept = np.ones(len(words), bool)  # Stop words are simply unknown.
        else:
            kept, words = stems_of(words, self.stop, self.language)
        return _units(tokens, kept, self._look_up(words))

    def _look_up(self, words: list[str]) -> np.ndarray:
        known = len(self.stems)
        if len(words) < 1000 + known // 4:
            return np.fromiter(
                map(self._numbers.get, words, repeat(UNKNOWN)), np.uint32, len(words)
            )
        # For many words it is quicker to number them after the known ones, in compiled code.
        numbers = number_spelled(self._spelling + encode_words(words))[0][known:]
        return np.where(numbers < known, numbers, UNKNOWN)

    def name(self, node: int) -> str:
        return " ".join(self.stems[unit] for unit in self.tree.path(node))


@dataclass(frozen=True)
class CharacterTerms:
    """Runs of characters, in the words joined by spaces. Stop words stay, and none is stemmed."""

    alphabet: np.ndarray  # Rising code points.
    tree: Tree

    def units(self, tokens: Tokens) -> Units:
        codes = _code_points(tokens.words)
        numbers = np.searchsorted(self.alphabet, codes)
        numbers[self.alphabet.take(numbers, mode="clip") != codes] = UNKNOWN
        return _units(tokens, [len(word) + 1 for word in tokens.words], numbers)

    def name(self, node: int) -> str:
        """Such as `‹ing_›`, where `_` is the space between words."""
        letters = "".join(chr(self.alphabet[unit]) for unit in self.tree.path(node))
        return f"‹{letters.replace(' ', '_')}›"


@dataclass(frozen=True)
class Vocabulary:
    """The columns of a count matrix: those of the word terms, then those of the character terms."""

    parts: Sequence[WordTerms | CharacterTerms]

    def __len__(self) -> int:
        return sum(len(part.tree) for part in self.parts)

    def count(self, tokens: Tokens) -> Rows:
        return self._count([part.units(tokens) for part in self.parts])

    def names(self, columns: Iterable[int] | None = None) -> list[str]:
        return [self._name(int(c)) for c in (range(len(self)) if columns is None else columns)]

    def _name(self, column: int) -> str:
        first, size = self.parts[0], len(self.parts[0].tree)
        return first.name(column) if column < size else self.parts[1].name(column - size)

    def _count(self, documents: Sequence[Units]) -> Rows:
        def count_between(span: tuple[int, int]) -> Rows:
            pairs = zip(self.parts, documents, strict=True)
            return side_by_side([part.tree.count(units.between(*span)) for part, units in pairs])

        spans = documents[-1].spans()
        if len(spans) == 1:
            return count_between(spans[0])
        return gather(threaded(count_between, spans))


def count_terms(tokens: Tokens, settings: TextSettings) -> tuple[Rows, Vocabulary]:
    """Learn the terms of these documents, and count them.

    Terms under `min_df` may still have columns: dropping those is for the weighting to do.
    """
    parts, documents = zip(*_learn_parts(tokens, settings), strict=True)
    vocabulary = Vocabulary(parts)
    return vocabulary._count(documents), vocabulary


def _learn_parts(
    tokens: Tokens, settings: TextSettings
) -> Iterator[tuple[WordTerms | CharacterTerms, Units]]:
    limits = max(int(settings.min_df), 1), settings.max_ngrams
    if settings.ngrams:
        stop = stop_words(settings)
        kept, stems = stems_of(tokens.words, stop, settings.stem)
        numbers = np.arange(len(stems))
        if settings.stem != "none":
            distinct: dict[str, int] = {}
            numbers = np.array([distinct.setdefault(stem, len(distinct)) for stem in stems])
            stems = list(distinct)
        units = _units(tokens, kept, numbers)
        tree = grow_tree(units, len(stems), settings.ngrams, *limits)
        yield WordTerms(stems, stop, settings.stem, tree), units
    if settings.char_ngrams:
        codes = _code_points(tokens.words)
        alphabet = np.flatnonzero(np.bincount(np.append(codes, ord(" ")))).astype(np.uint32)
        units = CharacterTerms(alphabet, Tree(0, (1, 1), codes[:0])).units(tokens)
        tree = grow_tree(units, len(alphabet), settings.char_ngrams, *limits)
        yield CharacterTerms(alphabet, tree), units


def stems_of(words: list[str], stop: frozenset[str], language: str) -> tuple[np.ndarray, list[str]]:
    """Which words are not stop words, and the stems of those."""
    kept = ~np.fromiter(map(stop.__contains__, words), bool, len(words))
    words = list(compress(words, kept.tolist()))
    if language == "none":
        return kept, words
    import Stemmer

    return kept, Stemmer.Stemmer(language, 0).stemWords(words)


def _code_points(words: list[str]) -> np.ndarray:
    return np.frombuffer(" ".join([*words, ""]).encode("utf-32-le"), "<u4")


def _units(tokens: Tokens, lengths: Sequence[int] | np.ndarray, numbers: np.ndarray) -> Units:
    units = np.empty(len(numbers) + 1, np.uint32)  # A word of no units may be read past the end.
    units[:-1] = numbers
    return Units(tokens.stream, tokens.starts, offsets(lengths), units)
