"""Reading a corpus into tokens, batch by batch, so that its text is never all in memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from textsvm.config.text_settings import TextSettings
from textsvm.corpus.records import Batch, Corpus, Shard, notify
from textsvm.errors import DataError
from textsvm.numerics.rows import Rows, stack
from textsvm.runtime import memory
from textsvm.runtime.parallel import cluster, spread, threaded
from textsvm.runtime.progress import stage
from textsvm.text.tokens import Piece, Tokens, merge, pieces_of, scan

_Read = tuple[list[Batch], list[Piece]]


def read_documents(corpus: Corpus, text: TextSettings) -> tuple[Batch, Tokens | Rows]:
    """One batch with everything but the documents, and the documents as tokens or vectors."""
    with stage("Reading"):
        if cluster.get() and len(corpus.shards) > 1:
            shards = []
            for shard, notices in spread(
                _read_elsewhere, (corpus, text), range(len(corpus.shards))
            ):
                shards.append(shard)
                for notice in notices:
                    notify(corpus.notices, notice)
        else:
            shards = [_read_shard(text, corpus.batches)]
        batches = [batch for found, _ in shards for batch in found]
        if not any(batch.ids for batch in batches):
            raise DataError(f"{corpus.name}: there are no documents. Is this the right file?")
        whole = Batch(
            ids=_joined(batch.ids for batch in batches),
            documents=(),
            labels=_joined(batch.labels for batch in batches),
            groups=_joined(batch.groups for batch in batches),
            dates=_joined(batch.dates for batch in batches),
        )
        for column in (whole.labels, whole.groups, whole.dates):
            if column and len(column) != len(whole.ids):
                raise DataError(f"{corpus.name}: its files differ in their columns. Align them.")
        if vectors := [batch.documents for batch in batches if isinstance(batch.documents, Rows)]:
            return whole, stack(vectors)
        pieces = [piece for _, found in shards for piece in found]
        del shards
        return whole, merge(pieces)


def _read_elsewhere(job: tuple[Corpus, TextSettings], number: int) -> tuple[_Read, list[str]]:
    """A worker has its own copy of the corpus, so what it notices has to travel back."""
    corpus, text = job
    return _read_shard(text, corpus.shards[number]), corpus.notices


def _read_shard(text: TextSettings, shard: Shard) -> _Read:
    batches, pieces, words = [], [], 0

    def texts() -> Iterator[Sequence[str]]:
        for batch in shard():
            if isinstance(batch.documents, Rows):
                batches.append(batch)
            else:
                batches.append(replace(batch, documents=()))
                yield from pieces_of(batch.documents)

    for piece in threaded(partial(scan, text), texts()):
        pieces.append(piece)
        words += len(piece.stream)
        remedy = "Train on a sample of the documents, or set text.strip to shorten them."
        memory.require(4 * words, f"Counting the first {words:,} words", remedy)
    return batches, pieces


def _joined(columns: Iterable[Sequence | None]) -> list:
    return list(chain.from_iterable(column or () for column in columns))
