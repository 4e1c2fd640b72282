"""Sequential minimal optimization: the solver of every kernel SVM.

With `beta = y * alpha`, it solves the dual

    minimize  beta' (K + diag(ridge)) beta / 2 - y' beta
    where     sum(beta) = 0  and  lower <= beta <= upper.

    soft margin:    0 <= alpha <= C,  ridge = 0
    squared slack:  0 <= alpha,       ridge = 1 / (2 C)
    hard margin:    0 <= alpha,       ridge = 0

`residual = y - (K + diag(ridge)) beta` is the bias that would put a document on its margin. At
the optimum, no document whose beta can rise has a higher residual than one whose beta can fall;
the largest such difference is the KKT violation. Each step moves the pair that second-order
selection picks (Fan, Chen and Lin, 2005). Where a pair's curvature is not positive, as between
copies or under the sigmoid kernel, the step goes to the bounds.
"""

from dataclasses import dataclass

import numpy as np

from textsvm.errors import DataError
from textsvm.runtime.parallel import checkpoint
from textsvm.svm.kernel import kernel_loops as loops
from textsvm.svm.kernel.gram import Gram, narrowed, slices

STEP_LIMIT = 10_000_000
#: Steps between looks at what can be set aside. Results depend on it, so no budget enters it.
_ROUND = 500
#: Picking values out of rows pays once the documents in play are at most this share.
_WORTH_SHRINKING = 0.2
#: A squared margin below this share of the largest kernel value is lost in float32 rounding.
_NARROWEST = 1e-8


class NoOptimumError(DataError):
    """The dual has no bound: a hard margin cannot be had, or the kernel is indefinite."""

    #: The number of the label, once a caller knows it.
    label: int = 0


@dataclass(frozen=True)
class Solution:
    support: np.ndarray  # the documents whose alpha is above 0, rising
    beta: np.ndarray  # their y * alpha
    bounded: np.ndarray  # whether their alpha is at C
    bias: float
    #: `1 / |w|` in the kernel's space; None where w has no positive length.
    margin: float | None
    violation: float
    steps: int
    converged: bool


def solve(
    gram: Gram,
    signs: np.ndarray,
    costs: np.ndarray,
    squared: bool = False,
    tol: float = 1e-3,
    step_limit: int = STEP_LIMIT,
) -> Solution:
    """Fit one binary SVM. `signs` are y and `costs` each document's C, which may be 0 or inf."""
    y, size = signs.astype(np.float64), len(signs)
    ridge = np.divide(0.5, costs, out=np.zeros(size), where=squared & (costs > 0))
    limit = np.where(squared & (costs > 0), np.inf, costs)
    lower, upper = np.where(y < 0, -limit, 0.0), np.where(y > 0, limit, 0.0)
    dual = loops.Dual(
        np.arange(size), np.zeros(size), y.copy(), lower, upper, ridge, gram.diagonal + ridge
    )
    steps, unbounded, hard = 0, np.isinf(limit).any(), np.isinf(costs).any()
    while steps < step_limit:
        taken = _run(gram, dual, tol)
        steps += taken
        if unbounded and steps:
            _check_bounded(dual, y, _NARROWEST * np.abs(gram.diagonal).max() if hard else 0.0)
        if taken < _ROUND:
            break
        if hard:
            _stretch(dual, y)
        steps += _solve_shrunk(gram, dual, tol, min(steps, step_limit - steps))
    return _solution(dual, y, tol, steps)


def _run(gram: Gram, dual: loops.Dual, tol: float) -> int:
    """One round of steps, or fewer if they converge."""
    taken = 0
    for span in slices(_ROUND, gram.batch):
        checkpoint()
        steps = span.stop - span.start
        taken += loops.take_steps(gram.index, gram.rows, gram.cache, dual, tol, steps)
        if taken < span.stop:
            break
    return taken


def _extremes(dual: loops.Dual) -> tuple[float, float]:
    """The highest residual whose beta can rise, and the lowest whose beta can fall."""
    top = np.where(dual.beta < dual.upper, dual.residual, -np.inf).max()
    return float(top), float(np.where(dual.beta > dual.lower, dual.residual, np.inf).min())


def _in_play(dual: loops.Dual) -> np.ndarray:
    """The documents that are free, or at a bound but part of a violating pair."""
    top, bottom = _extremes(dual)
    rising = (dual.beta < dual.upper) & (dual.residual >= bottom)
    return np.flatnonzero(rising | ((dual.beta > dual.lower) & (dual.residual <= top)))


def _solve_shrunk(gram: Gram, dual: loops.Dual, tol: float, step_limit: int) -> int:
    """Work on the documents in play alone, if they are few, then bring the rest up to date."""
    kept = _in_play(dual)
    if not 0 < len(kept) <= min(_WORTH_SHRINKING * len(dual.beta), step_limit):
        return 0
    part, steps, taken = loops.Dual(*(array[kept] for array in dual)), 0, _ROUND
    matrix = gram
    if len(kept) > len(gram.cache.values):  # Their whole rows would drive each other out.
        matrix, part = narrowed(gram, kept), part._replace(documents=np.arange(len(kept)))
    while taken == _ROUND and steps < step_limit:
        taken = _run(matrix, part, tol)
        steps += taken
    change = part.beta - dual.beta[kept]
    moved, change = kept[change != 0], change[change != 0]
    for span in slices(len(moved), gram.batch):
        checkpoint()
        loops.subtract_rows(
            gram.index, gram.rows, gram.cache, moved[span], change[span], dual.residual
        )
    dual.beta[kept], dual.residual[kept] = part.beta, part.residual
    return steps


def _curvature(dual: loops.Dual, y: np.ndarray) -> float:
    """`beta' (K + diag(ridge)) beta`."""
    with np.errstate(all="ignore"):
        return float((dual.beta * (y - dual.residual)).sum())


def _check_bounded(dual: loops.Dual, y: np.ndarray, narrowest: float) -> None:
    """Raise unless there is room for a margin: its square is at most `|w|^2 / sum(alpha)^2`."""
    total = float(np.abs(dual.beta).sum())
    if not _curvature(dual, y) > narrowest * total * total:
        raise NoOptimumError(
            "The data cannot be separated with this kernel, by a margin wider than rounding. "
            "Give C a finite value, or look for copies with different labels."
            if narrowest or not dual.ridge.any()
            else "The kernel matrix is not positive semi-definite, so squared slack has no "
            "optimum. Use the loss hinge, or lower C."
        )


def _stretch(dual: loops.Dual, y: np.ndarray) -> None:
    """Scale all alphas by the best factor. Steps alone grow them slowly towards a narrow margin."""
    factor = np.abs(dual.beta).sum() / _curvature(dual, y)
    dual.beta[:] *= factor
    dual.residual[:] = y - factor * (y - dual.residual)


def _solution(dual: loops.Dual, y: np.ndarray, tol: float, steps: int) -> Solution:
    top, bottom = _extremes(dual)
    support = np.flatnonzero(dual.beta)
    beta = dual.beta[support]
    bounded = (beta == dual.lower[support]) | (beta == dual.upper[support])
    if bounded.all():  # Any bias between the extremes is optimal. With one class, there is one.
        ends = [end for end in (top, bottom) if np.isfinite(end)]
        bias = sum(ends) / max(len(ends), 1)
    else:
        bias = float(dual.residual[support[~bounded]].mean())
    length = _curvature(dual, y) - float((dual.ridge[support] * beta**2).sum())
    violation = max(top - bottom, 0.0)
    margin = length**-0.5 if length > 0 else None
    return Solution(support, beta, bounded, bias, margin, violation, steps, violation < 1.001 * tol)
