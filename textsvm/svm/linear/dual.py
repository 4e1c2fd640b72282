"""Dual coordinate descent with shrinking (Hsieh et al. 2008, algorithm 3).

    minimize over w, b:   (w.w + b^2) / 2 + sum_i C_i * max(0, 1 - y_i * (w.x_i + b))^p

with p = 1 (hinge) or 2 (squared hinge). The dual has a variable 0 <= alpha_i <= U_i for each
document, and w = sum_i alpha_i y_i x_i. Its gradient is G_i = y_i (w.x_i + b) - 1 + D_i alpha_i.
For the hinge U_i = C_i and D_i = 0; for its square U_i is infinite and D_i = 1 / (2 C_i).

The projected gradient says when to look; the duality gap, which bounds the distance from the
best objective, says when to stop.
"""

from typing import NamedTuple

import numpy as np

from textsvm.numerics.jit import inlined, vectorized
from textsvm.numerics.rows import Rows
from textsvm.numerics.simd import prefetch
from textsvm.runtime.parallel import checkpoint

MAX_EPOCHS = 1000
#: Matrix entries to read in one compiled call, so that Ctrl-C is heard.
_WORK_PER_CALL = 100_000_000
# The columns of the table that holds everything about a document in one cache line.
_SIGN, _COST, _ALPHA, _NORM = range(4)


class LinearSolution(NamedTuple):
    weights: np.ndarray  # float32, with the bias last
    epochs: int
    converged: bool


class _DescentState(NamedTuple):
    documents: np.ndarray  # float32, shape (documents, 4)
    weights: np.ndarray
    order: np.ndarray  # The active documents come first.
    counters: np.ndarray  # How many are active; epochs so far; the random generator.
    bounds: np.ndarray  # The two gradients that set a document aside; the next and the usual goal.


def solve_dual(
    rows: Rows, signs: np.ndarray, costs: np.ndarray, squared: bool, tol: float, seed: int
) -> LinearSolution:
    """Solve until the objective is within the share `tol` of the best, or `MAX_EPOCHS` pass."""
    documents = np.zeros((rows.height, 4), np.float32)
    documents[:, _SIGN], documents[:, _COST] = signs, costs
    # A rare label starts with a sample of its negatives, and `_check` calls up those that matter.
    order = np.flatnonzero(costs).astype(np.uint32)
    first = signs[order] > 0
    first[:: min(16, max(1, len(order) // (20 * np.count_nonzero(first) + 200)))] = True
    active = np.count_nonzero(first)
    order[:active] = order[first]
    goal = 3 * tol**0.5
    state = _DescentState(
        documents,
        np.zeros(rows.width + 1, np.float32),
        order,
        np.array([active, 0, seed], np.uint64),
        np.array([0.1, -np.inf, goal if active == len(order) else 1, goal]),
    )
    converged = False
    while not converged and state.counters[1] < MAX_EPOCHS:
        checkpoint()
        converged = _descend(rows, state, squared, tol)
    return LinearSolution(state.weights, int(state.counters[1]), converged)


@inlined
def _dot(rows: Rows, i: int, weights: np.ndarray) -> float:
    total = weights[rows.width]
    for at in range(np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])):
        total += weights[rows.indices[at]] * rows.data[at]
    return total


@inlined
def _add(rows: Rows, i: int, factor: np.float32, weights: np.ndarray) -> None:
    for at in range(np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])):
        weights[rows.indices[at]] += factor * rows.data[at]
    weights[rows.width] += factor


@inlined
def _shuffle(order: np.ndarray, count: int, counters: np.ndarray) -> None:
    state = counters[2]
    for i in range(count - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        j = ((state >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[j] = order[j], order[i]
    counters[2] = state


@vectorized
def _descend(rows: Rows, state: _DescentState, squared: bool, tol: float) -> bool:
    """Run epochs until the gap closes (True) or this call has done its share of work (False)."""
    documents, weights, order, counters, bounds = state
    active, work = int(np.int64(counters[0])), 0
    while work < _WORK_PER_CALL and counters[1] < MAX_EPOCHS:
        _shuffle(order, active, counters)
        highest, lowest, at = 0.0, 0.0, 0
        while at < active:
            # Rows come in random order, so the processor cannot guess which to fetch next.
            soon = rows.indptr[order[min(at + 2, active - 1)]]
            for line in range(soon, soon + 64, 16):
                prefetch(rows.indices, line)
                prefetch(rows.data, line)
            i = order[at]
            work += rows.indptr[i + 1] - rows.indptr[i] + 20
            sign, cost, alpha = documents[i, _SIGN], documents[i, _COST], documents[i, _ALPHA]
            ridge, upper = (0.5 / cost, np.inf) if squared else (0.0, np.float64(cost))
            gradient = sign * _dot(rows, i, weights) - 1 + ridge * alpha
            if (alpha == 0 and gradient > bounds[0]) or (alpha == upper and gradient < bounds[1]):
                active -= 1
                order[at], order[active] = order[active], i
                continue
            at += 1
            if (alpha == 0 and gradient >= 0) or (alpha == upper and gradient <= 0):
                continue
            highest, lowest = max(highest, gradient), min(lowest, gradient)
            if documents[i, _NORM] == 0:
                norm = np.float32(1)
                for entry in range(np.uint64(rows.indptr[i]), np.uint64(rows.indptr[i + 1])):
                    norm += rows.data[entry] * rows.data[entry]
                documents[i, _NORM] = norm
            step = gradient / (documents[i, _NORM] + ridge)
            documents[i, _ALPHA] = min(max(alpha - step, 0.0), upper)
            _add(rows, i, (documents[i, _ALPHA] - alpha) * sign, weights)
        counters[1] += 1
        # Setting documents aside sooner than the paper does is safe, as `_check` looks at all.
        bounds[0] = highest / 4 if highest > 0 else np.inf
        bounds[1] = lowest if lowest < 0 else -np.inf
        if highest - lowest <= bounds[2]:
            work += len(rows.data)
            gap, active = _check(rows, state, squared)
            if gap <= tol:
                return True
            bounds[0], bounds[1], bounds[2] = np.inf, -np.inf, min(bounds[2] / 2, bounds[3])
    counters[0] = active
    return False


@inlined
def _check(rows: Rows, state: _DescentState, squared: bool) -> tuple[float, int]:
    """The relative duality gap, and how many documents are active once all have had a look."""
    documents, weights, order = state.documents, state.weights, state.order
    primal, gap, active = 1e-30, 0.0, 0
    for j in range(len(weights)):
        primal += 0.5 * weights[j] * weights[j]
    for i in range(len(documents)):
        cost, alpha = documents[i, _COST], documents[i, _ALPHA]
        if cost > 0:
            slack = 1.0 - documents[i, _SIGN] * _dot(rows, i, weights)
            loss = cost * max(slack, 0.0) * (slack if squared else 1.0)
            primal += loss
            gap += loss - alpha * slack + (alpha * alpha / (4 * cost) if squared else 0.0)
            if alpha > 0 or slack > -0.03:
                order[active] = i
                active += 1
    return gap / primal, active
