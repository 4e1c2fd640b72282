"""What every reader yields, and what the pipeline asks of a corpus."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from textsvm.rows import Rows


@dataclass(frozen=True)
class Batch:
    """Consecutive documents, a few megabytes of them. The lists run in step."""

    ids: Sequence[str]
    #: Texts or, for numeric data, ready vectors.
    documents: Sequence[str] | Rows
    #: Each document's labels as typed, less surrounding spaces. None if the corpus has none.
    labels: Sequence[tuple[str, ...]] | None = None
    groups: Sequence[str] | None = None
    #: Numbers that rise with time.
    dates: Sequence[float] | None = None


#: Reads one part of a corpus, from its start, each time that it is called. It pickles small.
Shard = Callable[[], Iterator[Batch]]


@dataclass(frozen=True)
class Corpus:
    """Documents that can be read any number of times."""

    name: str
    shards: Sequence[Shard]
    #: What the reader found, as JSON values; a model remembers `text_columns`.
    layout: dict[str, Any] = field(default_factory=dict)
    #: What a user should know about the reading; whole once the corpus has been read.
    notices: list[str] = field(default_factory=list)

    def batches(self) -> Iterator[Batch]:
        for shard in self.shards:
            yield from shard()
