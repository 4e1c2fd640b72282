"""CSV and TSV, with whichever separator the file uses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

from textsvm.corpus.decoding import TextFile
from textsvm.corpus.records import BATCH_SIZE, LONGEST_DOCUMENT
from textsvm.corpus.table import (
    TOP_ROWS,
    Chunk,
    Table,
    extent,
    find_header,
    grid_chunk,
    header_notices,
    known_names,
)
from textsvm.errors import DataError

_SAMPLE_ROWS = 200

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_DOCUMENT))


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True

    def reader(self, lines: Any, *, strict: bool = False) -> Any:
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        options: dict[str, Any] = {"delimiter": self.separator, "quoting": quoting}
        return csv.reader(lines, skipinitialspace=True, strict=strict, **options)

    def sample(self, opening: str, *, strict: bool = False) -> list[list[str]]:
        return list(islice(self.reader(io.StringIO(opening), strict=strict), _SAMPLE_ROWS))


def fit(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, float]:
    """How well a separator split these rows: the names found, and the share of one length."""
    lengths = Counter(len(row) for row in rows if extent(row))
    names = max((known_names(row, wanted) for row in rows[:TOP_ROWS] if len(row) > 1), default=0)
    most = max((count for length, count in lengths.items() if length > 1), default=0)
    return names, most / max(lengths.total(), 1)


def find_dialect(opening: str, separator: str | None, wanted: Collection[str]) -> Dialect:
    if separator is None and (stated := re.match(r'"?sep=([,;|\t])', opening)):
        separator = stated[1]
    dialects = [Dialect(candidate) for candidate in separator or ",\t;|"]
    dialect = max(dialects, key=lambda dialect: fit(dialect.sample(opening), wanted))
    if dialect.separator == "\t":
        # Many programs write tabs without quoting, and their texts may start with a quote.
        try:
            dialect.sample(opening, strict=True)
        except csv.Error:
            lines = [line.split("\t") for line in opening.split("\n")[:_SAMPLE_ROWS]]
            return replace(dialect, quoted=fit(lines, wanted)[1] < 0.95)
    return dialect


def delimited_table(
    file: TextFile, opening: str, dialect: Dialect, wanted: Collection[str]
) -> Table:
    header, skip = find_header(dialect.sample(opening), wanted)
    chunks = partial(_chunks, file, dialect, header, skip)
    return Table(file.name, header, chunks, notices=header_notices(file.name, header))


def _chunks(file: TextFile, dialect: Dialect, header: list[str], skip: int) -> Iterator[Chunk]:
    """PyArrow parses a large file for as long as its rows are regular, and `csv` all else."""
    blocks: Iterator[str] = (block for _, block in file.blocks())
    row, text = 1, next(blocks, "")
    for block in blocks:
        end = _last_record_end(text) if dialect.quoted else len(text)
        chunk = _regular_chunk(text[:end], dialect, header, row, max(skip + 1 - row, 0))
        if chunk is None:
            blocks = chain([block], blocks)
            break
        yield chunk
        row, text = int(chunk.places[-1]) + 1, text[end:] + block
    yield from _any_chunks(file.name, chain([text], blocks), dialect, header, row, skip)


def _last_record_end(text: str) -> int:
    """The end of the last line that leaves no quote open."""
    end, quotes = len(text), text.count('"')
    while quotes % 2:
        start = text.rfind("\n", 0, text.rfind('"', 0, end)) + 1
        quotes -= text.count('"', start, end)
        end = start
    return end


def _regular_chunk(
    text: str, dialect: Dialect, header: list[str], first: int, skip: int
) -> Chunk | None:
    import pyarrow
    from pyarrow import csv as arrow_csv

    # Unless this last row comes out by itself, the text stopped inside a quote.
    closing = dialect.separator.join(["end"] * len(header))
    try:
        table = arrow_csv.read_csv(
            pyarrow.py_buffer((text + closing).encode()),
            arrow_csv.ReadOptions(column_names=header, use_threads=False, block_size=2**30),
            arrow_csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quoted and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(header, pyarrow.string())),
        )
    except pyarrow.ArrowInvalid:
        return None
    columns = {name: table[name].to_pylist()[skip:] for name in header}
    if len(table) < skip + 2 or any(cells.pop() != "end" for cells in columns.values()):
        return None
    spaced = any(cells[0].startswith(" ") for cells in columns.values())
    filled = any(map(all, columns.values())) or all(map(any, zip(*columns.values(), strict=True)))
    if spaced or not filled:
        return None
    return Chunk(range(first + skip, first + len(table) - 1), columns.__getitem__)


def _any_chunks(
    name: str, blocks: Iterator[str], dialect: Dialect, header: list[str], first: int, skip: int
) -> Iterator[Chunk]:
    rows: list[list[str]] = []
    places: list[int] = []
    size, width = 0, len(header)
    for place, row in _records(name, blocks, dialect, first):
        content = "".join(row)
        # In a file of one column, `""` is a document without text.
        if place <= skip or not (content.strip() or width == len(row) == 1):
            continue
        if width == 1:
            row = [f"{dialect.separator} ".join(row[: extent(row)])]
        elif len(row) < width:
            row += [""] * (width - len(row))
        elif len(row) > width and extent(row) > width:
            raise DataError(
                f"{name}, row {place}: there are {extent(row)} cells, but {width} columns. Put "
                f"text that holds {dialect.separator!r} in double quotes, or name the right "
                "separator with --separator (data.separator)."
            )
        rows.append(row)
        places.append(place)
        size += len(content) + 16 * width
        if size > BATCH_SIZE:
            yield grid_chunk(header, rows, places)
            rows, places, size = [], [], 0
    if rows:
        yield grid_chunk(header, rows, places)


def _records(
    name: str, blocks: Iterator[str], dialect: Dialect, place: int
) -> Iterator[tuple[int, list[str]]]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in chain.from_iterable(map(io.StringIO, blocks)):
            taken.append(line)
            yield line
        taken.append("")

    reader = dialect.reader(lines(), strict=True)
    while True:
        try:
            row = next(reader, None)
        except csv.Error as error:
            # Text after a closing quote is harmless within a line; across lines it swallows rows.
            if len(taken) > 1 or len(taken[0]) > LONGEST_DOCUMENT:
                raise DataError(
                    f"{name}, row {place}: a quote is not closed. End the cell with a double "
                    'quote, and write any quote inside it twice ("").'
                ) from error
            row = next(dialect.reader(taken))
        if row is None:
            return
        yield place, row
        taken.clear()
        place += 1
