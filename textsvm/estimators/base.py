"""What the classifiers of matrices share: scikit-learn's conventions, around a `Problem`."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, column_or_1d, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from textsvm.errors import DataError
from textsvm.estimators import checks
from textsvm.estimators.conventions import seed_of
from textsvm.numerics.rows import Rows, as_rows, from_classes
from textsvm.svm.problem import Problem, balanced_weights

ClassWeight = Literal["balanced"] | dict[Any, Any] | None
Loss = Literal["hinge", "squared_hinge"]


class MatrixClassifier(ClassifierMixin, BaseEstimator):
    """One binary machine for each label, against the rest; one in all for two classes.

    A subclass stores `class_weight`, and writes `_fit` and `_scores`. The annotations of its
    constructor say which values its parameters may have.
    """

    class_weight: ClassWeight

    def _fit(self, X: Any, problem: Problem) -> None:
        """Learn from the checked matrix, which `problem.rows` holds as float32."""
        raise NotImplementedError

    def _scores(self, X: Any) -> np.ndarray:
        """Scores of shape (samples, machines) for a checked matrix, dense or CSR."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from classes, or from a 0/1 matrix with a column for each label."""
        checks.check_parameters(self)
        X, y = checks.training_data(self, X, y, multi_output=True)
        sample_weight = checks.sample_weights(sample_weight, X.shape[0])
        self.multilabel_ = y.ndim == 2 and y.shape[1] > 1
        members, class_weights = (
            self._read_labels(y) if self.multilabel_ else self._read_classes(y, sample_weight)
        )
        if class_weights is not None and not np.all((class_weights > 0) & (class_weights < np.inf)):
            raise DataError("class_weight should hold positive, finite numbers.")
        seed = seed_of(getattr(self, "random_state", None))
        problem = Problem(
            as_rows(X),
            members,
            class_weights=class_weights,
            sample_weights=sample_weight,
            seed=seed,
        )
        self._fit(X, problem)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """A column of scores for each label; for two classes, the scores of the second."""
        check_is_fitted(self, "intercept_")
        scores = self._scores(checks.samples(self, X))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class of highest score or, after a 0/1 matrix, each label that scores above 0."""
        scores = self.decision_function(X)
        if self.multilabel_:
            return (scores > 0).astype(self._label_dtype)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def _read_labels(self, y: Any) -> tuple[Rows, np.ndarray | None]:
        self.classes_, self._label_dtype = np.arange(y.shape[1]), y.dtype
        values = y.data if issparse(y) else y
        if not ((values == 0) | (values == 1)).all():
            raise DataError("A matrix of labels should hold only 0 and 1.")
        members = as_rows(y != 0).transposed()
        if self.class_weight is None:
            return members, None
        if self.class_weight == "balanced":
            return members, balanced_weights(members)
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
        return members, np.column_stack([np.ones(len(weights)), weights])

    def _read_classes(self, y: Any, sample_weight: Any) -> tuple[Rows, np.ndarray | None]:
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if np.count_nonzero(np.bincount(numbers, sample_weight)) < 2:
            raise DataError("Only one class has samples whose weight is not zero. Give two.")
        count = len(self.classes_)
        members = from_classes(numbers, count).transposed().between(1 if count == 2 else 0, count)
        if self.class_weight is None:
            return members, None
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
        # As in LIBLINEAR, a class's weight counts in its own machine only.
        return members, weights[None] if count == 2 else np.column_stack([np.ones(count), weights])

    def _warn_unconverged(self, machines: Sequence[int]) -> None:
        if len(machines):
            binary = len(self.classes_) == 2 and not self.multilabel_
            labels = self.classes_[[1] if binary else list(machines)].tolist()
            checks.warn_unconverged(f" for {labels}")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags
