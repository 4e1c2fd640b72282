"""The kernel matrix of a set of documents, within a memory budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from textsvm.numerics.rows import Rows
from textsvm.runtime.parallel import thread_count, threaded
from textsvm.svm.kernel import kernel_loops as loops
from textsvm.svm.kernel.kernels import Kernel, as_table, diagonal
from textsvm.svm.problem import Problem, View, restrict

#: A term in this share of the documents adds up faster as a dense column than as postings.
_COMMON = 1 / 6
#: About how many multiplications one compiled call may take: some tenths of a second.
_WORK = 5e8


@dataclass(frozen=True)
class Gram:
    rows: Rows
    index: loops.Index
    cache: loops.Cache
    diagonal: np.ndarray
    #: How many rows one compiled call may compute.
    batch: int


def index_documents(rows: Rows, kernel: Kernel) -> loops.Index:
    postings = rows.transposed()
    common = np.flatnonzero(np.diff(postings.indptr) > _COMMON * rows.height)
    dense_row = np.full(rows.width, -1, np.int64)
    dense_row[common] = np.arange(len(common))
    dense = postings.take(common).to_scipy().toarray()
    squares = np.square(postings.data, dtype=np.float64)
    norms = np.bincount(postings.indices, squares, rows.height).astype(np.float64)
    block = min(len(common) // 32 + 1, 16)
    return loops.Index(as_table(kernel), norms, postings, dense, dense_row, block)


def batch_size(index: loops.Index, extra: int = 0) -> int:
    """How many rows one call may compute, if each meets every posting and takes `extra` work."""
    passes = 4 * len(index.kernel) + index.kernel[:, 4].sum()
    return int(_WORK / (len(index.postings.data) + passes * len(index.norms) + extra + 1000)) + 1


def slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def whole_size(documents: int) -> int:
    """The bytes that a whole kernel matrix takes."""
    return 4 * documents**2


def _empty_cache(values: np.ndarray) -> loops.Cache:
    slots, documents = values.shape
    return loops.Cache(
        values, np.full(documents, -1), np.full(slots, -1), np.zeros(slots, np.int64)
    )


def on_demand(rows: Rows, kernel: Kernel, budget: float, index: loops.Index | None = None) -> Gram:
    """A matrix whose rows are computed when first needed, and cached in `budget` bytes."""
    index = index or index_documents(rows, kernel)
    slots = max(2, int(min(budget / (4 * rows.height), rows.height)))  # A step needs two rows.
    cache = _empty_cache(np.empty((slots, rows.height), np.float32))  # Resident only once filled.
    return Gram(rows, index, cache, diagonal(kernel, index.norms), batch_size(index))


def narrowed(gram: Gram, documents: np.ndarray) -> Gram:
    """The same values for a few documents. It takes over `gram`'s cache, and leaves that empty."""
    rows, index, cache, size = gram.rows.take(documents), gram.index, gram.cache, len(documents)
    cache.slot_of[:], cache.owner[:], cache.used[:] = -1, -1, 0
    slots = min(cache.values.size // size, size)
    values = cache.values.reshape(-1)[: slots * size].reshape(slots, size)
    dense = index.dense.take(documents, axis=1)  # The same terms stay dense, to add up alike.
    index = index._replace(norms=index.norms[documents], postings=rows.transposed(), dense=dense)
    return Gram(rows, index, _empty_cache(values), gram.diagonal[documents], gram.batch)


def precomputed(rows: Rows, kernel: Kernel) -> Gram:
    """The whole matrix, computed on all threads. Any number of solvers may read it at once."""
    gram = on_demand(rows, kernel, whole_size(rows.height))

    def fill(span: slice) -> None:
        loops.fill_rows(gram.index, gram.rows, span.start, gram.cache.values[span])

    list(threaded(fill, slices(rows.height, min(gram.batch, 256))))
    gram.cache.slot_of[:] = np.arange(rows.height)
    return gram


class GramPool:
    """A matrix on demand for each thread. Labels without a view inherit each other's rows."""

    def __init__(self, problem: Problem, kernel: Kernel, budget: float) -> None:
        """`budget` is for all threads together."""
        self._rows, self._kernel = problem.rows, kernel
        self._budget = budget / min(thread_count(), problem.label_count)
        self._index = None if problem.view else index_documents(problem.rows, kernel)
        self._idle: list[Gram] = []

    @contextmanager
    def borrow(self, view: View | None) -> Iterator[Gram]:
        if view:
            yield on_demand(restrict(self._rows, view), self._kernel, self._budget)
            return
        try:
            gram = self._idle.pop()
        except IndexError:
            gram = on_demand(self._rows, self._kernel, self._budget, self._index)
        yield gram
        self._idle.append(gram)
