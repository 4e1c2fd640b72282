"""What the readers of all kinds of file have in common: named columns, a chunk at a time."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

TEXT_NAMES = frozenset(
    {"text", "body", "message", "content", "description", "document", "review", "comment"}
    | {"sentence", "tweet", "abstract", "article", "question", "utterance", "feedback", "texts"}
)
LABEL_NAMES = frozenset(
    {"label", "labels", "category", "categories", "class", "classes", "topic", "topics", "tag"}
    | {"tags", "target", "intent", "sentiment"}
)
#: A header is looked for among this many rows.
TOP_ROWS = 30


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows."""

    #: Where each row is in its file, counted from 1.
    places: Sequence[int | str]
    #: The values of the column with this name.
    column: Callable[[str], Sequence[Any]]


@dataclass(frozen=True)
class Table:
    name: str
    header: Sequence[str]
    chunks: Callable[[], Iterator[Chunk]]
    #: What a chunk's places count.
    unit: str = "row"
    #: Whether the names come from the file, rather than from its format.
    named: bool = True
    notices: Sequence[str] = field(default_factory=tuple)

    def place(self, chunk: Chunk, row: int) -> str:
        return f"{self.name}, {self.unit} {chunk.places[row]}"


def grid_chunk(header: Sequence[str], rows: Sequence[Sequence[Any]], places: list[int]) -> Chunk:
    def column(name: str) -> list[Any]:
        position = header.index(name)
        return [row[position] for row in rows]

    return Chunk(places, column)


def as_text(value: Any) -> str:
    """A cell as its user sees it: nothing for a missing value, and `1` for a stored 1.0."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value.isoformat() if isinstance(value, date) else str(value)


def as_texts(values: Sequence[Any]) -> Sequence[str]:
    return values if set(map(type, values)) == {str} else list(map(as_text, values))


def name_key(name: str) -> str:
    """A column's name, less its case, its punctuation and the mark of a repeat."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", " ", re.sub(r" \(\d+\)$", "", folded)).strip() or folded.strip()


def known_names(row: Sequence[Any], wanted: Collection[str]) -> int:
    """How many of a row's cells are usual or wanted names of columns."""
    keys = {name_key(cell) for cell in row if isinstance(cell, str) and 0 < len(cell) < 300}
    return len(keys & (TEXT_NAMES | LABEL_NAMES | {"id", *map(name_key, wanted)}))


def extent(row: Sequence[Any]) -> int:
    """The length of a row without the blank cells at its end."""
    return next((i for i in range(len(row), 0, -1) if as_text(row[i - 1]).strip()), 0)


def find_header(rows: Sequence[Sequence[Any]], wanted: Collection[str]) -> tuple[list[str], int]:
    """The names of the columns, and how many rows come before the data, titles included.

    Where the first row is data already, the columns are named by number.
    """
    extents = [extent(row) for row in rows]
    if not any(extents):
        return [], len(rows)
    usual = max(Counter(filter(None, extents)).items(), key=lambda pair: pair[::-1])[0]
    top = first_full = next(i for i, length in enumerate(extents) if length >= usual)
    names = [known_names(row, wanted) for row in rows[:TOP_ROWS]]
    best = names.index(max(names))
    # One usual name may be chance, such as the label `question`, unless it is where headers are.
    if names[best] > 1 or (names[best] and (best <= first_full or not extents[best - 1])):
        top = best
    if max(names) < 2 and _is_data(rows[top], rows[top + 1 :], wanted):
        return [str(number + 1) for number in range(max(extents))], top
    # A header of one cell over longer rows is a column of text with unquoted separators.
    width = max(extents[top], min(usual, len(rows[top])))
    header: list[str] = []
    for number, cell in enumerate(rows[top][:width], 1):
        name = as_text(cell).strip() or f"column {number}"
        header.append(f"{name} ({number})" if name in header else name)
    return header, top + 1


def _is_data(row: Sequence[Any], below: Sequence[Sequence[Any]], wanted: Collection[str]) -> bool:
    cells = [as_text(cell).strip() for cell in row]
    if any(name_key(cell) in {"text", "id", *map(name_key, wanted)} for cell in cells):
        return False
    recurs = any(
        cell and cell == as_text(theirs).strip()
        for other in below
        for cell, theirs in zip(cells, other, strict=False)
    )
    sentence = any(len(cell.split()) > 3 and not cell.endswith(("?", ":")) for cell in cells)
    return recurs or (sentence and extent(row) <= 2 and not known_names(row, wanted))


def header_notices(name: str, header: Sequence[str]) -> list[str]:
    if header and list(header) == [str(number + 1) for number in range(len(header))]:
        return [f"{name}: there seems to be no header, so the columns are named 1, 2 and so on."]
    return []
