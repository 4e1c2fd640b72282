"""Reading known and disputed texts, however they are laid out."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from textsvm.config.data_settings import DataSettings
from textsvm.corpus import Corpus, open_corpus, source_paths
from textsvm.corpus.folders import NOT_TEXT, Listing, folder_corpus
from textsvm.corpus.formats import format_of, suffix_of
from textsvm.corpus.messages import some
from textsvm.corpus.records import ReadOptions
from textsvm.errors import DataError


@dataclass(frozen=True)
class Text:
    id: str
    body: str
    #: Empty for a disputed text.
    author: str = ""
    #: Texts of one author that share a name here are parts of one work.
    work: str = ""


def read_texts(
    known: str, disputed: Sequence[str], data: DataSettings, notices: list[str]
) -> tuple[list[Text], list[Text]]:
    """The known texts, less any file that is also disputed, and the disputed texts."""
    corpus, folder = _open_files(known, data)
    if corpus is None and list(disputed) == [known]:
        rows = _read(open_corpus(known, data, every_row=True), notices)
        return [row for row in rows if row.author], [row for row in rows if not row.author]
    questioned, taken = _read_disputed(disputed, data, notices)
    if corpus is None:
        return _read(open_corpus(known, data), notices), questioned
    found = _read(corpus, notices)
    texts = [text for text in found if (folder / text.id).resolve() not in taken]
    if any("/" in text.id for text in texts) and (bare := _bare_folders(folder, found)):
        notices.append(f"{known}: no candidates, as they hold no plain text: {some(bare, 20)}.")
    return _named(known, texts, notices), questioned


def _read_disputed(
    sources: Sequence[str], data: DataSettings, notices: list[str]
) -> tuple[list[Text], set[Path]]:
    """The texts, and their files. Texts of one name are told apart by their folders."""
    texts, files = [], []
    for source in sources:
        corpus, folder = _open_files(source, data)
        own = _read(corpus or open_corpus(source, data, labelled=False), notices)
        texts += own
        files += [(folder if corpus else Path(source)) / text.id for text in own]
    if len(sources) > 1 and len({text.id for text in texts}) < len(texts):
        top = os.path.commonpath([file.absolute().parent for file in files])
        names = (file.absolute().relative_to(top).as_posix() for file in files)
        texts = [replace(text, id=name) for text, name in zip(texts, names, strict=True)]
    return texts, {file.resolve() for file in files}


def _bare_folders(folder: Path, texts: list[Text]) -> list[str]:
    """The subfolders in which nothing was read, apart from hidden ones and our own."""
    used = {text.id.partition("/")[0] for text in texts} | {"runs", "__MACOSX"}
    names = (path.name for path in folder.iterdir() if path.is_dir())
    return sorted(name for name in names if name not in used and not name.startswith("."))


def _open_files(source: str, data: DataSettings) -> tuple[Corpus | None, Path]:
    """The corpus and its folder if each file is one text; else None, for a corpus of records."""
    paths = source_paths(source)
    if len(paths) == 1 and paths[0].is_dir():
        corpus = open_corpus(paths[0], data, labelled=False)
        return None if corpus.layout.columns else corpus, paths[0]
    files = [path.absolute() for path in paths if path.is_file()]
    if not files or data.format or any(map(format_of, files)):
        return None, Path()
    folder = Path(os.path.commonpath([file.parent for file in files]))
    names = {file.relative_to(folder).as_posix(): suffix_of(file) in NOT_TEXT for file in files}
    listing = Listing([n for n in names if not names[n]], [n for n in names if names[n]])
    if not listing.texts:
        raise DataError(f"{source}: this is not plain text. Save it as a .txt file.")
    return folder_corpus(folder, listing, ReadOptions(data, "predict")), folder


def _read(corpus: Corpus, notices: list[str]) -> list[Text]:
    texts, joint = [], []
    for batch in corpus.batches():
        for i, body in enumerate(batch.documents):
            if not isinstance(body, str):
                raise DataError(f"{corpus.name}: this holds vectors. Give texts, or word rates.")
            authors = (batch.labels[i] if batch.labels else None) or ()
            if len(authors) > 1:
                joint.append(batch.ids[i])
            else:
                work = batch.groups[i] if batch.groups else ""
                texts.append(Text(batch.ids[i], body, "".join(authors), work))
    notices += corpus.notices
    if joint:
        notices.append(f"{corpus.name}: left out, as they have several authors: {some(joint)}.")
    return texts


def _named(source: str, texts: list[Text], notices: list[str]) -> list[Text]:
    """Take authors from folders' names if there are several folders, else from files' names."""
    by_folder = len({text.id.partition("/")[0] for text in texts if "/" in text.id}) > 1
    named, nameless = [], []
    for text in texts:
        path = text.id if by_folder else text.id.rpartition("/")[2]
        author, mark, _ = path.partition("/" if by_folder else "_")
        if mark and author.strip():
            named.append(replace(text, author=author.strip()))
        else:
            nameless.append(text.id)
    if not named:
        raise DataError(
            f"{source}: no text here has an author, apart from disputed ones. Give each author a "
            "folder, or name the files Author_Title.txt."
        )
    if nameless:
        cause = "are in no author's folder" if by_folder else "are not named Author_Title.txt"
        notices.append(f"{source}: not read, as they {cause}: {some(nameless, 20)}.")
    return _with_works(source, named, notices) if by_folder else named


def _with_works(source: str, texts: list[Text], notices: list[str]) -> list[Text]:
    """The files in `Author/Title/` are one work, unless that leaves the author no other."""
    works = ["/".join(text.id.split("/")[:2]) for text in texts]
    counts = Counter(work.partition("/")[0] for work in set(works))
    joined = {w for w, size in Counter(works).items() if size > 1 and counts[w.split("/")[0]] > 1}
    if joined:
        notices.append(f"{source}: each of these folders is one work: {some(sorted(joined))}.")
    return [replace(t, work=w) if w in joined else t for t, w in zip(texts, works, strict=True)]
