"""A trained model: a plain object that turns documents into scores, labels and explanations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from textsvm.categorize.calibration import Calibration
from textsvm.categorize.dataset import Dataset
from textsvm.categorize.decisions import Rule
from textsvm.categorize.scorer import Scorer
from textsvm.config import Settings
from textsvm.corpus import Expected, Layout
from textsvm.errors import DataError, TextSVMError
from textsvm.features.encoder import Encoder
from textsvm.numerics.rows import Rows
from textsvm.text import Tokens, tokenize
from textsvm.text.marking import by_word, locate

Documents = Sequence[str] | Rows | Dataset


@dataclass(frozen=True)
class Explanation:
    """The contributions of `terms`, the `rest` and the `bias` add up to the `score`."""

    label: str
    score: float
    bias: float
    terms: list[tuple[str, float]]
    rest: float


@dataclass(frozen=True)
class Model:
    settings: Settings
    labels: tuple[str, ...]
    #: None for a model of numeric data.
    encoder: Encoder | None
    width: int
    scorer: Scorer
    rule: Rule
    calibration: Calibration | None
    #: The confidence under which an answer needs review.
    cutoff: float
    #: How it was trained and what to expect of it, as JSON values.
    summary: dict[str, Any]

    @property
    def multilabel(self) -> bool:
        return self.rule.multilabel

    @property
    def expected(self) -> Expected:
        """How to read the documents that this model is applied to."""
        return Expected(Layout(text_columns=tuple(self.summary["text_columns"] or ())), self.labels)

    @property
    def thresholds(self) -> np.ndarray:
        return self.rule.thresholds

    @property
    def calibrated(self) -> bool:
        return self.calibration is not None

    @property
    def abstains(self) -> bool:
        return self.settings.precision is not None

    def vectors(self, documents: Documents) -> Rows:
        """An empty row is a document with no known word."""
        where = f"{documents.corpus.name}: " if isinstance(documents, Dataset) else ""
        if isinstance(documents, Dataset) and documents.numeric:
            documents = documents.numeric
        if isinstance(documents, Rows):
            if self.encoder:
                raise DataError(f"{where}the model reads text, not LIBSVM vectors. Give it texts.")
            return documents.with_width(self.width)
        if not self.encoder:
            raise DataError(f"{where}the model reads vectors, not text. Give it a LIBSVM file.")
        return self.encoder.encode(self._tokens(documents))

    def _tokens(self, documents: Documents) -> Tokens:
        if isinstance(documents, Dataset):
            return documents.tokens(self.settings.text)
        return tokenize(cast(Sequence[str], documents), self.settings.text)

    def scores(self, documents: Documents) -> np.ndarray:
        """Float32, shape (documents, labels)."""
        return self.scorer.scores(self.vectors(documents))

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Which labels each document gets. Where the model abstains, it gets none."""
        chosen = self.rule.decide(scores)
        if self.abstains:
            chosen[self.needs_review(scores)] = False
        return chosen

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self.calibration is None:
            raise TextSVMError(
                "This model has no probabilities, as no documents were held out to learn them. "
                "Train it with validation.folds: auto, on several distinct documents a label."
            )
        return self.calibration.probabilities(self.rule.margins(scores))

    def needs_review(self, scores: np.ndarray) -> np.ndarray:
        """Whether each answer is unsure. Without probabilities, none can be called sure."""
        if self.calibration is None:
            return np.ones(len(scores), bool)
        margins, chosen = self.rule.margins(scores), self.rule.decide(scores)
        return self.calibration.confidence(margins, chosen) < self.cutoff

    def explain(
        self, documents: Documents, labels: Sequence[int], top: int | None = 10
    ) -> list[Explanation]:
        """For each document, the `top` words that move its score for one label the most."""
        rows, text = self.vectors(documents), self.settings.text
        scores, explanations, names = self.scorer.scores(rows), [], _Names(self)
        # Stems and runs of characters mean little to a reader, so words are credited instead.
        cryptic = self.encoder and (text.char_ngrams or text.stem != "none")
        tokens = self._tokens(documents) if cryptic else None
        for i, label in enumerate(labels):
            row = rows.between(i, i + 1)
            shares = self.scorer.contributions(row, label).astype(np.float64)
            order = np.argsort(-np.abs(shares), kind="stable")[: np.count_nonzero(shares)]
            order = order if cryptic else order[:top]
            columns, values = row.indices[order].tolist(), shares[order].tolist()
            named = [(c, names[c], value) for c, value in zip(columns, values, strict=True)]
            terms = [(name, value) for _, name, value in named]
            if self.encoder and tokens:
                totals = by_word(named, tokens.words_of(i), self.encoder.vocabulary)
                terms = sorted(totals.items(), key=lambda term: -abs(term[1]))[:top]
            score, total = float(scores[i, label]), float(shares.sum())
            rest = total - sum(value for _, value in terms)
            explanations.append(Explanation(self.labels[label], score, score - total, terms, rest))
        return explanations

    def strongest(self, label: int, top: int = 10) -> list[tuple[str, float]]:
        """The terms that speak most for a label: words, if the model has any."""
        columns, weights = self.scorer.weights_of(label)
        first_part = len(self.encoder.vocabulary.parts[0].tree) if self.encoder else self.width
        shown = (weights > 0) & (columns < first_part)
        columns, weights = columns[shown], weights[shown]
        order, names = np.argsort(-weights)[:top], _Names(self)
        return [(names[int(columns[i])], float(weights[i])) for i in order]

    def locate(self, text: str, terms: Sequence[str]) -> list[tuple[int, int, str]]:
        """Where terms stand in a text, as `(start, end, term)`, in order and without overlaps."""
        if self.encoder is None:
            return []
        return locate(text, terms, self.encoder.vocabulary, self.settings.text)


class _Names(dict[int, str]):
    """Column names, each spelled out once."""

    def __init__(self, model: Model) -> None:
        self.encoder = model.encoder

    def __missing__(self, column: int) -> str:
        name = self.encoder.vocabulary.names([column])[0] if self.encoder else f"#{column}"
        return self.setdefault(column, name)
