"""Which reader a file needs, from its name or else from its opening lines."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from textsvm.config.data_settings import DataSettings, Format
from textsvm.corpus import lines
from textsvm.corpus.delimited import delimited_table, find_dialect, fit
from textsvm.corpus.folders import NOT_TEXT
from textsvm.corpus.json_records import json_table
from textsvm.corpus.records import Corpus
from textsvm.corpus.streams import COMPRESSIONS, TextFile, open_text
from textsvm.corpus.table import Table, as_text, name_key
from textsvm.errors import DataError, suggest

_SUFFIXES: dict[Format, str] = {
    "csv": ".csv .tsv",
    "excel": ".xlsx .xlsm .xlsb .xls .ods",
    "parquet": ".parquet .pq",
    "json": ".json .jsonl .ndjson",
    "libsvm": ".svm .libsvm .svmlight",
}
#: Only numeric labels tell LIBSVM from text; with other labels the format has to be named.
_LIBSVM_LINE = re.compile(r"[-+.,\d]*(\s+qid:\d+)?((^|\s+)\d+:[-+.\deE]+)*\s*(#.*)?")


def suffix_of(path: Path) -> str:
    """The suffix in lower case, looking past that of a compression."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def format_of(path: Path) -> Format | None:
    suffix = suffix_of(path)
    return next((name for name, known in _SUFFIXES.items() if suffix in known.split()), None)


def missing(path: Path) -> DataError:
    neighbours = [other.name for other in path.parent.glob("*")] if path.parent.is_dir() else []
    hint = suggest(path.name, neighbours)
    remedy = hint if hint.startswith("Did you mean") else "Check the path."
    return DataError(f"{path}: there is no such file or folder. {remedy}")


def open_file(
    path: Path, data: DataSettings, wanted: Collection[str] = (), *, labelled: bool = True
) -> Table | Corpus:
    """A file's table or, if it holds ready vectors, its corpus.

    `wanted` are names that the caller expects in the header, which help to find it.
    """
    if str(path) != "-" and not path.exists():
        raise missing(path)
    kind = data.format or format_of(path)
    if kind == "excel":
        from textsvm.corpus.workbooks import workbook_table

        return workbook_table(path, data.sheet, wanted)
    if kind == "parquet":
        from textsvm.corpus.parquet import parquet_table

        return parquet_table(path)
    if kind is None and suffix_of(path) in NOT_TEXT:
        raise DataError(
            f"{path}: {suffix_of(path)} files cannot be read. Give a CSV, Excel, Parquet or JSON "
            "file, or a folder of plain text files."
        )
    file, opening = open_text(path, data.encoding, once=not labelled)
    if kind is None or (data.format is None and suffix_of(path) == ".tsv"):
        kind = _recognize(opening, data, wanted, tsv=kind == "csv", labelled=labelled)
    if kind == "libsvm":
        from textsvm.corpus.libsvm import libsvm_corpus

        return libsvm_corpus(file, labelled=labelled)
    table = _text_table(kind, file, opening, data, wanted)
    if file.encoding == "cp1252" and not data.encoding:
        notice = f"{file.name}: read as Windows-1252. If letters come out wrong, use --encoding."
        return replace(table, notices=[notice, *table.notices])
    return table


def _text_table(
    kind: Format, file: TextFile, opening: str, data: DataSettings, wanted: Collection[str]
) -> Table:
    match kind:
        case "json":
            return json_table(file, opening)
        case "fasttext":
            return lines.fasttext_table(file)
        case "libmultilabel":
            return lines.libmultilabel_table(file, opening)
        case "lines":
            return lines.plain_table(file)
    return delimited_table(file, opening, find_dialect(opening, data.separator, wanted), wanted)


def _recognize(
    opening: str, data: DataSettings, wanted: Collection[str], *, tsv: bool, labelled: bool
) -> Format:
    top = [line for line in opening.split("\n") if line.strip()][:200]
    if re.match(r'\s*(\{\s*"|\[\s*(\{\s*)?")', opening):
        return "json"
    if 2 * sum("__label__" in line for line in top) > len(top):
        return "fasttext"
    if ":" in opening and all(map(_LIBSVM_LINE.fullmatch, top)):
        return "libsvm"
    names, regular = fit(find_dialect(opening, data.separator, wanted).sample(opening), wanted)
    if len(top) == 1 and ", " in top[0] and not (tsv or labelled or data.separator):
        return "lines"  # One sentence, whatever its words.
    alone = bool(top) and name_key(top[0]) in {"text", *map(name_key, wanted)}
    if data.separator or alone or names > 1 or (names and regular > 0.8):
        return "csv"
    if lines.is_libmultilabel(top, certain=tsv):
        return "libmultilabel"
    return "csv" if tsv or labelled else "lines"


def open_table(path: Path, data: DataSettings, wanted: Collection[str] = ()) -> Table:
    table = open_file(path, data, wanted)
    if isinstance(table, Corpus):
        raise DataError(f"{path}: this holds vectors. Give a table with named columns.")
    return table


def read_table(
    path: str | Path, data: DataSettings | None = None
) -> tuple[list[str], list[list[str]]]:
    """The header and the rows of any table, as text without surrounding spaces."""
    table = open_table(Path(path), data or DataSettings())
    rows = [
        [as_text(cell).strip() for cell in row]
        for chunk in table.chunks()
        for row in zip(*map(chunk.column, table.header), strict=True)
    ]
    return list(table.header), rows
