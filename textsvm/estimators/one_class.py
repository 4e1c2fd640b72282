"""The one-class SVM, as a scikit-learn outlier detector."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field
from sklearn.base import OutlierMixin

from textsvm.estimators import checks
from textsvm.estimators.checks import PositiveNumber, Tolerance
from textsvm.estimators.kernel_machine import KernelMachine
from textsvm.estimators.kernel_parameters import Coef0, Degree, Gamma, KernelChoice
from textsvm.svm.kernel.duals import one_class
from textsvm.svm.kernel.kernel_svm import CACHE_SIZE, TOLERANCE


class OneClassSVM(OutlierMixin, KernelMachine):
    """Learns the region in which most of the samples lie, as scikit-learn's `OneClassSVM` does.

    Parameters
    ----------
    nu : at most this share of the training samples lie outside, and at least this share are
        support vectors.
    kernel, gamma, degree, coef0, tol, cache_size : as in `KernelSVM`.

    Attributes
    ----------
    support_, support_vectors_, n_support_ : the samples on the region's edge or outside it.
    dual_coef_, bounded_ : shape (1, support vectors): their alphas, and which are at their limit.
    offset_, intercept_ : the score on the edge, and its negative, each in an array of one.
    kernel_, kkt_violation_, n_iter_, coef_ : as in `KernelSVM`.
    """

    def __init__(
        self,
        *,
        nu: Annotated[float, Field(gt=0, le=1)] = 0.5,
        kernel: KernelChoice = "rbf",
        gamma: Gamma = "scale",
        degree: Degree = 2,
        coef0: Coef0 = None,
        tol: Tolerance = TOLERANCE,
        cache_size: PositiveNumber = CACHE_SIZE,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.cache_size = cache_size

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        checks.check_parameters(self)
        X = checks.samples(self, X, reset=True)
        self._solve(X, one_class(checks.weights_or_ones(sample_weight, X.shape[0]), self.nu))
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Above 0 inside the region, and below 0 outside."""
        return self._values(X)

    def score_samples(self, X: Any) -> np.ndarray:
        """The weighted sum of kernel values with the support vectors: higher is more typical."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """+1 inside the region and -1 outside."""
        return np.where(self.decision_function(X) >= 0, 1, -1)
