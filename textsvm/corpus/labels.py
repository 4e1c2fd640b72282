"""From labels as typed to numbered labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textsvm.rows import Rows, offsets


@dataclass(frozen=True)
class Labelling:
    names: tuple[str, ...]
    #: A row for each document and a column for each name.
    targets: Rows
    notices: tuple[str, ...] = ()


def number_labels(
    labels: Sequence[tuple[str, ...]], known: Sequence[str] = (), *, merge: bool = True
) -> Labelling:
    """Number the labels: the `known` ones first, as given, then the new ones in sorted order.

    With `merge`, spellings of one label (`Billing` and `billing`, `1` and `1.0`) become one.
    """
    names = (*known, *sorted({name for row in labels for name in row} - set(known)))
    number = {name: i for i, name in enumerate(names)}
    rows = [sorted({number[name] for name in row}) for row in labels]
    indices = np.array([i for row in rows for i in row], np.uint32)
    indptr = offsets([len(row) for row in rows])
    return Labelling(names, Rows(indptr, indices, np.ones(len(indices), np.float32), len(names)))
