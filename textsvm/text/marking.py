"""Finding terms again in the text that they came from."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from textsvm.config.text import TextSettings
from textsvm.rows import offsets
from textsvm.text.characters import fold
from textsvm.text.counts import Vocabulary, WordTerms, stems_of
from textsvm.text.scanner import find_words

Span = tuple[int, int]


def locate(
    text: str, terms: Sequence[str], vocabulary: Vocabulary, settings: TextSettings
) -> list[tuple[int, int, str]]:
    """`(start, end, term)` in order. Where terms overlap, the earlier in `terms` is kept.

    A run of characters is given as the words that it touches.
    """
    found = find_words([text], settings.symbols)
    character_at = offsets(found.buffer & 0xC0 != 0x80)
    places = [(start, end) for start, end in character_at[found.edges].reshape(-1, 2).tolist()]
    words = [fold(text[start:end]) for start, end in places]
    stems, stem_places = words, places
    if isinstance(part := vocabulary.parts[0], WordTerms):
        kept, stems = stems_of(words, part.stop, part.language)
        stem_places = list(compress(places, kept))
    taken, marks = np.zeros(len(text), bool), []
    for term in terms:
        if term.startswith("‹") and len(term) > 2:
            spans = _find(term[1:-1].replace("_", " "), words, places)
        else:
            spans = _find(f" {term} ", stems, stem_places)
        for start, end in spans:
            if not taken[start:end].any():
                taken[start:end] = True
                marks.append((start, end, term))
    return sorted(marks)


def _find(needle: str, words: list[str], places: list[Span]) -> Iterator[Span]:
    line, starts = f" {' '.join(words)} ", offsets([len(word) + 1 for word in words])
    at = line.find(needle) if needle.strip() else -1
    while at >= 0:
        first, last = at + needle.startswith(" "), at + len(needle.rstrip()) - 1
        i, j = np.searchsorted(starts, [first, last], "right") - 1
        yield places[i][0], places[j][1]
        at = line.find(needle, at + 1)
