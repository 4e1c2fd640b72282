"""The block of ready vectors, as a LIBSVM file holds them. They are taken as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from textsvm.config import Settings
from textsvm.errors import DataError
from textsvm.features.block import Block
from textsvm.features.document_set import Documents
from textsvm.numerics.rows import Rows, checked, offsets


class Renumbered(NamedTuple):
    vectors: Rows
    #: The file's own index for each column, rising.
    indices: np.ndarray


@dataclass(frozen=True)
class VectorBlock(Block[Renumbered]):
    indices: np.ndarray

    @classmethod
    def prepare_training(cls, documents: Documents, settings: Settings) -> Renumbered | None:
        if (vectors := documents.vectors) is None:
            return None
        # Hashed features use a few indices out of millions, and a model needs only those.
        if vectors.width > max(len(vectors.indices), 1000):
            return cls(np.unique(vectors.indices)).prepare(documents)
        return Renumbered(vectors, np.arange(vectors.width, dtype=np.uint32))

    @classmethod
    def fit(cls, prepared: Renumbered, settings: Settings, rows: np.ndarray | None) -> Self:
        return cls(prepared.indices)

    def prepare(self, documents: Documents) -> Renumbered:
        if (vectors := documents.vectors) is None:
            raise DataError(
                f"{documents.name}: the model reads vectors, not text. Give it a LIBSVM file."
            )
        known = np.isin(vectors.indices, self.indices)
        columns = np.searchsorted(self.indices, vectors.indices[known]).astype(np.uint32)
        kept = Rows(offsets(known)[vectors.indptr], columns, vectors.data[known], self.width)
        return Renumbered(kept, self.indices)

    def transform(self, prepared: Renumbered, rows: np.ndarray | None = None) -> Rows:
        return prepared.vectors if rows is None else prepared.vectors.take(rows)

    @property
    def width(self) -> int:
        return len(self.indices)

    def column_names(self, columns: Sequence[int]) -> list[str]:
        return [f"#{self.indices[column]}" for column in columns]

    def arrays(self) -> dict[str, np.ndarray]:
        return {"indices": self.indices}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings) -> Self:
        return cls(checked(arrays["indices"], np.uint32, None))
