"""Sparse rows in the one layout that compiled code reads."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from textsvm.errors import DataError

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class Rows(NamedTuple):
    """A CSR matrix with fixed types. A row names a column at most once, in any order.

    Row `i` is `indices[indptr[i]:indptr[i + 1]]` with the same slice of `data`.
    """

    indptr: np.ndarray  # int64
    indices: np.ndarray  # uint32: unsigned, so that compiled code need not test for negatives
    data: np.ndarray  # float32
    width: int

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    def row(self, i: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns and values of one row."""
        span = slice(self.indptr[i], self.indptr[i + 1])
        return self.indices[span], self.data[span]

    def between(self, start: int, stop: int) -> "Rows":
        """A view of consecutive rows."""
        indptr = self.indptr[start : stop + 1]
        span = slice(indptr[0], indptr[-1])
        return Rows(indptr - indptr[0], self.indices[span], self.data[span], self.width)

    def take(self, rows: np.ndarray) -> "Rows":
        """A copy of the rows with these numbers."""
        return _fixed_types(self.to_scipy()[rows])

    def transposed(self) -> "Rows":
        """The columns as rows, each in rising order."""
        return _fixed_types(self.to_scipy().T.tocsr())

    def to_scipy(self) -> "csr_matrix":
        """The same memory as a SciPy matrix."""
        from scipy.sparse import csr_matrix

        arrays = (self.data, self.indices.view(np.int32), self.indptr)
        return csr_matrix(arrays, shape=(self.height, self.width))

    def to_mask(self) -> np.ndarray:
        """A dense boolean matrix of the places that are filled."""
        mask = np.zeros((self.height, self.width), bool)
        mask[np.repeat(np.arange(self.height), np.diff(self.indptr)), self.indices] = True
        return mask


def _fixed_types(matrix: "csr_matrix") -> Rows:
    return Rows(
        np.require(matrix.indptr, np.int64, "CW"),
        np.require(matrix.indices, np.int32, "CW").view(np.uint32),
        np.require(matrix.data, np.float32, "CW"),
        int(matrix.shape[1]),
    )


def as_rows(matrix: Any) -> Rows:
    """Check a dense or sparse matrix from outside, and bring it into the layout."""
    from scipy.sparse import csr_matrix

    matrix = csr_matrix(matrix)
    try:
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise DataError(f"The sparse matrix is damaged: {error}.") from error
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    with np.errstate(over="ignore"):
        rows = _fixed_types(matrix)
    if not np.isfinite(rows.data).all():
        raise DataError("The matrix holds NaN, infinity or a value beyond 3e38. Rescale it.")
    return rows


def offsets(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where consecutive pieces of these lengths start, followed by where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def stack(parts: Sequence[Rows]) -> Rows:
    """One matrix of all the parts' rows, as wide as the widest part."""
    if len(parts) == 1:
        return parts[0]
    return Rows(
        offsets(np.concatenate([np.diff(part.indptr) for part in parts])),
        np.concatenate([part.indices for part in parts]),
        np.concatenate([part.data for part in parts]),
        max(part.width for part in parts),
    )
