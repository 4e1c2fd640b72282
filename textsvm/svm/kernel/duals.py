"""Classification, regression and the one-class SVM, each as the problem that `smo` solves.

`costs` are each document's own C. A document of cost 0 plays no part.
"""

import numpy as np

from textsvm.svm.kernel.kernel_loops import Dual


def classification(signs: np.ndarray, costs: np.ndarray, *, squared: bool = False) -> Dual:
    """One variable for each document, `beta = y * alpha`, with the target y. C may be infinite.

    soft margin:    0 <= alpha <= C,  ridge = 0
    squared slack:  0 <= alpha,       ridge = 1 / (2 C)
    hard margin:    0 <= alpha,       ridge = 0
    """
    ridged = squared & (costs > 0)
    ridge = np.divide(0.5, costs, out=np.zeros(len(costs)), where=ridged)
    limit = np.where(ridged, np.inf, costs)
    lower, upper = np.where(signs < 0, -limit, 0.0), np.where(signs > 0, limit, 0.0)
    return _dual(np.arange(len(signs)), signs, lower, upper)._replace(ridge=ridge)


def regression(values: np.ndarray, costs: np.ndarray, epsilon: float) -> Dual:
    """The epsilon-insensitive loss, with two variables for each document.

    The first, from 0 to C, pulls the prediction up to `y - epsilon`. The second, from -C to 0,
    pulls it down to `y + epsilon`. The document's coefficient is their sum.
    """
    zeros = np.zeros(len(values))
    return _dual(
        documents=np.tile(np.arange(len(values)), 2),
        targets=np.concatenate([values - epsilon, values + epsilon]),
        lower=np.concatenate([zeros, -costs]),
        upper=np.concatenate([costs, zeros]),
    )


def one_class(weights: np.ndarray, nu: float) -> Dual:
    """Schölkopf and others (2001), scaled as in LIBSVM.

    Each alpha lies between 0 and its document's weight, and they add up to the share `nu` of all
    the weight. At the start, the first documents hold all of it.
    """
    zeros = np.zeros(len(weights))
    before = np.cumsum(weights) - weights
    start = np.clip(nu * weights.sum() - before, 0, weights)
    return _dual(np.arange(len(weights)), zeros, zeros, weights)._replace(beta=start)


def _dual(documents: np.ndarray, targets: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> Dual:
    """The solver fills in the diagonal, and what any betas above 0 do to the residuals."""
    return Dual(
        documents=documents,
        targets=targets.astype(np.float64),
        beta=np.zeros(len(documents)),
        residual=targets.astype(np.float64),
        lower=lower,
        upper=upper,
        ridge=np.zeros(len(documents)),
        diagonal=np.zeros(len(documents)),
    )
