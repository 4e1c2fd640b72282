"""JSON Lines, and JSON files that hold a list of records."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import orjson

from textsvm.corpus.records import BATCH_SIZE
from textsvm.corpus.streams import TextFile
from textsvm.corpus.table import Chunk, Table, known_names
from textsvm.errors import DataError

_EXAMPLE = '{"text": "...", "label": "..."}'
Records = list[dict[str, Any]]


def json_table(file: TextFile, opening: str) -> Table:
    first = opening.lstrip().partition("\n")[0].strip()
    # A file that is all on one line may be a record, or may wrap a list of them.
    if not first or (first[0] + first[-1] == "{}" and first != opening.strip()):
        header = _keys(next(_line_records(file), ([], []))[1])
        return Table(file.name, header, partial(_line_chunks, file), "line")
    text = "".join(block for _, block in file.blocks())
    records = _listed(_parse(text, file.name, 1))
    _check(records, range(1, len(records) + 1), f"{file.name}, record")
    step = max(len(records) * BATCH_SIZE // len(text), 1)
    return Table(file.name, _keys(records), partial(_list_chunks, records, step), "record")


def _keys(records: Records) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(records)))


def _chunk(places: Sequence[int], records: Records) -> Chunk:
    return Chunk(places, lambda name: [record.get(name) for record in records])


def _list_chunks(records: Records, step: int) -> Iterator[Chunk]:
    for start in range(0, len(records), step):
        part = records[start : start + step]
        yield _chunk(range(start + 1, start + len(part) + 1), part)


def _line_chunks(file: TextFile) -> Iterator[Chunk]:
    return (_chunk(places, records) for places, records in _line_records(file))


def _line_records(file: TextFile) -> Iterator[tuple[Sequence[int], Records]]:
    for first, lines in file.lines():
        places: Sequence[int] = range(first, first + len(lines))
        try:
            records = list(map(orjson.loads, lines))
        except orjson.JSONDecodeError:
            places = [place for place in places if lines[place - first].strip()]
            records = [_parse(lines[place - first], file.name, place) for place in places]
        _check(records, places, f"{file.name}, line")
        if records:
            yield places, records


def _parse(text: str, name: str, line: int) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        pass
    # Python's own module writes NaN and halves of surrogate pairs, which strict JSON forbids.
    try:
        value = json.loads(text.lstrip("\ufeff"), strict=False)
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", "a value is too large").removesuffix(" at")
        raise DataError(
            f"{name}, line {line}: this is not valid JSON ({cause}). Write a record such as "
            f"{_EXAMPLE} on each line, or one list of such records."
        ) from error


def _listed(value: Any) -> list[Any]:
    """The records of a whole file: a list, a list under one key, or a table as pandas writes."""
    if isinstance(value, list):
        return [{"text": item} if isinstance(item, str) else item for item in value]
    if not isinstance(value, dict) or isinstance(value.get("text"), str):
        return [value]
    parts = list(value.values())
    lists = [part for part in parts if isinstance(part, list) and part and type(part[0]) is dict]
    if len(lists) == 1:
        return lists[0]
    if parts and all(isinstance(part, dict) for part in parts):
        if known_names(list(parts[0]), ()) > known_names(list(value), ()):
            return [{"id": key, **record} for key, record in value.items()]
        return [{name: value[name].get(row) for name in value} for row in parts[0]]
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return [value]


def _check(records: list[Any], places: Sequence[int], unit: str) -> None:
    if set(map(type, records)) - {dict}:
        place = next(p for p, item in zip(places, records, strict=True) if type(item) is not dict)
        raise DataError(f"{unit} {place}: this is not a record. Write it as {_EXAMPLE}.")
