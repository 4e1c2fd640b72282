"""Documents that come from Python or from a request, checked against what a model takes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from textsvm.categorize.model import Model
from textsvm.corpus import Batch
from textsvm.corpus.embeddings import checked_embeddings
from textsvm.corpus.in_memory import checked_texts, is_missing
from textsvm.corpus.messages import quoted
from textsvm.corpus.table import name_key
from textsvm.errors import DataError


def batch_for(
    model: Model,
    texts: Iterable[str],
    columns: Mapping[str, Sequence[Any]] | None = None,
    vectors: Any = None,
) -> Batch:
    """Columns and vectors that the model does not take are passed over."""
    documents = checked_texts(texts)
    return Batch(
        ids=list(map(str, range(1, len(documents) + 1))),
        documents=documents,
        columns=_feature_columns(model, columns or {}, len(documents)),
        embeddings=_embeddings(model, vectors, len(documents)),
    )


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The column of this name or, as in files, one that differs only in case or spacing."""
    alike = [column for column in columns if name_key(column) == name_key(name)]
    return name if name in alike else next(iter(alike), None)


def _feature_columns(
    model: Model, columns: Mapping[str, Sequence[Any]], count: int
) -> dict[str, list[Any]]:
    found = {}
    for name in model.layout.feature_columns:
        if (column := find_column(name, columns)) is None:
            raise DataError(
                f"The model also takes the columns {quoted(model.layout.feature_columns)}, and "
                f"'{name}' is missing. Give it beside the texts."
            )
        if len(cells := columns[column]) != count:
            raise DataError(
                f"There are {count:,} texts but {len(cells):,} values of '{name}'. "
                "Give one for each."
            )
        found[name] = [None if is_missing(cell) else cell for cell in cells]
    return found


def _embeddings(model: Model, vectors: Any, count: int) -> np.ndarray | None:
    if not (width := model.layout.embedding_width):
        return None
    if vectors is None:
        raise DataError(
            "The model learned from vectors that came with its texts. Give these texts' too, as "
            "`vectors`."
        )
    if not count:
        return np.empty((0, width), np.float32)
    matrix = checked_embeddings(vectors, "vectors")
    if matrix.shape != (count, width):
        raise DataError(
            f"There are {len(matrix):,} vectors of {matrix.shape[1]:,} numbers. Give one of "
            f"{width:,} numbers for each of the {count:,} texts."
        )
    return matrix
