"""The labels in a row: one, a list, a separated cell or 0/1 columns."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress
from typing import Any

from textsvm.corpus.labels import label_key
from textsvm.corpus.table import Chunk, Table, as_text, as_texts, name_key
from textsvm.errors import DataError

SWITCHES = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "y", "x"], True),
    **dict.fromkeys(["0", "0.0", "false", "no", "n", ""], False),
}
_PLURALS = {"labels", "tags", "topics", "categories", "classes"}
_LIST = re.compile(r"""\[\s*(['"].*['"]|\d+(,\s*\d+)*)?\s*\]""", re.DOTALL)
_FLAG = "--label-separator (data.label_separator)"
#: A row's labels; None if they are missing, which is not the same as an empty list.
Labels = tuple[str, ...] | None


def join_labels(labels: Iterable[str]) -> str:
    """One cell for several labels: `|` between them, and `\\` before a `|` or `\\` within one."""
    return "|".join(label.replace("\\", "\\\\").replace("|", "\\|") for label in labels)


def split_labels(cell: str) -> list[str]:
    """The reverse of `join_labels`."""
    return [re.sub(r"\\([\\|])", r"\1", part) for part in re.findall(r"(?:\\[\\|]|[^|])+", cell)]


@dataclass(frozen=True)
class LabelReader:
    columns: tuple[str, ...]
    separator: str | None = None
    #: Whether each column is a label, which its cells switch on or off.
    switches: bool = False

    def read(self, table: Table, chunk: Chunk) -> list[Labels]:
        if self.switches:
            states = [_states(table, chunk, name) for name in self.columns]
            return [tuple(compress(self.columns, row)) for row in zip(*states, strict=True)]
        columns = [self._column(table, chunk, name) for name in self.columns]
        if len(columns) == 1:
            return columns[0]
        filled = ([cell for cell in row if cell is not None] for row in zip(*columns, strict=True))
        return [tuple(chain(*row)) if row else None for row in filled]

    def _column(self, table: Table, chunk: Chunk, name: str) -> list[Labels]:
        values, of_text, of_list = chunk.column(name), cache(self._of_text), cache(_tidy)
        if set(map(type, values)).isdisjoint((list, dict)):
            return list(map(of_text, as_texts(values)))
        labels: list[Labels] = []
        try:
            for value in values:
                if isinstance(value, list | dict):
                    items: list[Any] = value if isinstance(value, list) else [value]
                    labels.append(of_list(tuple(items)))
                else:
                    labels.append(of_text(as_text(value)))
        except TypeError:  # Only what is nested cannot be hashed.
            raise DataError(
                f"{table.place(chunk, len(labels))}: '{name}' holds a nested value. "
                "Give a label, or a list of labels."
            ) from None
        return labels

    def _of_text(self, cell: str) -> Labels:
        if self.separator != "none" and _LIST.fullmatch(cell.strip()):
            try:  # A list as pandas or JSON writes it into a cell.
                return _tidy(tuple(ast.literal_eval(re.sub(r"'\s+'", "', '", cell.strip()))))
            except (ValueError, SyntaxError):
                pass
        return _tidy(_parts(cell, self.separator)) or None


def _tidy(values: Sequence[Any]) -> tuple[str, ...]:
    return tuple(text for value in values if (text := as_text(value).strip()))


def _parts(cell: str, separator: str | None) -> Sequence[str]:
    if separator in (None, "none"):
        return [cell]
    return split_labels(cell) if separator == "|" else cell.split(separator)


def _state(value: Any) -> bool | None:
    return SWITCHES.get(as_text(value).strip().lower())


def _states(table: Table, chunk: Chunk, name: str) -> list[bool | None]:
    values = chunk.column(name)
    states = list(map(cache(_state), as_texts(values)))
    if None in states:
        row = states.index(None)
        raise DataError(
            f"{table.place(chunk, row)}: the label column '{name}' holds "
            f"'{as_text(values[row])[:40]}'. It should hold 0 or 1."
        )
    return states


def find_label_reader(
    name: str, chunk: Chunk, columns: tuple[str, ...], separator: str | None, known: Sequence[str]
) -> tuple[LabelReader, list[str]]:
    """How to read these columns, and any notices. `known` are the labels of a model."""
    values = [value for column in columns for value in chunk.column(column)]
    cells = Counter(as_texts([value for value in values if not isinstance(value, list)]))
    on = sum(count for cell, count in cells.items() if _state(cell))
    other = sum(count for cell, count in cells.items() if _state(cell) is None)
    if len(columns) > 1 and on > other and "label" not in columns:
        return LabelReader(columns, switches=True), []
    if separator:
        return LabelReader(columns, separator), []
    whole = set(map(label_key, known))
    plural = name_key(columns[0]) in _PLURALS
    notices = []
    for mark in "|;, " if plural else "|;,":
        alone = {label_key(cell) for cell in chain(cells, known) if mark not in cell.strip()}
        joined = {
            cell: count
            for cell, count in cells.items()
            if mark in cell.strip() and not _LIST.fullmatch(cell.strip())
        }
        if not joined or any(label_key(cell) in whole for cell in joined):
            continue
        example = f"{name}: a cell such as '{next(iter(joined))[:60]}' is read as"
        if (plural and mark == "|") or _share_free(joined, mark, alone) >= (
            0.5 if plural else 0.75
        ):
            notice = f"{example} several labels. To keep cells whole, set {_FLAG} to none."
            return LabelReader(columns, mark), [notice]
        if mark != " ":
            notices.append(f"{example} one label. To split it, set {_FLAG} to '{mark}'.")
    return LabelReader(columns), notices[:1]


def _share_free(joined: dict[str, int], mark: str, alone: set[str]) -> float:
    """The share of these cells whose parts all act as labels: each stands alone, or moves about."""
    parts = {cell: [label_key(part) for part in _tidy(_parts(cell, mark))] for cell in joined}
    first = {key for keys in parts.values() for key in keys[:1]}
    later = {key for keys in parts.values() for key in keys[1:]}
    free = alone | (first & later)
    return sum(n for cell, n in joined.items() if free >= set(parts[cell])) / sum(joined.values())
