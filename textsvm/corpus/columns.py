"""Which columns hold the text, the labels and the ids."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from textsvm.config.data_settings import DataSettings
from textsvm.corpus.cells import SWITCHES
from textsvm.corpus.layout import Layout
from textsvm.corpus.messages import quoted
from textsvm.corpus.table import LABEL_NAMES, TEXT_NAMES, Table, as_text, name_key
from textsvm.errors import DataError

#: Some of each column's values.
Sample = Mapping[str, Sequence[Any]]
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]{2}")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b")
_LETTER = re.compile(r"[^\W\d_]")
_TEXT_FLAG = "--text (data.text_columns)"
_LABEL_FLAG = "--label (data.label_columns)"


@dataclass(frozen=True)
class Columns:
    text: tuple[str, ...]
    labels: tuple[str, ...] = ()
    id: str | None = None
    group: str | None = None
    date: str | None = None


def find_columns(
    table: Table,
    sample: Sample,
    data: DataSettings,
    remembered: Sequence[str] | None,
    labelled: bool,
) -> tuple[Columns, list[str]]:
    """The columns and any notices. `remembered` are a model's text columns; None in training."""

    def optional(name: str | None, flag: str) -> str | None:
        return _named(table, name, flag) if name else None

    ids = optional(data.id_column, "--id (data.id_column)") or _id_column(sample)
    splitting = labelled and remembered is None
    group = optional(data.group_column, "--group (data.group_column)") if splitting else None
    date = optional(data.date_column, "--date (data.date_column)") if splitting else None
    if not table.named:
        if labelled and "labels" not in table.header:
            raise DataError(f"{table.name}: plain lines have no labels. Give labelled documents.")
        return Columns(("text",), ("labels",) * labelled, ids, group, date), []
    labels = [_named(table, name, _LABEL_FLAG) for name in data.label_columns if labelled]
    features = [_named(table, name, "--column") for name in data.feature_columns]
    taken = {ids, group, date, *labels, *features}
    free = {name: sample[name] for name in table.header if name not in taken}
    notices: list[str] = []
    if data.text_columns:
        text = [_named(table, name, _TEXT_FLAG) for name in data.text_columns]
    elif remembered:
        text, notices = _remembered_text(table, remembered)
    else:
        text, notices = _find_text(table, free)
    if labelled and not labels:
        labels = _find_labels(table, {name: free[name] for name in free if name not in text})
    if both := [name for name in text if name in labels]:
        raise DataError(
            f"{table.name}: {quoted(both)} cannot be both text and label. {_listing(table)}"
        )
    return Columns(tuple(text), tuple(labels), ids, group, date), notices


def find_features(
    table: Table, data: DataSettings, model: Layout, columns: Columns
) -> dict[str, str]:
    """For each feature column, by the name that a model has for it, its name in this table."""
    flag = "--column (data.feature_columns)"
    found = {name: _named(table, name, flag) for name in model.feature_columns}
    if not found:
        found = {n: n for n in (_named(table, name, flag) for name in data.feature_columns)}
    if both := [name for name in found.values() if name in columns.labels]:
        raise DataError(f"{table.name}: {quoted(both)} cannot be both a feature and the label.")
    return found


def _listing(table: Table) -> str:
    return f"The columns are {quoted(table.header)}."


def _matching(header: Collection[str], name: str) -> list[str]:
    return [name] if name in header else _called(header, {name_key(name)})


def _called(header: Collection[str], keys: Collection[str]) -> list[str]:
    return [name for name in header if name_key(name) in keys]


def _named(table: Table, name: str, flag: str) -> str:
    found = _matching(table.header, name)
    if len(found) != 1:
        cause = "several columns are called" if found else "there is no column"
        raise DataError(f"{table.name}: {cause} '{name}'. {_listing(table)} Name one with {flag}.")
    return found[0]


def _filled(values: Sequence[Any]) -> list[str]:
    return [text for value in values if (text := as_text(value).strip())]


def _id_column(sample: Sample) -> str | None:
    if exact := _called(sample, {"id"}):
        return exact[0]
    for name, values in sample.items():
        if re.search(r"( id|^doc ?id|^uid)$", name_key(name)) or name.endswith(("Id", "ID")):
            distinct = set(_filled(values))
            if len(distinct) == len(values):
                return name
    return None


def _is_prose(values: Sequence[Any]) -> bool:
    texts = [value[:200] for value in values[:300] if isinstance(value, str) and value.strip()]
    words = sum(
        len(text.split()) + len(_UNSPACED.findall(text)) for text in texts if not _DATE.match(text)
    )
    varied = 4 * len(set(texts)) > len(texts) or words > 5 * len(texts)
    return bool(texts) and words >= 3 * len(texts) and varied


def _remembered_text(table: Table, remembered: Sequence[str]) -> tuple[list[str], list[str]]:
    found = [_matching(table.header, name) for name in remembered]
    if all(len(names) == 1 for names in found):
        return [names[0] for names in found], []
    trained = f"{table.name}: the model was trained on {quoted(remembered)}"
    others = [name for name in table.header if name_key(name) not in {"id", *LABEL_NAMES}]
    if len(others) == 1 and not any(found) and name_key(others[0]) in {"text", "1"}:
        return others, [f"{trained}; here the text is taken from '{others[0]}'."]
    absent = [name for name, names in zip(remembered, found, strict=True) if len(names) != 1]
    raise DataError(
        f"{trained}, but this file has no column {quoted(absent)}. {_listing(table)} "
        f"Name the text with {_TEXT_FLAG}."
    )


def _find_text(table: Table, free: Sample) -> tuple[list[str], list[str]]:
    rest = [name for name in free if name_key(name) not in LABEL_NAMES]
    prose = [name for name in rest if _is_prose(free[name])]
    usual = _called(prose or rest, TEXT_NAMES)
    worded = [name for name in rest if any(map(_LETTER.search, _filled(free[name])))]
    found = _called(rest, {"text"}) or usual or prose or worded
    if len(found) != 1:
        raise DataError(
            f"{table.name}: it is not clear which column holds the text. {_listing(table)} "
            f"Name it with {_TEXT_FLAG}; repeat the flag to join several."
        )
    if unused := [name for name in prose if name not in found]:
        return found, [
            f"{table.name}: the text is taken from '{found[0]}' alone. To join {quoted(unused)} "
            f"to it, give {_TEXT_FLAG} for each column."
        ]
    return found, []


def _find_labels(table: Table, free: Sample) -> list[str]:
    if {"label", "labels"} <= free.keys():
        pairs = zip(free["label"], free["labels"], strict=True)
        if all(None in pair for pair in pairs):  # Each record has the one key or the other.
            return ["label", "labels"]
    filled = {name: cells for name in free if (cells := _filled(free[name]))}
    repeating = [
        name
        for name, cells in filled.items()
        if 1 < len(set(cells)) <= 0.6 * len(cells) and not _DATE.match(cells[0])
    ]
    switches = [name for name in filled if {cell.lower() for cell in filled[name]} <= set(SWITCHES)]
    if len(switches) > 1 and set(repeating) <= set(switches) and not _called(free, LABEL_NAMES):
        return switches
    found = (
        _called(free, {"label", "labels"})
        or _called(free, LABEL_NAMES)
        or repeating
        or [name for name in filled if len(filled) == 1 and not _is_prose(free[name])]
    )
    if len(found) != 1:
        cause = "it is not clear which column holds" if found else "no column seems to hold"
        raise DataError(
            f"{table.name}: {cause} the labels. {_listing(table)} Name it with {_LABEL_FLAG}."
        )
    return found
