"""Folders with a document in each file, and a subfolder for each label."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from textsvm.corpus.giveaways import prefix_notices
from textsvm.corpus.layout import Layout
from textsvm.corpus.messages import some
from textsvm.corpus.records import BATCH_SIZE, LONGEST_DOCUMENT, Batch, Corpus, notify
from textsvm.corpus.streams import reading, too_long
from textsvm.errors import DataError
from textsvm.files.decoding import decode

NOT_TEXT = frozenset(
    {".pdf", ".doc", ".docx", ".odt", ".rtf", ".epub", ".pages", ".ppt", ".pptx", ".msg"}
    | {".xls", ".xlsx", ".ods", ".numbers", ".parquet", ".db", ".sqlite", ".tsvm", ".pkl"}
    | {".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".webp", ".mp3", ".mp4", ".wav"}
    | {".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".7z", ".rar", ".exe", ".pyc"}
)
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}
_SHARD_FILES = 2000


@dataclass(frozen=True)
class Listing:
    """Paths relative to the folder, with `/` between their parts, in sorted order."""

    texts: list[str]
    #: Files that are plainly not text. Hidden files and the system's own are in neither list.
    unread: list[str]


def list_texts(folder: Path) -> Listing:
    with reading(folder):
        found = sorted(_walk(str(folder), "", {os.path.realpath(folder)}))
    return Listing(
        [name for name, text in found if text], [name for name, text in found if not text]
    )


def _walk(folder: str, prefix: str, above: set[str]) -> Iterator[tuple[str, bool]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name.lower()
            if name.startswith((".", "~$")) or name.endswith("~") or name in _SYSTEM_FILES:
                continue
            if not entry.is_dir():
                suffix = name[name.rfind(".") :]
                yield prefix + entry.name, entry.is_file() and suffix not in NOT_TEXT
            # A link may lead back up, and our own results may lie among the documents.
            elif (real := os.path.realpath(entry)) not in above and not _is_run(Path(real)):
                yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})


def _is_run(folder: Path) -> bool:
    finished = (folder / "results.json").exists() and (folder / "config.yaml").exists()
    return finished or (folder / "UNFINISHED.txt").exists()


def folder_corpus(
    folder: Path, listing: Listing, encoding: str | None, *, labelled: bool, keep_empty: bool
) -> Corpus:
    names, notices = listing.texts, []
    if listing.unread:
        notices.append(f"{folder}: not read, as they are not plain text: {some(listing.unread)}.")
    if labelled and (loose := [name for name in names if "/" not in name]):
        names = [name for name in names if "/" in name]
        notices.append(f"{folder}: not read, as they are in no label's folder: {some(loose)}.")
    if not names:
        wanted = "a subfolder of plain text files for each label" if labelled else "text files"
        raise DataError(f"{folder}: there are no documents here. It should hold {wanted}.")
    shard = partial(_batches, folder.absolute(), encoding, labelled, keep_empty)
    if labelled and not keep_empty:
        for sample in shard([], names[:: len(names) // 200 + 1]):
            notices += prefix_notices(str(folder), "texts", sample.documents, sample.labels or [])
            break
    starts = range(0, len(names), _SHARD_FILES)
    shards = [partial(shard, notices, names[start : start + _SHARD_FILES]) for start in starts]
    return Corpus(str(folder), shards, Layout(), notices)


def _batches(
    folder: Path,
    encoding: str | None,
    labelled: bool,
    keep_empty: bool,
    notices: list[str],
    names: Sequence[str],
) -> Iterator[Batch]:
    ids: list[str] = []
    texts: list[str] = []
    empty, size = [], 0
    for number, name in enumerate(names, 1):
        text = _read(f"{folder}/{name}", encoding)
        if keep_empty or text.strip():
            ids.append(os.fsencode(name).decode(errors="replace"))
            texts.append(text)
            size += len(text)
        else:
            empty.append(name)
        if ids and (size > BATCH_SIZE or number == len(names)):
            labels = [(path.partition("/")[0].strip(),) for path in ids] if labelled else None
            yield Batch(ids, texts, labels)
            ids, texts, size = [], [], 0
    if empty:
        notify(notices, f"{folder}: left out {len(empty):,} without text: {some(empty)}.")


def _read(path: str, encoding: str | None) -> str:
    with reading(path), open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs more)
        if os.fstat(file.fileno()).st_size > LONGEST_DOCUMENT:
            raise too_long(path)
        return decode(file.read(), path, encoding)
