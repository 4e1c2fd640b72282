"""Planes on few features, as a scikit-learn classifier."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import issparse

from textsvm.estimators.base import ClassWeight, MatrixClassifier
from textsvm.estimators.checks import PositiveNumber, Seed
from textsvm.svm.planes.sparse_svm import fit_sparse
from textsvm.svm.problem import Problem


class SparseSVM(MatrixClassifier):
    """A linear SVM that uses few features. It holds the matrix dense.

    Parameters
    ----------
    method : `l1` is the 1-norm SVM. `sla` counts features by successive linearization. `exact`
        finds every smallest separating set and predicts by the widest plane; if none separates,
        or the search would be too large, it does as `sla`.
    nu : The cost of slack in `l1` and `sla`, or `auto` to choose from 2^-6 to 2^6 in folds.
    max_words : The largest set of features that `exact` tries.
    standardize : Fit `l1` and `sla` in standard deviations. `coef_` is always in raw units.
    class_weight : `balanced`, or a factor on `nu` for each class.
    random_state : Fixes the folds and the random starts.

    Attributes
    ----------
    coef_, intercept_ : Shapes (machines, features) and (machines,); one machine for two classes.
    planes_ : For each machine, its planes as `(columns, weights, bias)`, the best first.
    methods_ : For each machine, the method that found its planes.
    """

    def __init__(
        self,
        method: Literal["l1", "sla", "exact"] = "l1",
        *,
        nu: PositiveNumber | Literal["auto"] = 1.0,
        max_words: Annotated[int, Field(ge=1)] = 3,
        standardize: bool = True,
        class_weight: ClassWeight = None,
        random_state: Seed | None = 0,
    ) -> None:
        self.method = method
        self.nu = nu
        self.max_words = max_words
        self.standardize = standardize
        self.class_weight = class_weight
        self.random_state = random_state

    def _fit(self, X: Any, problem: Problem) -> None:
        dense = np.asarray(X.toarray() if issparse(X) else X, np.float64)
        weights = problem.sample_weights
        fits = [
            fit_sparse(
                dense,
                problem.signs(label),
                self.method,
                nu=None if isinstance(self.nu, str) else self.nu,
                largest=self.max_words,
                standardized=self.standardize,
                costs=problem.costs(label, 1.0),
                repeats=weights,
                seed=problem.seed,
            )
            for label in range(problem.label_count)
        ]
        self.planes_ = [fit.planes for fit in fits]
        self.methods_ = [fit.method for fit in fits]
        self.intercept_ = np.array([planes[0].bias for planes in self.planes_])
        self.coef_ = np.zeros((len(fits), X.shape[1]))
        for row, planes in zip(self.coef_, self.planes_, strict=True):
            row[planes[0].columns] = planes[0].weights

    def _scores(self, X: Any) -> np.ndarray:
        return X @ self.coef_.T + self.intercept_
