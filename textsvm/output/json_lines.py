"""JSON, and JSON Lines."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from textsvm.corpus.table import as_text
from textsvm.errors import DataError


def json_bytes(value: Any) -> bytes:
    """Any value that an input can hold. One that JSON has no type for becomes its text."""
    try:
        return orjson.dumps(value, as_text, orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:
        pass
    # orjson stops at 255 levels, at integers of over 64 bits, and at half a surrogate pair.
    try:
        return json.dumps(value, default=as_text, separators=(",", ":")).encode()
    except RecursionError:
        raise DataError(
            "A value in the input is nested too deeply to be written back. Remove its field, or "
            "write .csv or .jsonl without --keep."
        ) from None


def json_lines(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    lines = []
    for row in rows:
        record = dict(zip(header, row, strict=True))
        try:
            lines.append(orjson.dumps(record, as_text, options))
        except orjson.JSONEncodeError:
            pairs = (json_bytes(name) + b":" + json_bytes(value) for name, value in record.items())
            lines.append(b"{" + b",".join(pairs) + b"}\n")
    return b"".join(lines)
