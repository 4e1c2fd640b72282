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
#: Under the squared hinge, give up after the work of this many passes over the whole matrix.
#: Shrinking keeps text far below it. But where long vectors have conflicting labels, as copies
#: may, every document stays active for hundreds of epochs, and Newton's method is much faster.
MAX_PASSES = 100
#: Matrix entries to read in one compiled call, so that Ctrl-C is heard.
_WORK_PER_CALL = 100_000_000
#: Visiting a document costs about as much as reading this many entries.
_WORK_PER_VISIT = 20
#: Less work than this takes a few milliseconds, which is not worth giving up for.
_NEGLIGIBLE_WORK = 3_000_000
# The columns of `_DescentState.documents`, which holds a document's numbers in one cache line.
_SIGN, _COST, _ALPHA, _NORM = range(4)
# The places in `_DescentState.counters`.
_ACTIVE, _EPOCHS, _WORK, _RANDOM = range(4)
# The places in `_DescentState.limits`. A document at a bound of alpha is set aside if its gradient
# is above the first or below the second. The gap is checked once the range of the projected
# gradients is within the third, which then falls to the fourth or lower.
_ASIDE_ABOVE, _ASIDE_BELOW, _CHECK_WITHIN, _USUAL_CHECK = range(4)


class LinearSolution(NamedTuple):
    weights: np.ndarray  # float32, with the bias last
    epochs: int
    converged: bool


class _DescentState(NamedTuple):
    documents: np.ndarray  # float32, shape (documents, 4)
    weights: np.ndarray
    order: np.ndarray  # The active documents come first.
    counters: np.ndarray  # uint64
    limits: np.ndarray  # float64


def solve_dual(
    rows: Rows, signs: np.ndarray, costs: np.ndarray, squared: bool, tol: float, seed: int
) -> LinearSolution:
    """Solve until the objective is within the share `tol` of the best, or progress is too slow."""
    documents = np.zeros((rows.height, 4), np.float32)
    documents[:, _SIGN], documents[:, _COST] = signs, costs
    # A rare label starts with its positives and a sample of its negatives, some 20 for each
    # positive. `_check` later calls up the other negatives that matter.
    order = np.flatnonzero(costs).astype(np.uint32)
    first = signs[order] > 0
    first[:: min(16, max(1, len(order) // (20 * np.count_nonzero(first) + 200)))] = True
    active = np.count_nonzero(first)
    order[:active] = order[first]
    usual_check = 3 * tol**0.5
    state = _DescentState(
        documents=documents,
        weights=np.zeros(rows.width + 1, np.float32),
        order=order,
        counters=np.array([active, 0, 0, seed], np.uint64),
        limits=np.array([0.1, -np.inf, usual_check if active == len(order) else 1, usual_check]),
    )
    one_pass = len(rows.data) + _WORK_PER_VISIT * rows.height
    budget = max(MAX_PASSES * one_pass, _NEGLIGIBLE_WORK) if squared else 2**62
    counters, converged = state.counters, False
    while not converged and counters[_EPOCHS] < MAX_EPOCHS and counters[_WORK] < budget:
        checkpoint()
        until = min(int(counters[_WORK]) + _WORK_PER_CALL, budget)
        converged = _descend(rows, state, squared, tol, until)
    return LinearSolution(state.weights, int(counters[_EPOCHS]), converged)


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
    """Fisher and Yates's shuffle of the first `count`, with Knuth's 64-bit linear generator."""
    state = counters[_RANDOM]
    for i in range(count - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        j = ((state >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[j] = order[j], order[i]
    counters[_RANDOM] = state


@vectorized
def _descend(rows: Rows, state: _DescentState, squared: bool, tol: float, until: int) -> bool:
    """Run epochs until the gap closes (True) or the work done reaches `until` (False)."""
    documents, weights, order, counters, limits = state
    active, work = int(np.int64(counters[_ACTIVE])), int(np.int64(counters[_WORK]))
    while work < until and counters[_EPOCHS] < MAX_EPOCHS:
        _shuffle(order, active, counters)
        highest, lowest, at = 0.0, 0.0, 0
        while at < active:
            # Rows come in random order, so the processor cannot guess which to fetch next.
            later = np.int64(order[min(at + 8, active - 1)])
            prefetch(rows.indptr, later)
            prefetch(documents, 4 * later)
            soon = rows.indptr[order[min(at + 2, active - 1)]]
            for line in range(soon, soon + 64, 16):
                prefetch(rows.indices, line)
                prefetch(rows.data, line)
            i = order[at]
            work += rows.indptr[i + 1] - rows.indptr[i] + _WORK_PER_VISIT
            sign, cost, alpha = documents[i, _SIGN], documents[i, _COST], documents[i, _ALPHA]
            ridge, upper = (0.5 / cost, np.inf) if squared else (0.0, np.float64(cost))
            gradient = sign * _dot(rows, i, weights) - 1 + ridge * alpha
            if (alpha == 0 and gradient > limits[_ASIDE_ABOVE]) or (
                alpha == upper and gradient < limits[_ASIDE_BELOW]
            ):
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
        counters[_EPOCHS] += 1
        # Setting documents aside sooner than the paper does is safe, as `_check` looks at all.
        limits[_ASIDE_ABOVE] = highest / 4 if highest > 0 else np.inf
        limits[_ASIDE_BELOW] = lowest if lowest < 0 else -np.inf
        if highest - lowest <= limits[_CHECK_WITHIN]:
            work += len(rows.data)
            gap, active = _check(rows, state, squared)
            if gap <= tol:
                return True
            limits[_ASIDE_ABOVE], limits[_ASIDE_BELOW] = np.inf, -np.inf
            limits[_CHECK_WITHIN] = min(limits[_CHECK_WITHIN] / 2, limits[_USUAL_CHECK])
    counters[_ACTIVE], counters[_WORK] = active, work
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
            if alpha > 0 or slack > -0.03:  # It is on or near the margin.
                order[active] = i
                active += 1
    return gap / primal, active
