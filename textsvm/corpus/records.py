"""What every reader yields, and what the pipeline asks of a corpus."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from textsvm.corpus.layout import Layout

if TYPE_CHECKING:
    from textsvm.numerics.rows import Rows

#: About how much text a batch holds.
BATCH_SIZE = 2**22
#: The most characters in one document: about ten times the length of the Bible.
LONGEST_DOCUMENT = 50_000_000


@dataclass(frozen=True)
class Batch:
    """Consecutive documents, a few megabytes of them. The lists run in step."""

    ids: Sequence[str]
    #: Texts or, for numeric data, ready vectors.
    documents: "Sequence[str] | Rows"
    #: Each document's labels as typed, less surrounding spaces. None if the corpus has none.
    labels: Sequence[tuple[str, ...]] | None = None
    groups: Sequence[str] | None = None
    #: Numbers that rise with time.
    dates: Sequence[float] | None = None
    #: A table's columns, as the file has them, and a model's feature columns under its names.
    #: They include the texts, so whoever keeps a batch should keep only the columns it needs.
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: If asked for, a workbook's number formats, such as `00000` or `0%`, for the columns that
    #: have any. None stands for the general format.
    number_formats: Mapping[str, Sequence[str | None]] = field(default_factory=dict)


@dataclass(frozen=True)
class Expected:
    """What a model was trained on, which says how to read the documents that it is applied to."""

    layout: Layout = field(default_factory=Layout)
    labels: Sequence[str] = ()


#: Reads one part of a corpus, from its start, each time that it is called. It pickles small.
Shard = Callable[[], Iterator[Batch]]


@dataclass(frozen=True)
class Corpus:
    """Documents that can be read any number of times."""

    name: str
    shards: Sequence[Shard]
    layout: Layout = field(default_factory=Layout)
    #: What a user should know about the reading; whole once the corpus has been read.
    notices: list[str] = field(default_factory=list)

    def batches(self) -> Iterator[Batch]:
        for shard in self.shards:
            yield from shard()


def notify(notices: list[str], notice: str) -> None:
    """Add a notice once, however often the corpus is read."""
    if notice not in notices:
        notices.append(notice)
