"""The one door to documents, wherever they are."""

import glob
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from textsvm.config.data_settings import DataSettings
from textsvm.corpus.documents import table_corpus
from textsvm.corpus.folders import folder_corpus, list_texts
from textsvm.corpus.formats import format_of, open_file
from textsvm.corpus.in_memory import memory_corpus
from textsvm.corpus.layout import Layout
from textsvm.corpus.libraries import read_nltk, read_sklearn
from textsvm.corpus.messages import some
from textsvm.corpus.records import Batch, Corpus, Expected, Shard, notify
from textsvm.errors import DataError


def source_paths(source: str | Path) -> list[Path]:
    """The file or folder that a source names, or the files that its pattern matches."""
    if os.path.exists(source):  # noqa: PTH110 (Path raises for an overlong name)
        return [Path(source)]
    return sorted(map(Path, glob.glob(str(source), recursive=True)))  # noqa: PTH207


def open_corpus(
    source: str | Path,
    data: DataSettings | None = None,
    *,
    labelled: bool = True,
    expected: Expected | None = None,
) -> Corpus:
    """Open a file, a folder, a pattern, `-` for standard input, or a library's corpus.

    For training, rows without text or label are left out and reported. Documents to predict
    (not `labelled`) or to measure a model on (which says what is `expected`) are all kept.
    """
    name, data = str(source), data or DataSettings()
    if name.startswith(("nltk:", "sklearn:")):
        ids, texts, labels = (read_nltk if name.startswith("nltk:") else read_sklearn)(name)
        return replace(memory_corpus(texts, labels if labelled else None, ids=ids), name=name)
    if not name or len(name) > 4000 or "\0" in name:
        raise DataError("That is not the name of a file or a folder. Give a path.")
    paths, notices = source_paths(source) or [Path(source)], []
    if len(paths) == 1 and os.path.isdir(folder := paths[0]):  # noqa: PTH112
        listing = list_texts(folder)
        files = sorted(listing.texts + listing.unread)
        paths = [folder / file for file in files if format_of(Path(file))]
        if 2 * len(paths) < len(files) or not paths:
            keep_empty = not labelled or expected is not None
            return folder_corpus(
                folder, listing, data.encoding, labelled=labelled, keep_empty=keep_empty
            )
        if others := [file for file in files if not format_of(Path(file))]:
            notices.append(f"{name}: not read, as they are not tables: {some(others)}.")
    corpus = _files_corpus(name, paths, data, expected, labelled)
    corpus.notices.extend(notices)
    if labelled and not corpus.shards:
        raise DataError(
            f"{corpus.name}: there are no documents in it. Give rows of text and label."
        )
    return corpus


def _files_corpus(
    name: str, paths: list[Path], data: DataSettings, expected: Expected | None, labelled: bool
) -> Corpus:
    wanted = [
        *data.text_columns,
        *data.label_columns,
        *(expected.layout.text_columns if expected else ()),
    ]
    parts: list[Corpus] = []
    for path in paths:
        part = open_file(path, data, wanted, labelled=labelled)
        if not isinstance(part, Corpus):
            prefix = f"{path.name}:" if len(paths) > 1 else ""
            part = table_corpus(part, data, expected, prefix, labelled=labelled)
        if len(paths) == 1:
            return part
        if part.shards:
            parts.append(part)
            # The first file settles how the others are read.
            settled = ("text_columns", "label_columns", "label_separator")
            data = data.model_copy(
                update={k: v for k in settled if (v := getattr(parts[0].layout, k))}
            )
    if len({part.layout.vectors for part in parts}) > 1:
        raise DataError(f"{name}: some files hold text and some vectors. Give one kind.")
    notices: list[str] = []
    shards = [partial(_relayed, shard, p.notices, notices) for p in parts for shard in p.shards]
    columns = tuple(dict.fromkeys(c for part in parts for c in part.layout.columns))
    return Corpus(
        name, shards, replace(parts[0].layout, columns=columns) if parts else Layout(), notices
    )


def _relayed(shard: Shard, own: list[str], notices: list[str]) -> Iterator[Batch]:
    yield from shard()
    for notice in own:
        notify(notices, notice)
