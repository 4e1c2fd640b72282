"""LIBSVM and SVMlight files: `label[,label...] index:value ...`.

A column keeps the file's own index, so files that count from 0 and from 1 both read rightly.
"""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from textsvm.corpus.layout import Layout
from textsvm.corpus.records import Batch, Corpus
from textsvm.corpus.streams import TextFile
from textsvm.errors import DataError
from textsvm.numerics.rows import Rows, offsets

HIGHEST_INDEX = 50_000_000
_HEAD = re.compile(r"\s*(?:([^\s:]+(?:(?<=,)\s+[^\s:]+)*)(?:\s+|$))?(?:qid:\d+\s*)?")


def libsvm_corpus(file: TextFile, *, labelled: bool) -> Corpus:
    return Corpus(file.name, [partial(_batches, file, labelled)], Layout(vectors=True))


def _batches(file: TextFile, labelled: bool) -> Iterator[Batch]:
    count = 0
    for first, lines in file.lines():
        places, labels, features = [], [], []
        for place, line in enumerate(lines, first):
            content = line.partition("#")[0]
            if content.strip() and (head := _HEAD.match(content)):
                places.append(place)
                labels.append(tuple((head[1] or "").replace(",", " ").split()))
                features.append(content[head.end() :])
        if not places:
            continue
        if (vectors := _vectors(features)) is None:
            bad = next(i for i, line in enumerate(features) if _vectors([line]) is None)
            raise DataError(
                f"{file.name}, line {places[bad]}: expected labels and then pairs such as 3:0.5, "
                f"with finite values and each index once, from 0 to {HIGHEST_INDEX:,}."
            )
        ids = [str(number) for number in range(count + 1, count + len(places) + 1)]
        count += len(places)
        yield Batch(ids, vectors, labels if labelled else None)


def _vectors(lines: list[str]) -> Rows | None:
    """The pairs of these lines as rows, or None if any is malformed."""
    lengths = [line.count(":") for line in lines]
    indptr = offsets(lengths)
    text = " ".join(lines).replace(":", " ").strip()
    try:
        numbers = np.loadtxt([text], ndmin=1, comments=None) if text else np.empty(0)
    except ValueError:
        return None
    if len(numbers) != 2 * indptr[-1] or not (np.abs(numbers) < 3e38).all():
        return None
    indices, values = numbers[::2], numbers[1::2]
    if ((indices < 0) | (indices > HIGHEST_INDEX) | (indices != np.floor(indices))).any():
        return None
    cells = np.repeat(np.arange(len(lines)), lengths) * (HIGHEST_INDEX + 1) + indices
    if not np.diff(np.sort(cells, kind="stable")).all():
        return None
    width = int(indices.max(initial=0)) + 1
    return Rows(indptr, indices.astype(np.uint32), values.astype(np.float32), width)
