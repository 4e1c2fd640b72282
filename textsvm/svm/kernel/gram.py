"""The kernel matrix of a set of documents, within a memory budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np

from textsvm.numerics.rows import Rows
from textsvm.numerics.simd import LANES, lanes
from textsvm.runtime.parallel import thread_count, threaded
from textsvm.svm.kernel import kernel_loops as loops
from textsvm.svm.kernel.kernels import Kernel, as_table, diagonal
from textsvm.svm.problem import Problem, View, restrict

#: A term in this share of the documents adds up faster as a dense column than as postings.
_COMMON = 1 / 6
#: In a matrix with this share of its cells filled, every column counts as common.
_DENSE = 0.1
#: Float32 is worth its rounding for a matrix of this many columns, and this many entries.
_FEWEST_FLOAT32_COLUMNS, _FEWEST_FLOAT32_ENTRIES = 32, 2**15
#: A kernel magnifies the rounding of a dot product by gamma times the squared length. Up to this
#: factor, float32 sums keep kernel values within about 1e-5.
_GREATEST_MAGNIFICATION = 16
#: About how many multiplications one compiled call may take: some tenths of a second.
_WORK = 5e8
#: The most rows in a thread's task.
_BATCH = 240
#: A block of rows with more values than this in each would outgrow the processor's cache.
_VECTORS_AT_ONCE = 2048


@dataclass(frozen=True)
class Gram:
    rows: Rows
    index: loops.Index
    cache: loops.Cache
    diagonal: np.ndarray
    #: How many rows one compiled call may compute.
    batch: int


def is_dense(rows: Rows) -> bool:
    return len(rows.data) >= _DENSE * rows.height * rows.width


def index_documents(rows: Rows, kernel: Kernel, *, exact: bool = False) -> loops.Index:
    """Arrange documents so that others can be compared with all of them at once.

    Where the matrix is large and well scaled, values are computed in float32, which is several
    times as fast. `exact` forbids that.
    """
    norms, frequencies = rows.squared_lengths(), rows.column_counts()
    gamma = max((part.gamma for part in kernel if part.name != "linear"), default=0)
    in_float32 = (
        not exact
        and rows.width >= _FEWEST_FLOAT32_COLUMNS
        and len(rows.data) >= _FEWEST_FLOAT32_ENTRIES
        and gamma * norms.max() <= _GREATEST_MAGNIFICATION
    )
    share = 0 if in_float32 and is_dense(rows) else _COMMON
    common = np.flatnonzero(frequencies > share * rows.height)
    return _arrange(rows, as_table(kernel), norms, common, in_float32)


def _arrange(
    rows: Rows, table: np.ndarray, norms: np.ndarray, common: np.ndarray, in_float32: bool
) -> loops.Index:
    common_number = np.full(rows.width, -1, np.int64)
    common_number[common] = np.arange(len(common))
    dense, panels = np.empty((0, 0), np.float32), np.empty((0, 0, LANES), np.float32)
    if in_float32:
        count = ceil(rows.height / LANES)
        panels = lanes(count * len(common)).reshape(count, len(common), LANES)
        loops.fill_panels(rows, common_number, panels)
        all_common = np.count_nonzero(panels) == len(rows.data)
        postings = (rows.between(0, 0) if all_common else rows).transposed()
        # The more rows share a pass over large panels, the less of it waits for memory.
        block = loops.GROUP * min(len(common) // 16 + 1, 20)
    else:
        postings = rows.transposed()
        dense = postings.take(common).to_scipy().toarray()
        block = min(len(common) // 32 + 1, 16)
    return loops.Index(table, norms, postings, common_number, dense, panels, block)


def batch_size(index: loops.Index, extra: int = 0) -> int:
    """How many rows one call may compute, if each meets every posting and takes `extra` work."""
    passes = 4 * len(index.kernel) + index.kernel[:, 4].sum()
    products = len(index.postings.data) + index.panels.size / 4
    return int(_WORK / (products + passes * len(index.norms) + extra + 1000)) + 1


def weighted_sums(
    rows: Rows, vectors: Rows, weights: np.ndarray, kernel: Kernel, *, exact: bool
) -> np.ndarray:
    """`K(rows, vectors) @ weights.T`, on all threads and without holding K."""
    sums = np.zeros((rows.height, len(weights)))
    for part in slices(vectors.height if rows.height else 0, _VECTORS_AT_ONCE):
        index = index_documents(vectors.between(part.start, part.stop), kernel, exact=exact)
        sum_batch = partial(_sum_batch, index, rows, np.ascontiguousarray(weights[:, part]))
        sums += np.concatenate(list(threaded(sum_batch, batches(rows.height, index))))
    return sums


def _sum_batch(index: loops.Index, rows: Rows, weights: np.ndarray, span: slice) -> np.ndarray:
    sums = np.empty((span.stop - span.start, len(weights)))
    loops.expand_all(index, rows.between(span.start, span.stop), weights, sums)
    return sums


def batches(count: int, index: loops.Index, extra: int = 0) -> Iterator[slice]:
    """Runs of rows to hand to threads: whole blocks, and few enough for Ctrl-C to be heard."""
    return slices(count, ceil(min(batch_size(index, extra), _BATCH) / index.block) * index.block)


def slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def whole_size(documents: int) -> int:
    """The bytes that a whole kernel matrix takes."""
    return 4 * documents**2


def cache_memory(documents: int, budget: float) -> np.ndarray:
    """Room for as many rows as fit in `budget` bytes. It becomes resident only as it is filled."""
    slots = max(2, int(min(budget / (4 * documents), documents)))  # A step needs two rows.
    return np.empty(slots * documents, np.float32)


def _empty_cache(memory: np.ndarray, documents: int) -> loops.Cache:
    slots = min(memory.size // documents, documents)
    values = memory.reshape(-1)[: slots * documents].reshape(slots, documents)
    return loops.Cache(
        values, np.full(documents, -1), np.full(slots, -1), np.zeros(slots, np.int64)
    )


def on_demand(rows: Rows, kernel: Kernel, budget: float, index: loops.Index | None = None) -> Gram:
    """A matrix whose rows are computed when first needed, and cached in `budget` bytes."""
    index = index or index_documents(rows, kernel)
    return cached_in(cache_memory(rows.height, budget), rows, kernel, index)


def cached_in(memory: np.ndarray, rows: Rows, kernel: Kernel, index: loops.Index) -> Gram:
    """As `on_demand`, in memory from `cache_memory` that an earlier matrix may have used."""
    cache = _empty_cache(memory, rows.height)
    return Gram(rows, index, cache, diagonal(kernel, index.norms), batch_size(index))


def narrowed(gram: Gram, documents: np.ndarray) -> Gram:
    """The same values for a few documents. It takes over `gram`'s cache, and leaves that empty."""
    rows, index, cache, size = gram.rows.take(documents), gram.index, gram.cache, len(documents)
    cache.slot_of[:], cache.owner[:], cache.used[:] = -1, -1, 0
    common = np.flatnonzero(index.common_number >= 0)  # The same as before, to add up alike.
    index = _arrange(rows, index.kernel, index.norms[documents], common, len(index.panels) > 0)
    return Gram(rows, index, _empty_cache(cache.values, size), gram.diagonal[documents], gram.batch)


