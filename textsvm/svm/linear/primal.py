"""Solvers that work on the weights themselves.

`solve_l1` is coordinate descent with a line search (Yuan et al. 2010, CDN) on

    sum_j |w_j| + |b| + sum_i C_i * max(0, slack_i)^2,    slack_i = 1 - y_i * (w.x_i + b).

`solve_newton` takes over where dual coordinate descent stalls, as it does on unscaled columns or
with a huge C. It gives the objective of `dual.py` to SciPy's trust-region Newton method. That
needs a smooth loss, so the hinge's corner is rounded, less in each of five rounds.
"""

import threading

import numpy as np

from textsvm.numerics.jit import vectorized
from textsvm.numerics.rows import Rows
from textsvm.runtime.parallel import checkpoint
from textsvm.svm.linear.dual import MAX_EPOCHS, LinearSolution, Loss

_ONE_AT_A_TIME = threading.Lock()


def solve_l1(columns: Rows, signs: np.ndarray, costs: np.ndarray, tol: float) -> LinearSolution:
    """`columns` is the transposed matrix, with a last row of ones for the bias."""
    weights, slack = np.zeros(columns.height), np.ones(columns.width)
    everything = np.arange(columns.height, dtype=np.uint32)
    generator, active = np.random.default_rng(0), everything
    for epoch in range(1, MAX_EPOCHS + 1):
        checkpoint()
        gain = _sweep(columns, generator.permutation(active), signs, costs, weights, slack)
        objective = np.abs(weights).sum() + (costs * np.maximum(slack, 0) ** 2).sum()
        settled = gain <= tol * objective / 100
        if settled and active is everything:
            return LinearSolution(weights.astype(np.float32), epoch, True)
        # Most weights stay at 0, so they get a look only now and then.
        active = everything if settled or epoch % 16 == 0 else everything[weights != 0]
    return LinearSolution(weights.astype(np.float32), MAX_EPOCHS, False)


@vectorized
def _sweep(
    columns: Rows,
    order: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    weights: np.ndarray,
    slack: np.ndarray,
) -> float:
    """One Newton step for each weight in `order`. Returns how far the objective fell."""
    gain = 0.0
    for j in order:
        entries = range(np.uint64(columns.indptr[j]), np.uint64(columns.indptr[j + 1]))
        slope, curvature = 0.0, 1e-12
        for at in entries:
            i, x = columns.indices[at], columns.data[at]
            pull = 2 * costs[i] * x * (slack[i] > 0)
            slope -= pull * signs[i] * slack[i]
            curvature += pull * x
        w = weights[j]
        # Newton's step for a positive or a negative weight, or the step to 0 if that lies between.
        step = min(max(-w, -(slope + 1) / curvature), -(slope - 1) / curvature)
        # Halve the step until it gains a hundredth of what the slope promises (Armijo's rule).
        while abs(step) > 1e-10:
            penalty = abs(w + step) - abs(w)
            change = penalty
            for at in entries:
                i = columns.indices[at]
                after = max(slack[i] - step * signs[i] * columns.data[at], 0.0)
                change += costs[i] * (after * after - max(slack[i], 0.0) ** 2)
            if change <= 0.01 * (slope * step + penalty):
                for at in entries:
                    i = columns.indices[at]
                    slack[i] -= step * signs[i] * columns.data[at]
                weights[j] += step
                gain -= change
                break
            step /= 2
    return gain


def solve_newton(rows: Rows, loss: Loss, tol: float, start: LinearSolution) -> LinearSolution:
    """Improve a solution that has not converged."""
    from scipy.optimize import minimize
    from scipy.sparse import hstack, vstack
    from threadpoolctl import threadpool_limits

    # The slacks are `wanted - margins @ w`, where w ends in the bias.
    margins = hstack([rows.to_scipy(), np.ones((rows.height, 1))], "csr", np.float64)
    costs, squared, wanted = loss.costs, loss.squared, np.ones(rows.height)
    if loss.is_regression:  # Each document has a slack on either side of the tube.
        margins, costs = vstack([margins, -margins], "csr"), np.tile(costs, 2)
        wanted = np.concatenate([loss.targets, -loss.targets]) - loss.epsilon
    else:
        margins.data *= np.repeat(loss.signs, np.diff(margins.indptr))
    # Solving for `weights / unit` evens out columns of very different sizes.
    unit = 1 / np.maximum(abs(margins).max(axis=0).toarray().ravel(), 1)
    margins.data *= unit[margins.indices]

    def objective(scaled: np.ndarray, corner: float) -> tuple[float, np.ndarray]:
        checkpoint()
        slack, weights = np.maximum(wanted - margins @ scaled, 0), scaled * unit
        slope = 2 * slack if squared else np.minimum(slack / corner, 1)
        losses = slack**2 if squared else slope * (slack - corner * slope / 2)
        return weights @ weights / 2 + costs @ losses, weights * unit - margins.T @ (costs * slope)

    # Only documents on the curved part of the loss are in the Hessian, and they are often few.
    # They are picked once for each point, at which the Hessian is then applied many times.
    point, part, bend = np.empty(0), margins, costs

    def hessian_times(scaled: np.ndarray, direction: np.ndarray, corner: float) -> np.ndarray:
        nonlocal point, part, bend
        checkpoint()
        if not np.array_equal(point, here := np.append(scaled, corner)):
            slack = wanted - margins @ scaled
            curved = slack > 0 if squared else (slack > 0) & (slack < corner)
            point, part = here, margins[curved]
            bend = costs[curved] * (2 if squared else 1 / corner)
        return direction * unit**2 + part.T @ (bend * (part @ direction))

    def close(scaled: np.ndarray, corner: float) -> bool:
        """The penalty curves by 1, so half the squared gradient bounds what is left to gain."""
        value, gradient = objective(scaled, corner)
        return bool(np.square(gradient / unit).sum() / 2 <= value * tol / 2)

    def stop_if_close(scaled: np.ndarray) -> None:
        if close(scaled, corner):
            raise StopIteration

    scaled, options = start.weights / unit, {"gtol": 0, "maxiter": MAX_EPOCHS}
    method = {"method": "trust-ncg", "jac": True, "hessp": hessian_times, "options": options}
    # Threads of BLAS would fight those of other labels, and their number is one global setting.
    with _ONE_AT_A_TIME, threadpool_limits(1):
        for corner in [1.0] if squared else np.abs(wanted).mean() * np.geomspace(1, tol / 2, 5):
            scaled = minimize(objective, scaled, (corner,), callback=stop_if_close, **method).x
    return LinearSolution(
        (scaled * unit).astype(start.weights.dtype), start.epochs, close(scaled, corner)
    )
