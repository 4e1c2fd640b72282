"""The kernel SVM as a scikit-learn estimator."""

from typing import Any

import numpy as np

from textsvm.estimators.base import ClassWeight, Loss, MatrixClassifier
from textsvm.estimators.checks import Cost, PositiveNumber, Tolerance
from textsvm.estimators.kernel_parameters import Coef0, Degree, Gamma, KernelChoice, kernel_of
from textsvm.numerics.rows import as_rows
from textsvm.svm.kernel.kernel_svm import CACHE_SIZE, TOLERANCE, fit_kernel
from textsvm.svm.kernel.kernels import is_linear
from textsvm.svm.problem import Problem


class KernelSVM(MatrixClassifier):
    """A kernel SVM for each class or label against the rest, with `SVC`'s objective.

    Parameters
    ----------
    C : the cost of a margin violation. `inf` asks for a hard margin.
    kernel : "rbf", "poly", "sigmoid" or "linear"; or, for a sum, a list of dicts with the keys
        `kernel`, `weight`, `gamma`, `degree` and `coef0`.
    gamma : a number; "scale" for `1 / (n_features * X.var())`; "auto" for `1 / n_features`.
    degree : of the polynomial.
    coef0 : None is 1 for "poly" and 0 for "sigmoid".
    loss : "hinge" or "squared_hinge".
    class_weight : None, "balanced", or a factor on C for each named class or label column.
    tol : the KKT violation at which the solver stops.
    cache_size : megabytes of kernel values to keep in memory.

    Attributes
    ----------
    classes_ : the classes, or the column numbers of a label matrix.
    support_, support_vectors_ : the samples that any machine rests on, ordered by class.
    n_support_ : how many of those each class or label has.
    dual_coef_ : `y * alpha`, shape (machines, support vectors).
    bounded_ : whether each of those alphas is at its C.
    intercept_, margin_, kkt_violation_, n_iter_ : one for each machine.
    kernel_ : the parts of the kernel, with their parameters resolved.
    coef_ : the weights, for the linear kernel only.
    """

    def __init__(
        self,
        C: Cost = 1.0,
        *,
        kernel: KernelChoice = "rbf",
        gamma: Gamma = "scale",
        degree: Degree = 2,
        coef0: Coef0 = None,
        loss: Loss = "hinge",
        class_weight: ClassWeight = None,
        tol: Tolerance | None = TOLERANCE,
        cache_size: PositiveNumber = CACHE_SIZE,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.loss = loss
        self.class_weight = class_weight
        self.tol = tol
        self.cache_size = cache_size

    @property
    def dual_coef_(self) -> np.ndarray:
        return self._by_vector(self._expansion.beta)

    @property
    def bounded_(self) -> np.ndarray:
        return self._by_vector(self._bounded)

    @property
    def coef_(self) -> np.ndarray:
        if not is_linear(self.kernel_):
            raise AttributeError("coef_ exists only for the linear kernel.")
        return self.dual_coef_ @ self.support_vectors_ * sum(p.weight for p in self.kernel_)

    def _fit(self, X: Any, problem: Problem) -> None:
        self.kernel_ = kernel_of(self, problem.rows)
        fit = fit_kernel(problem, self.kernel_, float(self.C), self.loss, self.tol, self.cache_size)
        self._warn_unconverged(fit.unconverged)
        solutions, self._expansion = fit.solutions, fit.expansion
        self._bounded = np.concatenate([solution.bounded for solution in solutions])

        has_label = problem.members.transposed().take(fit.support).to_mask()
        if problem.label_count == 1:
            has_label = np.hstack([~has_label, has_label])
        self._order = np.argsort(has_label.argmax(axis=1), kind="stable")
        self.support_ = fit.support[self._order]
        self.support_vectors_ = X[self.support_]
        self.n_support_ = has_label.sum(axis=0)
        self.intercept_ = fit.expansion.bias
        self.margin_ = np.array([solution.margin for solution in solutions], np.float64)
        self.kkt_violation_ = np.array([solution.violation for solution in solutions])
        self.n_iter_ = np.array([solution.steps for solution in solutions])

    def _scores(self, X: Any) -> np.ndarray:
        return self._expansion.scores(as_rows(X))

    def _by_vector(self, values: np.ndarray) -> np.ndarray:
        """Spread a value for each entry of the machines into a dense matrix."""
        machines = self._expansion.machines
        return machines._replace(data=values).to_scipy().toarray()[:, self._order]
