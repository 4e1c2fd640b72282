"""Linear support vector regression, by the coordinate descent of `dual.py`.

It differs from classification in two ways:

- Documents that are nearly copies, but have different targets, undo each other's steps. They need
  hundreds of visits where the rest need tens. So after each epoch, the few documents that have
  lately violated the optimality (KKT) conditions most are visited several times more.
- It stops on the largest violation, which is in the units of the predictions. The duality gap says
  little about those: with the plain loss it may be wide long after they have settled.
"""

import numpy as np

from textsvm.numerics.rows import Rows
from textsvm.runtime.parallel import checkpoint
from textsvm.svm.linear import dual
from textsvm.svm.linear.dual import DescentState, LinearSolution, Loss
from textsvm.svm.linear.primal import solve_newton

#: This share of the active documents is visited this many times more: half an epoch's work.
_REVISITED_SHARE, _REVISITS = 0.03, 15
#: An epoch has a fixed cost, beside which revisiting this many matrix entries is cheap.
_FEWEST_REVISITED_ENTRIES = 1500
#: Give up after the work of this many passes over the matrix, under the plain loss.
MAX_PASSES = 2000
#: Late epochs visit few documents, so this limit is seldom the first to be reached.
_MAX_EPOCHS = 50_000
#: A violation of this many standard deviations at the end means that descent has stalled.
_STALLED = 0.1


def solve_regression(rows: Rows, loss: Loss, tol: float, seed: int) -> LinearSolution:
    """Solve until no document violates by `tol` standard deviations of the targets."""
    everyone = np.flatnonzero(loss.costs).astype(np.uint32)
    targets = loss.targets[everyone]
    unit = float(max(targets.std(), 1e-6 * np.abs(targets).max())) or 1.0  # They may be constant.
    budget = dual.work_limit(rows, dual.MAX_PASSES if loss.squared else MAX_PASSES)
    state, recent = DescentState.start(rows, loss, seed), np.zeros(rows.height)
    fewest_revisited = _FEWEST_REVISITED_ENTRIES * rows.height // (len(rows.data) + 1)
    active, aside, epochs = everyone, np.inf, 0
    while state.work < budget and epochs < _MAX_EPOCHS:
        checkpoint()
        left, highest, lowest = dual.sweep(rows, loss, state, active, aside, -aside)
        shortfall = state.signed_total - state.weights[-1]
        state.weights[-1] += dual.REGRESSION_BIAS_SHARE * shortfall
        violation, epochs = max(highest, -lowest, abs(shortfall)), epochs + 1
        if violation <= tol * unit:
            if len(active) == len(everyone):
                return LinearSolution(state.weights, epochs, converged=True)
            active, aside = everyone, violation  # Those set aside get another look.
            continue
        active, aside = active[:left], violation
        recent[active] = recent[active] / 2 + state.violations[active]
        if count := min(max(int(_REVISITED_SHARE * left), fewest_revisited), left):
            worst = active[np.argpartition(recent[active], -count)[-count:]]
            dual.revisit(rows, loss, state, worst, _REVISITS)
    unfinished = LinearSolution(state.weights, epochs, converged=False)
    # Newton's method is slow to finish the plain loss, and worth it only far from the optimum.
    if loss.squared or violation > _STALLED * unit:
        return solve_newton(rows, loss, tol**2 if loss.squared else tol, start=unfinished)
    return unfinished
