"""The part of a sparse matrix that one node of a tree needs."""

import numpy as np

from textsvm.numerics.jit import compiled
from textsvm.numerics.rows import Rows


def submatrix(rows: Rows, chosen: np.ndarray) -> tuple[Rows, np.ndarray]:
    """A copy of the chosen rows without their empty columns, and the rising columns that are left.

    A node's weights then fit the processor's cache, however wide the whole matrix is.
    """
    part = rows.take(chosen)
    columns = _renumber(part.indices, rows.width)
    return part._replace(width=len(columns)), columns


@compiled
def _renumber(indices: np.ndarray, width: int) -> np.ndarray:
    place = np.zeros(width, np.uint32)
    for column in indices:
        place[column] = 1
    columns, count = np.empty(width + 1, np.uint32), 0
    for column in range(width):
        used = place[column]
        place[column], columns[count] = count, column
        count += used
    for at in range(len(indices)):
        indices[at] = place[indices[at]]
    return columns[:count].copy()
