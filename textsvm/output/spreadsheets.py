"""CSV and Excel files in which no cell can start a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from textsvm.config.data_settings import DataSettings
from textsvm.corpus.cells import LabelReader
from textsvm.corpus.formats import open_table
from textsvm.corpus.messages import quoted
from textsvm.corpus.table import as_text, name_key
from textsvm.errors import DataError, TextSVMError
from textsvm.files.storage import replacing

SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH = 1_048_576, 16_384, 32_767
_NUMBER = r"[-+]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_FORMULA = re.compile(rf"(?!{_NUMBER}\Z)'*(?:\s*[-=+@＝＋－＠]|[\t\r])")
_PREDICTED = ("predicted labels", "predicted label", "predicted", "prediction", "labels", "label")
Row = Sequence[Any]


def cell(text: str) -> str:
    """The text, after an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def _uncell(value: Any) -> Any:
    marked = isinstance(value, str) and value.startswith("'") and _FORMULA.match(value[1:])
    return value[1:] if marked else value


def _shown(value: Any) -> str:
    if isinstance(value, list | dict):
        return orjson.dumps(value, default=as_text).decode()
    return as_text(value)


def csv_bytes(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([cell(_shown(value)) for value in row] for row in rows)
    return text.getvalue().encode(errors="replace")


def write_csv(path: Path, header: Row, rows: Iterable[Row]) -> None:
    with replacing(Path(path)) as draft:
        draft.write_bytes(csv_bytes(chain([header], rows)))


def write_xlsx(path: Path, header: Row, rows: Iterable[Row]) -> list[str]:
    """Write one sheet, a row at a time, and return any notices. Text is stored as text."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    cut = 0
    with replacing(path) as draft, TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True}
        book = Workbook(draft, options | {"use_zip64": True})
        sheet = book.add_worksheet("Predictions")
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        time = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        sheet.set_column(0, len(header) - 1, 18)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(chain([header], rows)):
            if number == SHEET_ROWS or len(row) > SHEET_COLUMNS:
                raise TextSVMError(
                    f"{path}: a sheet holds at most {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} "
                    "columns. Write a .csv or .jsonl file instead."
                )
            for column, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(number, column, value)
                elif isinstance(value, int | float) and abs(value) < 1e15:
                    sheet.write_number(number, column, value)
                elif isinstance(value, date) and value.year >= 1900:
                    style = time if isinstance(value, datetime) else day
                    sheet.write_datetime(number, column, value, style)
                elif text := _shown(value):
                    cut += len(text) > CELL_LENGTH
                    _write_text(sheet, number, column, text[:CELL_LENGTH])
        try:
            book.close()
        except FileCreateError as error:
            raise OSError(str(error)) from error
    return [f"{path}: {cut:,} cells were cut to Excel's {CELL_LENGTH:,} characters."] * bool(cut)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    # XlsxWriter copies a string of this shape into the file as markup.
    if text.startswith("<r>") and text.endswith("</r>"):
        text = f"{text[: CELL_LENGTH - 1]} "
    sheet.write_string(row, column, text)


def read_predictions(path: str | Path) -> tuple[list[str], list[tuple[str, ...]]]:
    """The ids and labels in a file of predictions, ours or another tool's."""
    table = open_table(Path(path), DataSettings(), _PREDICTED)
    names = {name_key(name): name for name in table.header}
    column = next((names[key] for key in _PREDICTED if key in names), None)
    if column is None or "id" not in names:
        raise DataError(
            f"{path}: predictions need the columns 'id' and 'labels', with | between several "
            f"labels. The columns are {quoted(table.header) or 'missing'}."
        )
    ids: list[str] = []
    labels: list[tuple[str, ...]] = []
    for chunk in table.chunks():
        cells = {name: list(map(_uncell, chunk.column(name))) for name in (names["id"], column)}
        ids += [as_text(value).strip() for value in cells[names["id"]]]
        rows = LabelReader((column,), "|").read(table, replace(chunk, column=cells.__getitem__))
        labels += [row or () for row in rows]
    return ids, labels
