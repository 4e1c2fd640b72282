"""One description of a table, for the page, the terminal and the files beside them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len

# Control codes would drive a terminal or break an SVG file; overrides would reorder a line.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: object) -> str:
    """The text, with a replacement mark for each character that is not fit to show."""
    return _UNPRINTABLE.sub("\ufffd", str(text).replace("\r\n", "\n"))


def shorten(text: object, width: int) -> str:
    """The text on one line. If it is too long it loses its middle, since ends tell names apart."""
    line = printable(" ".join(str(text).split()))
    if cell_len(line) > len(line):  # Chinese characters are twice as wide as others.
        width = width * len(line) // cell_len(line)
    head = (width - 1) // 2
    return line if len(line) <= width else f"{line[:head]}…{line[head + 1 - width :]}"


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    #: How to format a number, such as `.3f` or `,`. None for a column of text.
    spec: str | None = None
    #: On the page, draw a value from 0 to 1 as a bar as well.
    bar: bool = False

    def value(self, row: Mapping[str, Any]) -> Any:
        value = row.get(self.key)
        return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value

    def text(self, row: Mapping[str, Any]) -> str:
        value = self.value(row)
        if isinstance(value, bool):
            return "yes" if value else "no"
        if value is None:
            return "–" if self.spec else ""
        return printable(value if isinstance(value, str) else format(value, self.spec or ""))


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    #: A row with a true `chosen` is emphasized.
    rows: Sequence[Mapping[str, Any]]
    caption: str = ""

    def filled(self) -> "Table":
        """The table without the columns that no row has a value for."""
        columns = [
            c for c in self.columns if any(c.value(row) not in (None, "") for row in self.rows)
        ]
        return Table(columns, self.rows, self.caption)
