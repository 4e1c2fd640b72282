"""Describing one marked word by its neighbours, to tell its senses apart."""

import re

from textsvm.errors import DataError

_MARKED = re.compile(r"\[\[([^\[\]]+)\]\]")
#: Up to this many words on each side also count by their position.
_NEAR = 3


def split_at_mark(text: str) -> list[str]:
    """The text before the word marked `[[so]]`, that word, and the text after it."""
    parts = _MARKED.split(text)
    if len(parts) != 3:
        raise DataError(
            f"text.context needs exactly one word marked [[like this]] in each text, and "
            f"{text[:60]!r} has {len(parts) // 2}."
        )
    return parts


def context_terms(before: list[str], marked: list[str], after: list[str], window: int) -> list[str]:
    """Words by position (`-1:the`), pairs by position (`-1+1:the_rate`), and the window's words.

    `^` and `$` stand for positions before the text's start and after its end.
    """
    padded = [
        *(["^"] * _NEAR + before)[-_NEAR:],
        "_".join(marked),
        *(after + ["$"] * _NEAR)[:_NEAR],
    ]
    word_at = dict(enumerate(padded, -_NEAR))
    singles = [f"{place:+}:{word}" for place, word in word_at.items() if abs(place) <= window]
    places = [(-1, 1), (-2, -1), (1, 2)] if window > 1 else [(-1, 1)]
    pairs = [f"{a:+}{b:+}:{word_at[a]}_{word_at[b]}" for a, b in places]
    return singles + pairs + before[-window:] + after[:window]
