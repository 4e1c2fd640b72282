"""The linear SVM as a scikit-learn estimator."""

from typing import Any, Literal

import numpy as np

from textsvm.errors import ConfigError
from textsvm.estimators.base import ClassWeight, Loss, MatrixClassifier
from textsvm.estimators.checks import Cost, Seed, Tolerance
from textsvm.svm.kernel.kernel_svm import fit_kernel
from textsvm.svm.kernel.kernels import LINEAR
from textsvm.svm.linear.linear_svm import fit_linear
from textsvm.svm.problem import Problem


class LinearSVM(MatrixClassifier):
    """A linear SVM for each class or label against the rest, with `LinearSVC`'s objective.

    Parameters
    ----------
    C : the cost of a margin violation. `inf` asks for a hard margin, with an unpenalized bias.
    loss : "squared_hinge" or "hinge".
    penalty : "l2", or "l1" for few weights, which needs the squared hinge.
    class_weight : None, "balanced", or a factor on C for each named class or label column.
    tol : the solver's tolerance, if not its own.
    random_state : the seed of the order in which samples are visited.

    Attributes
    ----------
    classes_ : the classes, or the column numbers of a label matrix.
    coef_, intercept_ : a row of weights and a bias for each machine.
    n_iter_ : the most epochs, or SMO steps, that a machine took.
    """

    def __init__(
        self,
        C: Cost = 1.0,
        *,
        loss: Loss = "squared_hinge",
        penalty: Literal["l1", "l2"] = "l2",
        class_weight: ClassWeight = None,
        tol: Tolerance | None = None,
        random_state: Seed | None = 0,
    ) -> None:
        self.C = C
        self.loss = loss
        self.penalty = penalty
        self.class_weight = class_weight
        self.tol = tol
        self.random_state = random_state

    def _fit(self, X: Any, problem: Problem) -> None:
        if self.penalty == "l1" and (self.loss == "hinge" or np.isinf(self.C)):
            raise ConfigError("penalty='l1' needs loss='squared_hinge' and a finite C.")
        if np.isinf(self.C):
            hard = fit_kernel(problem, LINEAR, self.C, tol=self.tol)
            weights, bias = hard.expansion.linear_weights(), hard.expansion.bias
            self.n_iter_ = max(solution.steps for solution in hard.solutions)
            self._warn_unconverged(hard.unconverged)
        else:
            soft = fit_linear(problem, float(self.C), self.loss, self.penalty, self.tol)
            weights, bias, self.n_iter_ = soft.weights, soft.bias, int(soft.epochs.max())
            self._warn_unconverged(soft.unconverged)
        # In column order, its transpose is what a product with samples reads without a copy.
        self.coef_ = weights.to_scipy().toarray().astype(X.dtype, order="F")
        self.intercept_ = bias.astype(X.dtype)

    def _scores(self, X: Any) -> np.ndarray:
        return X @ self.coef_.T + self.intercept_
