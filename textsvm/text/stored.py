"""A vocabulary as named arrays, for a model file."""

from collections.abc import Iterable, Mapping

import numpy as np

from textsvm.config.text_settings import TextSettings
from textsvm.numerics.rows import checked
from textsvm.text.counts import CharacterTerms, Vocabulary, WordTerms
from textsvm.text.ngrams import Tree
from textsvm.text.tokens import decode_words, encode_words


def vocabulary_arrays(vocabulary: Vocabulary) -> dict[str, np.ndarray]:
    arrays = {}
    for part in vocabulary.parts:
        if isinstance(part, WordTerms):
            arrays["words"], arrays["stop_words"] = _array(part.stems), _array(sorted(part.stop))
            arrays["word_ngrams"] = part.tree.pairs
        else:
            arrays["alphabet"], arrays["character_ngrams"] = part.alphabet, part.tree.pairs
    return arrays


def vocabulary_from_arrays(arrays: Mapping[str, np.ndarray], settings: TextSettings) -> Vocabulary:
    """Raises ValueError or KeyError unless the arrays are sound."""
    parts: list[WordTerms | CharacterTerms] = []
    if settings.ngrams:
        stems, stop = (decode_words(arrays[name].tobytes()) for name in ("words", "stop_words"))
        tree = _tree(len(stems), settings.ngrams, arrays["word_ngrams"])
        parts.append(WordTerms(stems, frozenset(stop), settings.stem, tree))
    if settings.char_ngrams:
        alphabet = checked(arrays["alphabet"], np.uint32, None)
        tree = _tree(len(alphabet), settings.char_ngrams, arrays["character_ngrams"])
        parts.append(CharacterTerms(alphabet, tree))
    return Vocabulary(parts)


def _array(words: Iterable[str]) -> np.ndarray:
    return np.frombuffer(encode_words(words), np.uint8)


def _tree(units: int, sizes: tuple[int, int], pairs: np.ndarray) -> Tree:
    pairs = checked(pairs, np.uint64, None)
    if (pairs >> 32 >= units + np.arange(len(pairs))).any() or (pairs & 0xFFFFFFFF >= units).any():
        raise ValueError("an n-gram points outside the vocabulary")
    return Tree(units, sizes, pairs)
