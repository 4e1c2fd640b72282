"""Vectors that come with the texts: in a column, or in a `.npy` file with a row for each text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from textsvm.corpus.streams import reading
from textsvm.corpus.table import Chunk, SourceTable
from textsvm.errors import DataError

_PUNCTUATION = str.maketrans("[](){},;", " " * 8)


@dataclass(frozen=True)
class ColumnEmbeddings:
    table: SourceTable
    column: str
    width: int

    def read(self, chunk: Chunk, rows: Sequence[int]) -> np.ndarray:
        vectors = np.empty((len(chunk.places), self.width), np.float32)
        for row, cell in enumerate(chunk.column(self.column)):
            vector = _vector(cell)
            if len(vector) != self.width:
                found = f"{len(vector):,} numbers" if len(vector) else "no list of finite numbers"
                raise DataError(
                    f"{self.table.place(chunk, row)}: '{self.column}' holds {found}. Give each "
                    f"document {self.width:,} numbers, as in [0.1, -0.2, ...]."
                )
            vectors[row] = vector
        return vectors

    def check_count(self, count: int) -> None:
        """A column has a cell in every row."""


@dataclass(frozen=True)
class FileEmbeddings:
    table: SourceTable
    path: str
    width: int

    def read(self, chunk: Chunk, rows: Sequence[int]) -> np.ndarray:
        """`rows` are the chunk's positions among all the table's rows, counted from 0."""
        stored = _mapped(self.path)
        if rows[-1] >= len(stored):
            raise self._mismatch(len(stored), "more")
        return checked_embeddings(stored[np.asarray(rows)], self.path, rows)

    def check_count(self, count: int) -> None:
        if (stored := len(_mapped(self.path))) != count:
            raise self._mismatch(stored, f"{count:,}")

    def _mismatch(self, stored: int, rows: str) -> DataError:
        return DataError(
            f"{self.path} has {stored:,} rows, and {self.table.name} has {rows}. Give a vector "
            "for each row in order, also for those without text or label."
        )


Embeddings = ColumnEmbeddings | FileEmbeddings


def column_embeddings(table: SourceTable, first: Chunk, column: str) -> ColumnEmbeddings:
    width = next(filter(None, (len(_vector(cell)) for cell in first.column(column))), 0)
    if not width:
        raise DataError(
            f"{table.name}: '{column}' holds no vectors. Name a column of lists of numbers, such "
            "as [0.1, -0.2], with --vectors (data.vectors)."
        )
    return ColumnEmbeddings(table, column, width)


def file_embeddings(table: SourceTable, path: str) -> FileEmbeddings:
    return FileEmbeddings(table, path, _mapped(path).shape[1])


def checked_embeddings(values: Any, name: str, rows: Sequence[int] | None = None) -> np.ndarray:
    """A matrix of finite 32-bit floats. `rows` are the numbers by which a message names them."""
    try:
        with np.errstate(over="ignore"):
            matrix = np.ascontiguousarray(values, np.float32)
    except (ValueError, TypeError):
        matrix = np.empty(0, np.float32)
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise DataError(f"{name}: expected a matrix of numbers, with a row for each document.")
    if len(bad := np.flatnonzero(~np.isfinite(matrix).all(axis=1))):
        row = bad[0] if rows is None else rows[bad[0]]
        raise DataError(f"{name}[{row}] holds a number that is not finite. Compute it again.")
    return matrix


def _vector(cell: Any) -> np.ndarray:
    """A cell's numbers, or none if any of them is not a finite number."""
    parts = cell.translate(_PUNCTUATION).split() if isinstance(cell, str) else cell
    try:
        return checked_embeddings([parts], "")[0]
    except DataError:
        return np.empty(0)


def _mapped(path: str) -> np.ndarray:
    try:
        with reading(path):
            stored = np.lib.format.open_memmap(path, mode="r")
    except DataError:
        raise
    except ValueError as error:
        raise DataError(
            f"{path}: this is no array of numbers from numpy.save ({error})."
        ) from error
    if stored.ndim != 2 or not stored.shape[1] or stored.dtype.kind not in "fiu":
        raise DataError(f"{path}: expected a matrix of numbers, with a row for each document.")
    return stored
