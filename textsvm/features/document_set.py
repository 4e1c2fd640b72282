"""Documents as blocks of features read them: texts, tokens, ready vectors and other columns."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np

from textsvm.config.text_settings import TextSettings
from textsvm.corpus import Batch
from textsvm.errors import DataError
from textsvm.numerics.rows import Rows
from textsvm.text.tokens import Tokens, tokenize, tokenizer_of

Kept = TypeVar("Kept")
#: How many results of one kind are remembered. A search goes back to its last few at most.
_REMEMBERED = 3
#: A sample of more documents than this is tokenized by itself, and not cut from all their tokens.
_LARGE = 120_000


@dataclass(frozen=True)
class Documents:
    """The texts of a corpus stay in its files, and are read again by whoever needs them."""

    #: What messages call them.
    name: str
    count: int
    #: Gives the texts with these numbers, which must rise.
    read_texts: Callable[[np.ndarray], Iterator[str]]
    read_tokens: Callable[[TextSettings], Tokens]
    #: Set if the documents are ready vectors, as in a LIBSVM file, and have no text.
    vectors: Rows | None = None
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: Sentence vectors that the user gave beside the texts.
    embeddings: np.ndarray | None = None
    #: Whether they are likely to be met again, as labelled ones are, and so are worth caching.
    recurring: bool = False
    _memo: dict[str, dict[Hashable, Any]] = field(default_factory=lambda: defaultdict(dict))

    @classmethod
    def of(cls, source: "AnyDocuments") -> "Documents":
        """Documents that are already in memory."""
        if isinstance(source, Documents):
            return source
        content = source.documents if isinstance(source, Batch) else source
        texts = () if isinstance(content, Rows) else content
        return cls(
            name="the documents",
            count=content.height if isinstance(content, Rows) else len(texts),
            read_texts=lambda rows: map(texts.__getitem__, rows.tolist()),
            read_tokens=lambda settings: tokenize(texts, settings),
            vectors=content if isinstance(content, Rows) else None,
            columns=source.columns if isinstance(source, Batch) else {},
            embeddings=source.embeddings if isinstance(source, Batch) else None,
        )

    def __len__(self) -> int:
        return self.count

    def texts(self) -> Iterator[str]:
        self._require_text()
        return self.read_texts(np.arange(self.count))

    def tokens(self, settings: TextSettings) -> Tokens:
        self._require_text()
        return self.remember("tokens", tokenizer_of(settings), lambda: self.read_tokens(settings))

    def remember(self, kind: str, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """What `make` gives, worked out once for all the candidates and variants that ask."""
        kept = self._memo[kind]
        if key in kept:
            kept[key] = kept.pop(key)
        else:
            if len(kept) == _REMEMBERED:
                del kept[next(iter(kept))]
            kept[key] = make()
        return kept[key]

    def forget(self) -> None:
        """Free all that was remembered. Whoever asks for it later has the texts read again."""
        self._memo.clear()

    def take(self, rows: np.ndarray) -> "Documents":
        """The documents with these numbers, which must rise. They keep no trace of the others."""
        numbers = rows.tolist()
        return Documents(
            name=self.name,
            count=len(rows),
            read_texts=lambda chosen: self.read_texts(rows[chosen]),
            read_tokens=partial(self._tokens_at, rows),
            vectors=self.vectors and self.vectors.take(rows),
            columns={name: [cells[i] for i in numbers] for name, cells in self.columns.items()},
            embeddings=None if self.embeddings is None else self.embeddings[rows],
            recurring=self.recurring,
        )

    def _tokens_at(self, rows: np.ndarray, settings: TextSettings) -> Tokens:
        is_sample = self.count > _LARGE and 4 * len(rows) < self.count
        if is_sample and tokenizer_of(settings) not in self._memo["tokens"]:
            return tokenize(list(self.read_texts(rows)), settings)
        return self.tokens(settings).take(rows).compact()

    def _require_text(self) -> None:
        if self.vectors is not None:
            raise DataError(
                f"{self.name}: the model reads text, not LIBSVM vectors. Give it texts."
            )


#: Plain texts or vectors do for a model that takes no other columns.
AnyDocuments = Documents | Batch | Sequence[str] | Rows
