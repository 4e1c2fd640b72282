"""Texts as streams of numbered words. Every kind of term is counted from these."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from textsvm.config.text_settings import TextSettings
from textsvm.errors import ConfigError, DataError, suggest
from textsvm.numerics.rows import offsets, spans, take_pieces
from textsvm.runtime.parallel import threaded
from textsvm.text.characters import fold
from textsvm.text.posts import strip_post
from textsvm.text.scanner import find_words, number_spelled, number_words

_PIECE_SIZE = 1 << 20  # characters
_TARGET = re.compile(r"\[\[([^\[\]]+)\]\]")


@dataclass(frozen=True)
class Tokens:
    """Document `i` is the words numbered `stream[starts[i]:starts[i + 1]]`."""

    words: list[str]
    stream: np.ndarray  # uint32
    starts: np.ndarray  # int64

    def __len__(self) -> int:
        return len(self.starts) - 1

    def words_of(self, document: int) -> list[str]:
        numbers = self.stream[self.starts[document] : self.starts[document + 1]]
        return [self.words[number] for number in numbers.tolist()]

    def take(self, documents: np.ndarray) -> "Tokens":
        """A copy of the documents with these numbers."""
        starts, (stream,) = take_pieces(self.starts, documents, self.stream)
        return Tokens(self.words, stream, starts)

    def compact(self) -> "Tokens":
        """The same documents, without the words that none of them uses."""
        used = np.zeros(len(self.words), bool)
        used[self.stream] = True
        numbers = (np.cumsum(used) - 1).astype(np.uint32)
        return Tokens(list(compress(self.words, used.tolist())), numbers[self.stream], self.starts)


class Piece(NamedTuple):
    """Some documents, tokenized by themselves. Pieces from anywhere merge into `Tokens`."""

    spelling: bytes  # The distinct words, each followed by a NUL.
    stream: np.ndarray
    starts: np.ndarray


def tokenize(texts: Sequence[str], settings: TextSettings) -> Tokens:
    """Split texts into case-folded words, on all threads."""
    return merge(list(threaded(partial(scan, settings), pieces_of(texts))))


def tokenizer_of(settings: TextSettings) -> tuple[object, ...]:
    """The settings on which tokens depend. The others only change how they are counted."""
    s = settings
    return s.tokenizer, s.symbols, s.strip, s.keep_label_headers, s.context


def pieces_of(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Runs of texts that are worth a thread's while and fit its cache."""
    if len(texts) < 2:
        return iter([texts])
    return (texts[a:b] for a, b in spans(offsets([len(t) + 1 for t in texts]), _PIECE_SIZE))


def scan(settings: TextSettings, texts: Sequence[str]) -> Piece:
    """Tokenize one piece on this thread."""
    parts, keep = settings.strip, settings.keep_label_headers
    texts = [strip_post(text, parts, keep) for text in texts]
    if settings.context:
        return _ready(_contexts(texts, settings, settings.context))
    if settings.tokenizer != "builtin":
        return _ready(list(map(_outside_tokenizer(settings.tokenizer), texts)))
    found = find_words(texts, settings.symbols)
    stream, spelling = number_words(found)
    return Piece(spelling, stream, found.starts)


def merge(pieces: list[Piece]) -> Tokens:
    """Give the pieces' words one numbering. Empties the list, to free each piece in turn."""
    if len(pieces) == 1 and pieces[0].spelling.isascii():
        spelling, stream, starts = pieces.pop()
        return Tokens(decode_words(spelling), stream, starts)
    numbers, spelling = number_spelled(b"".join(piece.spelling for piece in pieces))
    words = decode_words(spelling)
    if not spelling.isascii():
        words, renumbered = _folded(words, spelling)
        numbers = renumbered[numbers]
    starts = offsets(np.concatenate([np.diff(piece.starts) for piece in pieces]))
    stream, at = np.empty(starts[-1], np.uint32), 0
    while pieces:
        piece = pieces.pop(0)
        numbers.take(piece.stream, out=stream[at : at + len(piece.stream)], mode="wrap")
        numbers, at = numbers[piece.spelling.count(0) :], at + len(piece.stream)
    return Tokens(words, stream, starts)


def _folded(words: list[str], spelling: bytes) -> tuple[list[str], np.ndarray]:
    """The distinct words once all are folded, and each old word's number among them."""
    content = np.frombuffer(spelling, np.uint8)
    not_ascii = np.searchsorted(np.flatnonzero(content == 0), np.flatnonzero(content > 127))
    for number in set(not_ascii.tolist()):
        words[number] = fold(words[number])
    numbers, _ = number_spelled(encode_words(words))
    # Words are numbered as they first appear, so a number that does not rise is a repeat.
    is_first = np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0
    return list(compress(words, is_first.tolist())), numbers


def decode_words(spelling: bytes) -> list[str]:
    return spelling.decode().split("\0")[:-1]


def encode_words(words: Iterable[str]) -> bytes:
    return "\0".join([*words, ""]).encode("utf-8", "replace")


def _ready(documents: Sequence[Iterable[str]]) -> Piece:
    """A piece from words that were split elsewhere."""
    lists = [[word.replace("\0", "").lower() for word in words] for words in documents]
    stream, spelling = number_spelled(encode_words(w for words in lists for w in words))
    return Piece(spelling, stream, offsets(list(map(len, lists))))


def _outside_tokenizer(name: str | Callable[[str], Iterable[str]]) -> Callable[[str], list[str]]:
    split = _nltk_tokenizer(name.removeprefix("nltk:")) if isinstance(name, str) else name
    return lambda text: list(map(str, split(text)))


@cache
def _nltk_tokenizer(name: str) -> Callable[[str], Iterable[str]]:
    from nltk import tokenize as nltk

    # Only these need no data and start no program, so a model file can safely name one.
    safe = ["NLTKWordTokenizer", "ToktokTokenizer", "TreebankWordTokenizer", "TweetTokenizer"]
    safe += ["WhitespaceTokenizer", "WordPunctTokenizer"]
    if name not in safe:
        raise ConfigError(f"text.tokenizer: cannot use NLTK's '{name}'. {suggest(name, safe)}")
    return getattr(nltk, name)().tokenize


def _contexts(texts: Sequence[str], settings: TextSettings, window: int) -> list[list[str]]:
    """For each text: its marked word, the neighbours by position, and the words of the window."""
    parts = []
    for text in texts:
        if len(thirds := _TARGET.split(text)) != 3:
            raise DataError(
                f"text.context needs exactly one word marked [[like this]] in each text, and "
                f"{text[:60]!r} has {len(thirds) // 2}."
            )
        parts += thirds
    tokens = merge([scan(settings.model_copy(update={"context": None}), parts)])
    contexts = []
    for i in range(0, len(parts), 3):
        before, target, after = (tokens.words_of(i + j) for j in range(3))
        near = dict(enumerate(["^", "^", "^", *before][-3:], -3))
        near |= {0: "_".join(target)} | dict(enumerate([*after, "$", "$", "$"][:3], 1))
        terms = [f"{place:+}:{word}" for place, word in near.items() if abs(place) <= window]
        pairs = [(-1, 1), (-2, -1), (1, 2)] if window > 1 else [(-1, 1)]
        terms += [f"{a:+}{b:+}:{near[a]}_{near[b]}" for a, b in pairs]
        contexts.append(terms + before[-window:] + after[:window])
    return contexts
