"""What kernel regression and the one-class SVM share: one machine, and its attributes."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from textsvm.estimators import checks
from textsvm.estimators.kernel_parameters import kernel_of
from textsvm.numerics.rows import as_rows
from textsvm.svm.kernel.kernel_loops import Dual
from textsvm.svm.kernel.kernel_svm import fit_dual
from textsvm.svm.kernel.kernels import is_linear


class KernelMachine(BaseEstimator):
    """`f(x) = dual_coef_ @ k(support_vectors_, x) + intercept_`. A subclass states the dual."""

    tol: float
    cache_size: float

    @property
    def coef_(self) -> np.ndarray:
        if not is_linear(self.kernel_):
            raise AttributeError("coef_ exists only for the linear kernel.")
        return self.dual_coef_ @ self.support_vectors_ * sum(p.weight for p in self.kernel_)

    def _solve(self, X: Any, dual: Dual) -> None:
        rows = as_rows(X)
        self.kernel_ = kernel_of(self, rows)
        fit = fit_dual(rows, self.kernel_, dual, self.tol, self.cache_size)
        if fit.unconverged:
            checks.warn_unconverged()
        (solution,), self._expansion = fit.solutions, fit.expansion
        self.support_, self.support_vectors_ = fit.support, X[fit.support]
        self.n_support_ = np.array([len(fit.support)])
        self.dual_coef_, self.bounded_ = solution.beta[None], solution.bounded[None]
        self.intercept_ = fit.expansion.bias
        self.kkt_violation_, self.n_iter_ = solution.violation, solution.steps

    def _values(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "intercept_")
        return self._expansion.scores(as_rows(checks.samples(self, X)))[:, 0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
