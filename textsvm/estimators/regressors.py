"""Support vector regression, as scikit-learn estimators."""

from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from textsvm.estimators import checks
from textsvm.estimators.checks import NonNegativeNumber, PositiveNumber, Seed, Tolerance
from textsvm.estimators.conventions import seed_of
from textsvm.estimators.kernel_machine import KernelMachine
from textsvm.estimators.kernel_parameters import Coef0, Degree, Gamma, KernelChoice
from textsvm.numerics.rows import as_rows
from textsvm.svm.kernel.duals import regression
from textsvm.svm.kernel.kernel_svm import CACHE_SIZE, TOLERANCE
from textsvm.svm.linear.dual import Loss
from textsvm.svm.linear.dual_regression import solve_regression
from textsvm.svm.linear.narrow import is_narrow, solve_narrow


class LinearSVR(RegressorMixin, BaseEstimator):
    """Linear support vector regression, with the objective of scikit-learn's `LinearSVR`.

    The bias is penalized like a weight, so centre targets that lie far from 0.

    Parameters
    ----------
    C : the cost of each unit of error beyond `epsilon`.
    epsilon : errors up to this size cost nothing.
    loss : "epsilon_insensitive", or "squared_epsilon_insensitive" to square what is beyond.
    tol : the KKT violation at which the solver stops, in standard deviations of the targets.
    random_state : the seed of the order in which samples are visited.

    Attributes
    ----------
    coef_, intercept_ : the weights, and the bias in an array of one.
    n_iter_ : the epochs of coordinate descent or, for a tall and dense matrix, Newton's steps.
    """

    def __init__(
        self,
        C: PositiveNumber = 1.0,
        *,
        epsilon: NonNegativeNumber = 0.0,
        loss: Literal["epsilon_insensitive", "squared_epsilon_insensitive"] = "epsilon_insensitive",
        tol: Tolerance = 5e-4,
        random_state: Seed | None = 0,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.loss = loss
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        checks.check_parameters(self)
        X, y = checks.regression_data(self, X, y)
        costs = self.C * checks.weights_or_ones(sample_weight, len(y))
        squared = self.loss == "squared_epsilon_insensitive"
        loss = Loss.of_values(y, costs, epsilon=self.epsilon, squared=squared)
        entries = X.nnz if issparse(X) else int(np.count_nonzero(X))
        if is_narrow(len(y), X.shape[1], entries):
            solution = solve_narrow(X.toarray() if issparse(X) else X, loss, self.tol)
        else:
            solution = solve_regression(as_rows(X), loss, self.tol, seed_of(self.random_state))
        if not solution.converged:
            checks.warn_unconverged()
        self.coef_, self.intercept_ = solution.weights[:-1], solution.weights[-1:]
        self.n_iter_ = solution.epochs
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "intercept_")
        return checks.samples(self, X) @ self.coef_ + self.intercept_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class KernelSVR(RegressorMixin, KernelMachine):
    """Kernel support vector regression, with the objective of scikit-learn's `SVR`.

    Parameters
    ----------
    C : the cost of each unit of error beyond `epsilon`.
    epsilon : errors up to this size cost nothing, and their samples are not support vectors.
    kernel, gamma, degree, coef0, tol, cache_size : as in `KernelSVM`.

    Attributes
    ----------
    support_, support_vectors_, n_support_ : the samples on the edge of the tube or outside it.
    dual_coef_, bounded_ : shape (1, support vectors): their coefficients, and which are at C.
    intercept_ : the bias, in an array of one.
    kernel_, kkt_violation_, n_iter_, coef_ : as in `KernelSVM`.
    """

    def __init__(
        self,
        C: PositiveNumber = 1.0,
        *,
        epsilon: NonNegativeNumber = 0.1,
        kernel: KernelChoice = "rbf",
        gamma: Gamma = "scale",
        degree: Degree = 2,
        coef0: Coef0 = None,
        tol: Tolerance = TOLERANCE,
        cache_size: PositiveNumber = CACHE_SIZE,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.cache_size = cache_size

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        checks.check_parameters(self)
        X, y = checks.regression_data(self, X, y)
        costs = self.C * checks.weights_or_ones(sample_weight, len(y))
        self._solve(X, regression(y, costs, self.epsilon))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._values(X)
