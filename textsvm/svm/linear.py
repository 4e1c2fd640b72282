"""A linear SVM for each label against the rest."""

from dataclasses import dataclass

import numpy as np

from textsvm.parallel import spread
from textsvm.progress import stage
from textsvm.rows import Rows, offsets, stack
from textsvm.svm.dual import Solution, solve_dual
from textsvm.svm.primal import finish, solve_l1
from textsvm.svm.problem import Problem, restrict

#: How far above the best objective a solution may be, as a share.
TOLERANCE = 5e-4
#: Past this many weights in all, each label keeps only its share of them, the largest.
MAX_WEIGHTS = 100_000_000


@dataclass(frozen=True)
class LinearFit:
    weights: Rows  # A row for each label.
    bias: np.ndarray  # float32
    epochs: np.ndarray
    unconverged: list[int]


@dataclass(frozen=True)
class _Task:
    problem: Problem
    C: float
    squared: bool
    l1: bool
    tol: float
    #: For the L1 solver, where all labels see the same matrix.
    columns: Rows | None


def fit_linear(
    problem: Problem,
    C: float = 1.0,
    loss: str = "squared_hinge",
    penalty: str = "l2",
    tol: float | None = None,
) -> LinearFit:
    """Train every label. The L1 penalty always goes with the squared hinge."""
    l1 = penalty == "l1"
    columns = _columns(problem.rows) if l1 and problem.view is None else None
    task = _Task(problem, C, loss == "squared_hinge", l1, tol or TOLERANCE, columns)
    fits = []
    with stage("Training", problem.label_count) as advance:
        for fit in spread(_fit_label, task, range(problem.label_count)):
            fits.append(fit)
            advance(1)
    weights, bias, epochs, converged = zip(*fits, strict=True)
    unconverged = [label for label, done in enumerate(converged) if not done]
    return LinearFit(stack(weights), np.array(bias, np.float32), np.array(epochs), unconverged)


def _fit_label(task: _Task, label: int) -> tuple[Rows, float, int, bool]:
    problem = task.problem
    view = problem.view(problem.positives(label)) if problem.view else None
    solution = _solve(task, restrict(problem.rows, view) if view else problem.rows, label)
    columns = np.flatnonzero(solution.weights[:-1] != 0).astype(np.uint32)
    values = solution.weights.take(columns)
    if view:
        columns, values = view.columns.take(columns), values * view.scale.take(columns)
    if len(values) > (share := MAX_WEIGHTS // problem.label_count):
        largest = np.sort(np.argpartition(-np.abs(values), share)[:share])
        columns, values = columns[largest], values[largest]
    weights = Rows(offsets([len(columns)]), columns, values, problem.rows.width)
    return weights, solution.weights[-1], solution.epochs, solution.converged


def _solve(task: _Task, rows: Rows, label: int) -> Solution:
    signs, costs = task.problem.signs(label), task.problem.costs(label, task.C)
    if task.l1:
        return solve_l1(task.columns or _columns(rows), signs, costs, task.tol)
    solution = solve_dual(rows, signs, costs, task.squared, task.tol, task.problem.seed)
    if solution.converged:
        return solution
    return finish(rows, signs, costs, task.squared, task.tol, solution)


def _columns(rows: Rows) -> Rows:
    count = rows.height
    ones = Rows(offsets([count]), np.arange(count, dtype=np.uint32), np.ones(count, "f4"), count)
    return stack([rows.transposed(), ones])
