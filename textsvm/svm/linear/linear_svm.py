"""A linear SVM for each label against the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from textsvm.numerics.rows import Rows, offsets, stack
from textsvm.numerics.simd import LANES
from textsvm.runtime.parallel import spread
from textsvm.runtime.progress import stage
from textsvm.svm.linear.dual import Solution, solve_dual
from textsvm.svm.linear.dual_lanes import solve_together
from textsvm.svm.linear.primal import finish, solve_l1
from textsvm.svm.problem import Problem, View, restrict

#: How far above the best objective a solution may be, as a share.
TOLERANCE = 8e-4
#: Past this many weights in all, each label keeps only its share of them, the largest.
MAX_WEIGHTS = 100_000_000
#: With more columns, the weights of 16 labels outgrow the processor's cache.
_WIDEST_FOR_LANES = 300_000
#: Under this many entries times labels, handing work out costs more than it saves.
_SMALL = 1_000_000
#: A label's weights, bias and epochs, and whether it converged.
_LabelFit = tuple[Rows, float, int, bool]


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
    count, fits = problem.label_count, []
    # The groups do not depend on the number of threads, and so neither do the results.
    parts = np.array_split(np.arange(count), -(-count // LANES) if _suits_lanes(task) else count)
    groups = [part.tolist() for part in parts]
    results: Iterator[list[_LabelFit]] = map(partial(_fit_group, task), groups)
    if len(problem.rows.data) * count >= _SMALL:
        results = spread(_fit_group, task, groups)
    with stage("Training", count) as advance:
        for group in results:
            fits += group
            advance(len(group))
    weights, bias, epochs, converged = zip(*fits, strict=True)
    unconverged = [label for label, done in enumerate(converged) if not done]
    return LinearFit(stack(weights), np.array(bias, np.float32), np.array(epochs), unconverged)


def _suits_lanes(task: _Task) -> bool:
    problem, width = task.problem, task.problem.rows.width
    if task.l1 or not task.squared or problem.label_count < 8 or width > _WIDEST_FOR_LANES:
        return False
    return problem.view is None or len(problem.view(problem.positives(0)).columns) == width


def _fit_group(task: _Task, labels: list[int]) -> list[_LabelFit]:
    problem = task.problem
    views = [problem.view(problem.positives(label)) if problem.view else None for label in labels]
    if len(labels) == 1:
        return [_fit_label(task, labels[0], views[0])]
    solutions = solve_together(problem, labels, task.C, task.tol, [v.scale for v in views if v])
    return [
        _stored(problem, solution, None) if solution.converged else _fit_label(task, label, view)
        for label, view, solution in zip(labels, views, solutions, strict=True)
    ]


def _fit_label(task: _Task, label: int, view: View | None) -> _LabelFit:
    rows = restrict(task.problem.rows, view) if view else task.problem.rows
    return _stored(task.problem, _solve(task, rows, label), view)


def _stored(problem: Problem, solution: Solution, view: View | None) -> _LabelFit:
    """The weights that are not 0, in the problem's own columns."""
    columns = np.flatnonzero(solution.weights[:-1] != 0)
    values = solution.weights.take(columns)
    if view:
        columns, values = view.columns.take(columns), values * view.scale.take(columns)
    if len(values) > (share := MAX_WEIGHTS // problem.label_count):
        largest = np.sort(np.argpartition(-np.abs(values), share)[:share])
        columns, values = columns[largest], values[largest]
    weights = Rows(offsets([len(columns)]), columns.astype(np.uint32), values, problem.rows.width)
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
