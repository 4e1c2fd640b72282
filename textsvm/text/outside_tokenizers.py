"""Tokenizers other than the built-in one: NLTK's, and any callable."""

import re
from collections.abc import Callable, Iterable
from functools import cache

from textsvm.config.text_settings import TextSettings
from textsvm.errors import ConfigError, suggest
from textsvm.text.characters import APOSTROPHES

#: Only these need no data and start no program, so a model file can safely name one.
_SAFE = [
    "NLTKWordTokenizer",
    "ToktokTokenizer",
    "TreebankWordTokenizer",
    "TweetTokenizer",
    "WhitespaceTokenizer",
    "WordPunctTokenizer",
]
#: `wo n't` or `won ' t`, in words that are each followed by a NUL.
_SPLIT_NEGATION = re.compile(f"\0?n\0?([{APOSTROPHES}])\0?t(?=\0)")
#: Meets most rules of those tokenizers. Saved models hold its tokens, so it must never change.
_SAMPLE = (
    "\"Dr. O'Neil can't, won't & cannot\" say: 'tis gonna cost $3,200.50 (12%) -- e.g. in the "
    "U.S.; they'd've gimme 1/2... or 10:30?! She’s «naïve» “so” ‘so’ „so“ — a–b well-known_name "
    "[a] {b} <c> *d* `e` ''f'' 'em dogs' I'm a+b=c|d €5 £6 ½ … "
    "¿qué? 北京。\n\t@ann_lee #tag2 :-) ;D <3 -->"
    " ann@example.org https://example.org/a?b=1&amp;c example.com +1 (555) 123-4567 sooooo!!!! "
    "😀 👍🏽 👩‍💻 🇳🇱 a\u00a0b 2024-01-02 x,y 1.5e-3 'quoted' end."
)


def split_outside(text: str, settings: TextSettings) -> list[str]:
    """The words of a text in lower case, by the tokenizer that the settings name."""
    tokenizer = settings.tokenizer
    split = _from_nltk(tokenizer.removeprefix("nltk:")) if isinstance(tokenizer, str) else tokenizer
    words = [str(word).replace("\0", "").lower() for word in split(text)]
    if settings.joins_negations:
        return _SPLIT_NEGATION.sub(r"n\1t", "\0".join([*words, ""])).split("\0")[:-1]
    return words


def sample_tokens(settings: TextSettings) -> list[str]:
    """How the installed NLTK splits a fixed text. Empty unless the settings name an NLTK class."""
    return split_outside(_SAMPLE, settings) if uses_nltk(settings) else []


def uses_nltk(settings: TextSettings) -> bool:
    return isinstance(settings.tokenizer, str) and settings.tokenizer.startswith("nltk:")


@cache
def _from_nltk(name: str) -> Callable[[str], Iterable[str]]:
    from nltk import tokenize

    if name not in _SAFE:
        raise ConfigError(f"text.tokenizer: cannot use NLTK's '{name}'. {suggest(name, _SAFE)}")
    return getattr(tokenize, name)().tokenize
