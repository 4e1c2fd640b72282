"""A sheet of an Excel or OpenDocument workbook."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from textsvm.corpus.messages import quoted
from textsvm.corpus.streams import reading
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
from textsvm.errors import DataError, suggest

_CHUNK_ROWS = 5000
Grid = list[list[Any]]


def workbook_table(path: Path, sheet: str | None, wanted: Collection[str]) -> Table:
    sheets = _read_sheets(path, sheet)
    grids = {name: cells.to_python(False) for name, cells in sheets.items()}
    chosen = _choose(path, grids, wanted)
    rows = grids.get(chosen, [])
    header, skip = find_header(rows[:200], wanted)
    if rows:
        _fill_merged(sheets[chosen], rows, skip)
    notices = header_notices(str(path), header)
    if len(sheets) > 1:
        notices.append(f"{path}: read the sheet '{chosen}'. To read another, use --sheet.")
    return Table(str(path), header, partial(_chunks, header, rows, skip), notices=notices)


def _read_sheets(path: Path, sheet: str | None) -> dict[str, CalamineSheet]:
    """The named sheet, or else every visible one that holds something."""
    try:
        with reading(path), path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if sheet is None:
                visible = SheetVisibleEnum.Visible
                names = [about.name for about in book.sheets_metadata if about.visible == visible]
            else:
                names = [name for name in book.sheet_names if name.casefold() == sheet.casefold()]
            if sheet is not None and not names:
                raise DataError(f"{path}: no sheet '{sheet}'. {suggest(sheet, book.sheet_names)}")
            found = {name: _sheet(book, name) for name in names}
            return {name: cells for name, cells in found.items() if cells.height}
    except CalamineError as error:
        raise DataError(
            f"{path}: this is not a whole workbook ({error}). Save it again as .xlsx without a "
            "password, or as .csv. If it is really text, add --format csv."
        ) from error


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # In OpenDocument.
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _fill_merged(sheet: CalamineSheet, rows: Grid, skip: int) -> None:
    """Repeat a cell that is merged downwards in each of its rows that holds something else."""
    with suppress(MergedCellsNotSupported):
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            if top >= skip and column < len(rows[0]):
                for row in filter(extent, rows[top + 1 : bottom + 1]):
                    row[column] = rows[top][column]


def _choose(path: Path, sheets: dict[str, Grid], wanted: Collection[str]) -> str:
    """The one sheet with the most telling header, or else the one that dwarfs the others."""
    names = {
        name: min(max(known_names(row, wanted) for row in rows[:TOP_ROWS]), 2)
        for name, rows in sheets.items()
    }
    best = [name for name in sheets if names[name] == max(names.values())]
    if not any(names.values()):
        best = [name for name in best if 5 * len(sheets[name]) > max(map(len, sheets.values()))]
    if len(best) > 1:
        raise DataError(
            f"{path}: several sheets may hold the documents: {quoted(best)}. "
            "Name one with --sheet (data.sheet)."
        )
    return best[0] if best else ""


def _chunks(header: list[str], rows: Grid, skip: int) -> Iterator[Chunk]:
    filled = [place for place in range(skip + 1, len(rows) + 1) if extent(rows[place - 1])]
    for start in range(0, len(filled), _CHUNK_ROWS):
        places = filled[start : start + _CHUNK_ROWS]
        yield grid_chunk(header, [rows[place - 1] for place in places], places)
