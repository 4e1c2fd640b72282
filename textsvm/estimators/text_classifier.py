"""The whole pipeline as a scikit-learn estimator of texts."""

import logging
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from textsvm.categorize.dataset import Dataset
from textsvm.categorize.explanations import Explanation
from textsvm.categorize.model import Model
from textsvm.categorize.model_file import load_model, save_model
from textsvm.categorize.training import train
from textsvm.config import ConfigSource, load_config
from textsvm.corpus.in_memory import checked_texts, memory_corpus
from textsvm.corpus.labels import number_labels
from textsvm.errors import DataError, suggest
from textsvm.estimators.label_forms import Form, read_labels


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Raw texts in, labels out.

    Parameters
    ----------
    config : the name of a built-in config, a path or a dict. `{}` is the classic pipeline.
    precision : abstain where unsure, so that this share of the other answers is right.

    Attributes
    ----------
    classes_ : the labels, in the order of the columns of scores and probabilities.
    summary_ : which pipeline ran, what it chose, and the quality to expect.
    model_ : the trained model, which needs no scikit-learn.
    """

    def __init__(self, config: ConfigSource = "auto", *, precision: float | None = None) -> None:
        self.config = config
        self.precision = precision

    def fit(
        self, texts: Iterable[str], labels: Any, *, groups: Any = None, dates: Any = None
    ) -> Self:
        """Learn from a class or a list of labels for each text, or from a 0/1 matrix.

        Validation keeps `groups` together and, given `dates`, holds out the newest texts.
        """
        settings = load_config(self.config, {"precision": self.precision} if self.precision else {})
        labels, form = read_labels(labels)
        corpus = memory_corpus(texts, labels, groups=groups, dates=dates)
        dataset = Dataset.read(corpus, settings, form.names)
        training = train(dataset, settings)
        for notice in (*dataset.notices, *training.notices):
            warnings.warn(notice, stacklevel=2)
        summary = replace(training.model.summary, python_labels=form._asdict())
        logging.getLogger("textsvm").info("Ran %s and chose %s", settings.name, summary.chosen)
        return self._adopt(replace(training.model, summary=summary))

    def predict(self, texts: Iterable[str]) -> Any:
        """Labels in the form that `fit` was given. Where it abstains, None or no label."""
        chosen = self._model.decide(self._scores(texts))
        return self._form.answers(chosen, self.classes_)

    def decision_function(self, texts: Iterable[str]) -> np.ndarray:
        """A column of scores for each label; for two classes, how far the second is ahead."""
        scores = self._scores(texts)
        if len(self.classes_) == 2 and self._form.shape == "classes":
            return (scores[:, 1] - scores[:, 0]) / 2
        return scores

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """A column for each label. Rows add up to 1 unless the data is multi-label."""
        return self._model.probabilities(self._scores(texts))

    def explain(
        self,
        texts: Iterable[str],
        top: int | None = 10,
        label: Any = None,
        *,
        removals: bool = False,
    ) -> list[Explanation]:
        """The `top` terms behind each text's score for its best label, or for the given one."""
        model, documents = self._model, checked_texts(texts)
        if label is None:
            labels = model.rule.margins(model.scores(documents)).argmax(axis=1).tolist()
        elif label in (classes := self.classes_.tolist()):
            labels = [classes.index(label)] * len(documents)
        else:
            raise DataError(f"There is no label '{label}'. {suggest(str(label), model.labels)}")
        return model.explain(documents, labels, top, removals=removals)

    def score(self, texts: Iterable[str], labels: Any, sample_weight: Any = None) -> float:
        """The share of texts whose labels are exactly right."""
        model, documents = self._model, checked_texts(texts)
        batches = memory_corpus(documents, read_labels(labels)[0]).batches()
        typed = [row for batch in batches for row in batch.labels or ()]
        truth = number_labels(typed, model.labels).targets.to_mask()
        chosen = np.zeros_like(truth)
        chosen[:, : len(model.labels)] = model.decide(model.scores(documents))
        return float(np.average((chosen == truth).all(axis=1), weights=sample_weight))

    def save(self, path: str | Path) -> None:
        """Write a model file, which `textsvm.load` and the command line both open."""
        save_model(self._model, path)

    @property
    def _model(self) -> Model:
        if not hasattr(self, "model_"):
            raise NotFittedError("This TextClassifier is not fitted yet. Call fit first.")
        return self.model_

    def _scores(self, texts: Iterable[str]) -> np.ndarray:
        return self._model.scores(checked_texts(texts))

    def _adopt(self, model: Model) -> Self:
        usual = {"shape": "lists" if model.multilabel else "classes"}
        self._form = Form(**model.summary.python_labels or usual)
        self.classes_ = np.array(self._form.values or model.labels)
        self.model_, self.summary_ = model, model.summary.to_json()
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags


def load(path: str | Path) -> TextClassifier:
    """Open a model file, whichever interface wrote it."""
    model = load_model(path)
    for notice in model.notices:
        warnings.warn(notice, stacklevel=2)
    config = model.settings.model_dump(exclude_defaults=True)
    return TextClassifier(config)._adopt(model)
