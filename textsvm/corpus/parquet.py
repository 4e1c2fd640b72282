"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow.parquet import ParquetFile

from textsvm.corpus.records import BATCH_SIZE
from textsvm.corpus.table import Chunk, Table
from textsvm.errors import DataError


@contextmanager
def _opened(path: Path) -> Iterator[ParquetFile]:
    try:
        with ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except (pyarrow.ArrowException, OSError) as error:
        raise DataError(
            f"{path}: this is not a whole Parquet file ({error}). Write it again."
        ) from error


def parquet_table(path: Path) -> Table:
    with _opened(path) as file:
        header = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
    return Table(str(path), list(dict.fromkeys(header)), partial(_chunks, path.absolute()))


def _chunks(path: Path) -> Iterator[Chunk]:
    with _opened(path) as file:
        about, first = file.metadata, 1
        size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        step = min(about.num_rows * BATCH_SIZE // max(size, 1) + 1, 20_000)
        for batch in file.iter_batches(step, use_threads=False):
            batch.validate(full=True)
            yield Chunk(range(first, first + len(batch)), partial(_column, batch))
            first += len(batch)


def _column(batch: pyarrow.RecordBatch, name: str) -> list[Any]:
    return list(batch.column(batch.schema.names.index(name)).to_pylist())
