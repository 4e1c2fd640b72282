"""Stream a corpus through a model, to a file or to standard output."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from textsvm.corpus import Batch, Corpus
from textsvm.corpus.records import notify
from textsvm.files.storage import replacing
from textsvm.output import table_rows as rows
from textsvm.output.answers import MANY_LABELS, Answers, Request, answer, pieces
from textsvm.output.json_lines import BEST_FEW, json_lines
from textsvm.output.spreadsheets import csv_bytes, write_xlsx
from textsvm.runtime import parallel

#: How many words explain a label where a person reads it.
_WORDS = 10
_Form = Callable[[Batch, Answers, Request], Any]
_Job = tuple[Request, _Form]
#: Predictions in their form, how many they are, and how many need review.
_Part = tuple[Any, int, int]
_FORMS: dict[str, _Form] = {
    "jsonl": json_lines,
    "csv": rows.csv_rows,
    "xlsx": rows.table_rows,
    "text": rows.terminal_lines,
}


@dataclass
class Written:
    documents: int = 0
    need_review: int = 0
    notices: list[str] = field(default_factory=list)


def write_predictions(request: Request, corpus: Corpus, path: Path | None, form: str) -> Written:
    """Write a prediction for each document, in order, as jsonl, csv, xlsx or text."""
    written = Written()
    if form != "jsonl":
        request = replace(request, words=request.words or _WORDS)
    elif len(request.model.labels) > MANY_LABELS and not request.top:
        written.notices.append(
            f"With over {MANY_LABELS:,} labels, only the best {BEST_FEW} scores are written. "
            "For more, use --top."
        )
    parts = _parts(corpus, request, _FORMS[form], written)
    if form == "csv":
        parts = chain([csv_bytes([rows.header(request)])], parts)
    if path is None:
        for part in parts:
            sys.stdout.buffer.write(part)
            sys.stdout.buffer.flush()
    elif form == "xlsx":
        written.notices += write_xlsx(path, rows.header(request), chain.from_iterable(parts))
    else:
        with replacing(path) as draft, draft.open("wb") as file:
            file.writelines(parts)
    return written


def _parts(corpus: Corpus, request: Request, form: _Form, written: Written) -> Iterator[Any]:
    job = (request, form)
    # A worker that is given a shard reads it itself, but returns all its predictions at once.
    if parallel.cluster.get() and len(corpus.shards) > 1:
        results = _on_workers(job, corpus)
    else:
        work = (piece for batch in corpus.batches() for piece in pieces(batch, request))
        results = parallel.spread(_piece, job, work)
    for part, documents, need_review in results:
        written.documents += documents
        written.need_review += need_review
        yield part


def _piece(job: _Job, batch: Batch) -> _Part:
    request, form = job
    answers = answer(batch, request)
    return form(batch, answers, request), len(batch.ids), sum(answers.needs_review)


def _on_workers(job: _Job, corpus: Corpus) -> Iterator[_Part]:
    for parts, notices in parallel.spread(_shard, (job, corpus), range(len(corpus.shards))):
        yield from parts
        for notice in notices:
            notify(corpus.notices, notice)


def _shard(shared: tuple[_Job, Corpus], number: int) -> tuple[list[_Part], list[str]]:
    """A worker has its own copy of the corpus, so its notices travel back with the predictions."""
    job, corpus = shared
    work = (piece for batch in corpus.shards[number]() for piece in pieces(batch, job[0]))
    return [_piece(job, piece) for piece in work], corpus.notices
