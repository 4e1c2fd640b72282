"""From a table to batches of documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

from textsvm.config.data_settings import DataSettings
from textsvm.corpus.cells import LabelReader, find_label_reader
from textsvm.corpus.columns import Columns, find_columns, find_features
from textsvm.corpus.dates import find_date_format, read_dates
from textsvm.corpus.giveaways import gives_away, prefix_notices
from textsvm.corpus.layout import Layout
from textsvm.corpus.messages import quoted, some
from textsvm.corpus.records import LONGEST_DOCUMENT, Batch, Corpus, Expected, notify
from textsvm.corpus.streams import too_long
from textsvm.corpus.table import Chunk, Table, as_text, as_texts
from textsvm.errors import DataError

_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class _Plan:
    table: Table
    columns: Columns
    labels: LabelReader | None
    date_format: str | None
    #: Whether rows without text or label are left out.
    training: bool
    #: Starts the ids of rows that have none.
    prefix: str
    features: dict[str, str]


def table_corpus(
    table: Table, data: DataSettings, expected: Expected | None, prefix: str, *, labelled: bool
) -> Corpus:
    first = next(table.chunks(), None)
    if first is None:
        return Corpus(table.name, [], Layout(tuple(table.header)))
    step = len(first.places) // _SAMPLE_ROWS + 1
    sample = {name: first.column(name)[::step] for name in table.header}
    remembered = expected.layout.text_columns if expected else None
    columns, found = find_columns(table, sample, data, remembered, labelled)
    notices = [*table.notices, *found]
    features = find_features(table, data, expected.layout if expected else Layout(), columns)
    reader, pattern = None, data.date_format
    if labelled:
        known = expected.labels if expected else ()
        reader, found = find_label_reader(
            table.name, first, columns.labels, data.label_separator, known
        )
        notices += found
    if columns.date and not pattern:
        pattern = find_date_format(table.name, first.column(columns.date))
    plan = _Plan(table, columns, reader, pattern, labelled and expected is None, prefix, features)
    if reader and plan.training:
        notices += _giveaways(plan, reader, Chunk(first.places[::step], sample.__getitem__))
    layout = Layout(
        columns=tuple(table.header),
        text_columns=tuple(columns.text) if table.named else (),
        label_columns=tuple(columns.labels) if table.named else (),
        feature_columns=tuple(features),
        id_column=columns.id,
        group_column=columns.group,
        date_column=columns.date,
        label_separator=reader.separator if reader else None,
    )
    return Corpus(table.name, [partial(_batches, plan, notices)], layout, notices)


def _giveaways(plan: _Plan, reader: LabelReader, sample: Chunk) -> list[str]:
    table, notices = plan.table, []
    read = reader.read(table, sample)
    labels = [row for row in read if row]
    for name in table.header:
        if name in (*plan.columns.labels, plan.columns.id):
            continue
        values = [as_text(value) for value in compress(sample.column(name), read)]
        if name in plan.columns.text:
            notices += prefix_notices(table.name, f"column '{name}'", values, labels)
        elif gives_away(values, labels):
            notices.append(
                f"{table.name}: the column '{name}' all but gives away the label. It is not used "
                "as text; keep it that way unless new documents will have it too."
            )
    return notices


def _texts(table: Table, chunk: Chunk, name: str) -> Sequence[str]:
    values = chunk.column(name)
    if set(map(type, values)) == {str}:
        return values
    for row, value in enumerate(values):
        if isinstance(value, list | dict):
            raise DataError(
                f"{table.place(chunk, row)}: '{name}' holds a list or a record, not text. "
                "Give a string, or name another column with --text (data.text_columns)."
            )
    return list(map(as_text, values))


def _ids(plan: _Plan, chunk: Chunk, before: int) -> list[str]:
    """The rows' own ids or, where they have none, their numbers among the documents."""
    numbers = range(before + 1, before + len(chunk.places) + 1)
    if plan.columns.id is None:
        return [f"{plan.prefix}{number}" for number in numbers]
    ids = list(map(str.strip, as_texts(chunk.column(plan.columns.id))))
    if all(ids):
        return ids
    return [own or f"{plan.prefix}{number}" for own, number in zip(ids, numbers, strict=True)]


def _batch(plan: _Plan, chunk: Chunk, before: int) -> Batch:
    """Every row of the chunk. Missing labels are None as yet."""
    table, columns = plan.table, plan.columns
    parts = [_texts(table, chunk, name) for name in columns.text]
    texts = parts[0] if len(parts) == 1 else list(map("\n".join, zip(*parts, strict=True)))
    lengths = list(map(len, texts))
    if max(lengths) > LONGEST_DOCUMENT:
        raise too_long(table.place(chunk, lengths.index(max(lengths))))
    ids = _ids(plan, chunk, before)
    cells_by_name = {name: chunk.column(name) for name in table.header}
    cells_by_name |= {name: chunk.column(here) for name, here in plan.features.items()}
    if plan.labels is None:
        return Batch(ids, texts, columns=cells_by_name)
    groups = dates = None
    if columns.group:
        # A row without a group is a group by itself.
        cells = zip(chunk.column(columns.group), chunk.places, strict=True)
        groups = [as_text(cell).strip() or f"{table.name}:{place}" for cell, place in cells]
    if columns.date:
        dates = read_dates(table, chunk, columns.date, plan.date_format)
    labels: Any = plan.labels.read(table, chunk)
    return Batch(ids, texts, labels, groups, dates, cells_by_name)


def _batches(plan: _Plan, notices: list[str]) -> Iterator[Batch]:
    count = kept = 0
    lacking: dict[str, list[int | str]] = {"text": [], "a label": []}
    for chunk in plan.table.chunks():
        batch = _batch(plan, chunk, count)
        count += len(chunk.places)
        blank = [not text or text.isspace() for text in batch.documents]  # type: ignore[union-attr]
        if any(blank):
            lacking["text"] += compress(chunk.places, blank)
        if batch.labels is not None and (any(blank) or None in batch.labels):
            unlabelled = [labels is None for labels in batch.labels]
            lacking["a label"] += compress(chunk.places, unlabelled)
            keep = [
                not (plan.training and (a or b)) for a, b in zip(blank, unlabelled, strict=True)
            ]
            labels = [labels or () for labels in batch.labels]
            fields: list[Any] = [batch.ids, batch.documents, labels, batch.groups, batch.dates]
            fields = [values and list(compress(values, keep)) for values in fields]
            cells = {name: list(compress(each, keep)) for name, each in batch.columns.items()}
            batch = replace(Batch(*fields), columns=cells)
        kept += len(batch.ids)
        if batch.ids:
            yield batch
    name, unit = plan.table.name, plan.table.unit
    if not kept and not plan.prefix:
        raise DataError(
            f"{name}: no {unit} has both text in {quoted(plan.columns.text)} and a label in "
            f"{quoted(plan.columns.labels)}. Fill them in, or name others with --text and --label."
        )
    for what, places in lacking.items():
        if places:
            rows = f"{len(places):,} {unit}{'s' * (len(places) > 1)} without {what}"
            done = "left out" if plan.training else "kept"
            notify(notices, f"{name}: {done} {rows} ({unit} {some(places)}).")
