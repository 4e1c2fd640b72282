"""A kernel SVM for each label against the rest, sharing what kernel values they can."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

from textsvm.numerics.rows import Rows, offsets, stack
from textsvm.runtime.progress import stage
from textsvm.svm.kernel.expansion import Expansion
from textsvm.svm.kernel.gram import Gram, GramPool, precomputed, whole_size
from textsvm.svm.kernel.kernels import Kernel
from textsvm.svm.kernel.smo import NoOptimumError, Solution, solve
from textsvm.svm.one_vs_rest import BinaryProblem, fit_labels
from textsvm.svm.problem import Problem, View

#: A tenth of LIBSVM's, which can leave scores 0.03 from the optimum where C is large.
TOLERANCE = 1e-4
#: Megabytes of kernel values: the whole matrix of 16,000 documents.
CACHE_SIZE = 1024.0
#: Fewer labels than this read too few of the rows to repay computing them all.
_MANY_LABELS = 3


@dataclass(frozen=True)
class KernelFit:
    expansion: Expansion
    #: The numbers of the documents that are the expansion's vectors, rising.
    support: np.ndarray
    solutions: list[Solution]

    @property
    def unconverged(self) -> list[int]:
        return [label for label, solution in enumerate(self.solutions) if not solution.converged]


def fit_kernel(
    problem: Problem,
    kernel: Kernel,
    C: float = 1.0,
    loss: str = "hinge",
    tol: float | None = None,
    cache_size: float = CACHE_SIZE,
) -> KernelFit:
    """Train every label, with at most `cache_size` megabytes of kernel values in memory."""
    budget = cache_size * 2**20
    fit = partial(_fit_label, C=C, squared=loss == "squared_hinge", tol=tol or TOLERANCE)
    shared = problem.view is None and problem.label_count >= _MANY_LABELS
    if shared and whole_size(problem.rows.height) <= budget:
        with stage("Training"):
            whole = precomputed(problem.rows, kernel)
        # A whole matrix would take longer to send to a cluster than to solve here.
        fits = fit_labels(problem, partial(fit, matrices=whole), place="threads")
    else:
        fits = fit_labels(problem, partial(fit, matrices=GramPool(problem, kernel, budget)))
    solutions, views = map(list, zip(*fits, strict=True))
    return _gather(problem.rows, kernel, solutions, views)


def _fit_label(
    binary: BinaryProblem, *, matrices: Gram | GramPool, C: float, squared: bool, tol: float
) -> tuple[Solution, View | None]:
    view = binary.view
    with matrices.borrow(view) if isinstance(matrices, GramPool) else nullcontext(matrices) as gram:
        try:
            return solve(gram, binary.signs, binary.costs(C), squared, tol), view
        except NoOptimumError as error:
            error.label = binary.label
            raise


def _gather(
    rows: Rows, kernel: Kernel, solutions: list[Solution], views: list[View | None]
) -> KernelFit:
    documents = np.concatenate([solution.support for solution in solutions])
    support, numbers = np.unique(documents, return_inverse=True)
    beta = np.concatenate([solution.beta for solution in solutions])
    starts = offsets([len(solution.support) for solution in solutions])
    machines = Rows(starts, numbers.astype(np.uint32), np.sign(beta).astype("f4"), len(support))
    bias = np.array([solution.bias for solution in solutions], np.float64)
    seen = [Rows(offsets([len(v.columns)]), v.columns, v.scale, rows.width) for v in views if v]
    expansion = Expansion(
        kernel, rows.take(support), machines, np.abs(beta), bias, stack(seen) if seen else None
    )
    return KernelFit(expansion, support, solutions)