def prefill(gram: Gram, documents: np.ndarray) -> None:
    """Compute these documents' rows into an empty cache, as many as fit, on all threads.

    Rows that are computed together share each pass over the index, so this is much faster than
    computing them one by one when they are needed.
    """
    cache = gram.cache
    documents = documents[: len(cache.values)]

    def fill(span: slice) -> None:
        loops.fill_rows(gram.index, gram.rows.take(documents[span]), 0, cache.values[span])

    list(threaded(fill, batches(len(documents), gram.index)))
    slots = np.arange(len(documents))
    cache.slot_of[documents], cache.owner[slots], cache.used[slots] = slots, documents, 1


def precomputed(rows: Rows, kernel: Kernel, *, exact: bool = False) -> Gram:
    """The whole matrix. Any number of solvers may read it at once."""
    index = index_documents(rows, kernel, exact=exact)
    gram = on_demand(rows, kernel, whole_size(rows.height), index)
    prefill(gram, np.arange(rows.height))
    return gram


class GramPool:
    """A matrix on demand for each thread. Labels without a view inherit each other's rows."""

    def __init__(self, problem: Problem, kernel: Kernel, budget: float, *, exact: bool) -> None:
        """`budget` is for each thread."""
        self._rows, self._kernel, self._budget = problem.rows, kernel, budget
        self._index_of = partial(index_documents, kernel=kernel, exact=exact)
        self._shared_index = None if problem.view else self._index_of(problem.rows)
        self._idle: list[Gram] = []

    @contextmanager
    def borrow(self, view: View | None) -> Iterator[Gram]:
        if view:
            rows = restrict(self._rows, view)
            yield on_demand(rows, self._kernel, self._budget, self._index_of(rows))
            return
        try:
            gram = self._idle.pop()
        except IndexError:
            gram = on_demand(self._rows, self._kernel, self._budget, self._shared_index)
        yield gram
        self._idle.append(gram)


def thread_budget(problem: Problem, cache_size: float) -> float:
    """Each working thread's bytes, out of `cache_size` megabytes."""
    return cache_size * 2**20 / min(thread_count(), problem.label_count)
