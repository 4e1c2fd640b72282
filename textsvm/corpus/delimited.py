"""CSV and TSV, with whichever separator the file uses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, repeat
from typing import Any

from textsvm.corpus.records import BATCH_SIZE, LONGEST_DOCUMENT
from textsvm.corpus.streams import TextFile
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
    # On a tie the tab wins, as texts seldom hold one.
    candidates = separator or ("\t,;|" if "\t" in opening.partition("\n")[0] else ",\t;|")
    dialects = [Dialect(candidate) for candidate in candidates]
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
    above = list(islice(_records(file.name, [opening], dialect, 1), skip))
    line = 1 + sum(lines for _, _, lines in above)
    # Files that were joined end to end repeat their header.
    repeated = above[-1][1] if above and len(header) > 1 else []
    chunks = partial(_chunks, file, dialect, header, repeated, skip + 1, line)
    return Table(file.name, header, chunks, notices=header_notices(file.name, header))


def _chunks(
    file: TextFile, dialect: Dialect, header: list[str], repeated: list[str], row: int, line: int
) -> Iterator[Chunk]:
    """From this row and line on. Regular blocks are split whole; `csv` reads on from any other."""
    blocks = _from_line(file, line)
    text = ""
    for block in blocks:
        text += block
        # Looking for a quote is many times as fast as counting them.
        quotes = dialect.quoted and '"' in text
        end = _last_record_end(text) if quotes else len(text)
        columns = _regular_columns(text[:end], dialect.separator, len(header), quotes=quotes)
        if not columns or _may_repeat(columns, repeated):
            break
        places = range(row, row + len(columns[0]))
        yield Chunk(places, dict(zip(header, columns, strict=True)).__getitem__)
        row, text = places.stop, text[end:]
    yield from _any_chunks(file.name, chain([text], blocks), dialect, header, repeated, row)


def _from_line(file: TextFile, line: int) -> Iterator[str]:
    for first, block in file.blocks():
        above = max(line - first, 0)
        yield from filter(None, block.split("\n", above)[above:])


def _may_repeat(columns: list[list[str]], row: list[str]) -> bool:
    return bool(row) and all(
        cell in column for cell, column in zip(row[1:], columns[1:], strict=False)
    )


def _last_record_end(text: str) -> int:
    """The end of the last line that leaves no quote open."""
    end, quotes = len(text), text.count('"')
    while quotes % 2:
        start = text.rfind("\n", 0, text.rfind('"', 0, end)) + 1
        quotes -= text.count('"', start, end)
        end = start
    return end


def _regular_columns(text: str, separator: str, width: int, *, quotes: bool) -> list[list[str]]:
    """The columns, if no row is blank or of another width, and quotes only enclose whole cells."""
    pieces = text.split('"') if quotes else [text]
    # In the outline each stretch between quotes is one quote, and each line feed is a cell.
    outline = '"'.join(pieces[::2])
    marked = outline.replace("\n", f"{separator}\n{separator}")
    rows, cells = (len(marked) - len(outline)) // 2, marked.split(separator)
    if cells.pop() or not rows or len(cells) != rows * (width + 1):
        return []
    if cells[width :: width + 1].count("\n") != rows:
        return []
    del cells[width :: width + 1]
    cells = list(map(str.lstrip, cells, repeat(" ")))
    if quotes and not (cells := _unquoted(cells, pieces[1::2])):
        return []
    columns = [cells[place::width] for place in range(width)]
    filled = any(all(map(str.strip, column)) for column in columns) or all(
        map(str.strip, map("".join, zip(*columns, strict=True)))
    )
    return columns if filled else []


def _unquoted(cells: list[str], stretches: list[str]) -> list[str]:
    """An outline's cells with their text put back, or none if a quote is inside a cell."""
    remaining = iter(stretches)
    if cells.count('"') == len(stretches):
        return [next(remaining) if cell == '"' else cell for cell in cells]
    if any(cell.strip('"') for cell in cells if '"' in cell):
        return []
    return ['"'.join(islice(remaining, len(cell))) if '"' in cell else cell for cell in cells]


def _any_chunks(
    name: str,
    blocks: Iterable[str],
    dialect: Dialect,
    header: list[str],
    repeated: list[str],
    first: int,
) -> Iterator[Chunk]:
    rows: list[list[str]] = []
    places: list[int] = []
    size, width = 0, len(header)
    for place, row, _ in _records(name, blocks, dialect, first):
        content = "".join(row)
        # In a file of one column, `""` is a document without text.
        if not (content.strip() or width == len(row) == 1):
            continue
        if row[1:] == repeated[1:] and [row[0].strip('\ufeff"')] == repeated[:1]:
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
    name: str, blocks: Iterable[str], dialect: Dialect, place: int
) -> Iterator[tuple[int, list[str], int]]:
    """Each row's number, its cells and how many lines it takes."""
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
        yield place, row, len(taken)
        taken.clear()
        place += 1
