"""A labelled corpus as training holds it: tokens and labels, but not the texts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np

from textsvm.categorize.reading import read_documents
from textsvm.config import Settings
from textsvm.config.text_settings import TextSettings
from textsvm.corpus.labels import number_labels
from textsvm.corpus.records import Corpus
from textsvm.errors import DataError
from textsvm.evaluation import folds
from textsvm.numerics.rows import Rows
from textsvm.runtime.progress import stage
from textsvm.text import Tokens, Vocabulary, count_terms
from textsvm.text.copies import find_copies, fingerprints
from textsvm.text.tokens import tokenizer_of

_KEPT_COUNTS = 3


@dataclass(frozen=True)
class Dataset:
    corpus: Corpus
    ids: Sequence[str]
    labels: tuple[str, ...]
    targets: Rows
    multilabel: bool
    #: Each document's number in the corpus.
    positions: np.ndarray
    given_groups: np.ndarray | None
    dates: np.ndarray | None
    notices: list[str]
    #: The documents, if they are numeric data and not text.
    numeric: Rows | None
    _text: TextSettings
    _tokenize: Callable[[TextSettings], Tokens]
    _tokens: dict[object, Tokens] = field(default_factory=dict)
    _counts: dict[TextSettings, tuple[Rows, Vocabulary]] = field(default_factory=dict)

    @classmethod
    def read(
        cls, corpus: Corpus, settings: Settings, known_labels: Sequence[str] = ()
    ) -> "Dataset":
        """Read and tokenize a corpus. `known_labels` keep their numbers, and new ones follow."""
        whole, documents = read_documents(corpus, settings.text)
        labelling = number_labels(whole.labels or [()] * len(whole.ids), known_labels)
        return cls(
            corpus,
            whole.ids,
            labelling.names,
            labelling.targets,
            multilabel=bool((np.diff(labelling.targets.indptr) != 1).any()),
            positions=np.arange(len(whole.ids)),
            given_groups=_numbered(whole.groups) if whole.groups else None,
            dates=np.array(whole.dates) if whole.dates else None,
            notices=[*corpus.notices, *labelling.notices],
            numeric=documents if isinstance(documents, Rows) else None,
            _text=settings.text,
            _tokenize=lambda text: cast(Tokens, read_documents(corpus, text)[1]),
            _tokens={tokenizer_of(settings.text): documents}
            if isinstance(documents, Tokens)
            else {},
        )

    def __len__(self) -> int:
        return len(self.ids)

    def tokens(self, text: TextSettings) -> Tokens:
        if (key := tokenizer_of(text)) not in self._tokens:
            self._tokens[key] = self._tokenize(text)
        return self._tokens[key]

    def counts(self, text: TextSettings) -> tuple[Rows, Vocabulary]:
        """The term counts under these settings. The latest few are kept."""
        found = self._counts.pop(text, None)
        if len(self._counts) == _KEPT_COUNTS:
            del self._counts[next(iter(self._counts))]
        if found is None:
            tokens = self.tokens(text)
            with stage("Counting terms"):
                found = count_terms(tokens, text)
        self._counts[text] = found
        return found

    def take(self, documents: np.ndarray) -> "Dataset":
        """The documents with these numbers. No trace of the others reaches a model."""
        return replace(
            self,
            ids=[self.ids[i] for i in documents.tolist()],
            targets=self.targets.take(documents),
            positions=self.positions[documents],
            given_groups=None if self.given_groups is None else self.given_groups[documents],
            dates=None if self.dates is None else self.dates[documents],
            numeric=self.numeric and self.numeric.take(documents),
            _tokenize=lambda text: self.tokens(text).take(documents).compact(),
            _tokens={},
            _counts={},
        )

    def held_out(self, share: float, seed: int) -> np.ndarray:
        """Whether each document is held out: the newest if there are dates, else a seeded part."""
        if self.dates is None:
            return folds.hold_out(self.targets, share, seed, self.groups)
        # A group is as old as its first document.
        began = np.full(self.groups.max() + 1, np.inf)
        np.minimum.at(began, self.groups, self.dates)
        dates = began[self.groups]
        cut = np.quantile(dates, 1 - share, method="lower")
        return dates > cut if cut < dates.max() else dates >= cut

    def split(self, share: float, seed: int) -> tuple["Dataset", "Dataset"]:
        """A part to train on, and about `share` of the documents to measure on."""
        held = self.held_out(share, seed)
        if held.all() or not held.any():
            raise DataError(
                f"{self.corpus.name}: no part can be held out, as the documents are all copies, of "
                "one group or of one date. Add documents, or give data.test."
            )
        return self.take(np.flatnonzero(~held)), self.take(np.flatnonzero(held))

    @cached_property
    def fingerprints(self) -> np.ndarray:
        if self.numeric is None:
            return fingerprints(self.tokens(self._text))
        entries = self.numeric.indices.astype(np.uint64) << 32 | self.numeric.data.view(np.uint32)
        mixed = (entries ^ entries >> 29) * np.uint64(0x9E3779B97F4A7C15)
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed ^ mixed >> 32)])
        return np.diff(sums[self.numeric.indptr])

    @cached_property
    def groups(self) -> np.ndarray:
        """Documents with one number here stay on one side of every split."""
        if self.numeric is None:
            exact, near = find_copies(self.tokens(self._text))
            found = np.where(self._defines_a_label(near)[near], exact + len(self), near)
        else:
            found = np.unique(self.fingerprints, return_inverse=True)[1]
        return found if self.given_groups is None else folds.united(found, self.given_groups)

    def _defines_a_label(self, families: np.ndarray) -> np.ndarray:
        """Which families of near-copies hold most of a sizeable label.

        Such a family is simply what the label looks like: held out whole, it would measure nothing.
        """
        width, labels = self.targets.width, self.targets.indices
        owners = np.repeat(families, np.diff(self.targets.indptr))
        pairs, counts = np.unique(owners * width + labels, return_counts=True)
        most = (counts >= 5) & (2 * counts > np.bincount(labels, minlength=width)[pairs % width])
        return np.isin(np.arange(len(self)), pairs[most] // width)


def _numbered(groups: Sequence[str]) -> np.ndarray:
    """A document with no group is a group by itself."""
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(name or i, len(numbers)) for i, name in enumerate(groups)])
