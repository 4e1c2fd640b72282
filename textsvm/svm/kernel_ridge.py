"""The least-squares SVM without a bias, which is kernel ridge regression, for thousands of rows:

    duals = (K + ridge * I)^-1 Y        scores(x) = k(x, rows) @ duals

Y is 1 where a row has a label and 0 elsewhere. With no bias, a document that is unlike every row
scores 0 for every label, which is how a subject that has no label yet shows. One inverse serves
all labels, and gives the exact scores that rows would get if they were left out.
"""

from typing import NamedTuple

import numpy as np


class RidgeFit(NamedTuple):
    #: Both have a row for each training row and a column for each label.
    duals: np.ndarray
    #: From a fit without the row's group.
    left_out: np.ndarray


def fit_ridge(gram: np.ndarray, targets: np.ndarray, ridge: float, groups: np.ndarray) -> RidgeFit:
    """With G the inverse, a left-out group g errs by `G[g, g]^-1 @ duals[g]`."""
    from scipy.linalg import cho_solve, get_lapack_funcs

    factor = _factor(gram, ridge)
    duals = cho_solve((factor, True), targets, check_finite=False)
    # G is root' @ root. Only its blocks for the groups are needed, so it is never formed.
    root, _ = get_lapack_funcs("trtri", (factor,))(factor, lower=True, overwrite_c=True)
    errors = duals / np.einsum("ij,ij->j", root, root)[:, None]
    names, sizes = np.unique(groups, return_counts=True)
    for name in names[sizes > 1]:
        rows = np.flatnonzero(groups == name)
        errors[rows] = np.linalg.solve(root[:, rows].T @ root[:, rows], duals[rows])
    return RidgeFit(duals, targets - errors)


def _factor(gram: np.ndarray, ridge: float) -> np.ndarray:
    from scipy.linalg import cholesky

    shifted = gram.copy()
    shifted[np.diag_indices(len(gram))] += ridge
    # It is symmetric, and its transpose has the order in memory that LAPACK wants.
    return cholesky(shifted.T, lower=True, overwrite_a=True, check_finite=False)
