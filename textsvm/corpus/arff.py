"""Weka's ARFF files, with texts in string attributes."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from textsvm.corpus.streams import TextFile
from textsvm.corpus.table import Chunk, SourceTable, grid_chunk
from textsvm.errors import DataError

_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:\\.|[^'])*'|"[^"]*"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
_FIRST_QUOTE = re.compile(r"""(?:^|,)\s*(['"])""")
#: The `csv` module drops the backslash of every escape, so these are turned into characters first.
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def arff_table(file: TextFile) -> SourceTable:
    kinds: dict[str, str] = {}
    for first, lines in file.lines():
        for number, line in enumerate(map(str.strip, lines), first):
            if attribute := _ATTRIBUTE.match(line):
                kinds[attribute[1].strip("'\"")] = attribute[2].lower()
            elif line.lower().startswith("@data") and kinds:
                return _table(file, kinds, number)
    raise DataError(f"{file.name}: an ARFF file needs @attribute lines, and then @data.")


def _table(file: TextFile, kinds: dict[str, str], data_line: int) -> SourceTable:
    if not any(kind.startswith("string") for kind in kinds.values()):
        raise DataError(
            f"{file.name}: no attribute is a string, so there are no texts. To learn from ready "
            "vectors, save the file in LIBSVM's format."
        )
    nominal = [name for name, kind in kinds.items() if kind.startswith("{")]
    layout = replace(file.layout("arff"), label_columns=tuple(nominal) if len(nominal) == 1 else ())
    chunks = partial(_chunks, file, list(kinds), data_line)
    return SourceTable(file.name, list(kinds), chunks, "line", layout=layout)


def _chunks(file: TextFile, header: list[str], data_line: int) -> Iterator[Chunk]:
    for first, lines in file.lines():
        rows = {
            number: _cells(line, len(header), f"{file.name}, line {number}")
            for number, line in enumerate(map(str.strip, lines), first)
            if number > data_line and line and not line.startswith("%")
        }
        if rows:
            yield grid_chunk(header, list(rows.values()), list(rows))


def _cells(line: str, width: int, place: str) -> list[str]:
    if line.startswith("{"):
        raise DataError(f"{place}: sparse rows cannot be read. Apply Weka's SparseToNonSparse.")
    usual = found[1] if (found := _FIRST_QUOTE.search(line)) else "'"
    line = re.sub(r"\\(.)", lambda escape: _CONTROLS.get(escape[1], escape[0]), line)
    reader = csv.reader([line], quotechar=usual, escapechar="\\", skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error:
        cells = []
    # A last cell such as {2} is the row's weight.
    if len(cells) != width + bool(re.search(r",\s*\{[\d.]+\}$", line)):
        raise DataError(
            f"{place}: there are {len(cells)} values, but {width} attributes. Put each text in "
            "single quotes, with a backslash before any inside it."
        )
    # Weka accepts either quote around each value, and the parser knew only the line's first.
    other = "'" if usual == '"' else '"'
    cells = [
        cell[1:-1]
        if re.fullmatch(f"{other}.*{other}", cell) and f"{usual}{cell}" not in line
        else cell
        for cell in cells[:width]
    ]
    return ["" if cell.strip() == "?" else cell for cell in cells]
