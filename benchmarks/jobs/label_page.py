"""How quickly the labelling page answers."""

import csv
import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import psutil

from benchmarks.corpora import banking
from benchmarks.harness import Cost, Row, job

_ROWS, _LABELLED, _ANSWERS = 100_000, 2000, 20


class _Session:
    """A `textsvm label`, called as its page calls it."""

    def __init__(self, data: Path) -> None:
        command = [sys.executable, "-m", "textsvm", "label", str(data), "--no-browser", "--port=0"]
        # An empty cache, so that all rows are still to be encoded. The encoder itself stays.
        hub = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "huggingface")
        cache = {"XDG_CACHE_HOME": tempfile.mkdtemp(dir=data.parent)}
        environment = {"HF_HOME": str(hub), **os.environ, **cache}
        self.process = psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        link = urlsplit(next(line for line in self.process.stdout if "http://" in line).strip())
        self._connection = http.client.HTTPConnection(link.netloc)
        self._token = link.fragment.removeprefix("token=")
        self.status: dict[str, Any] = {}
        self.call("status")

    def call(self, name: str, **arguments: Any) -> Any:
        edition = self.status.get("edition") or ""
        headers = {"Authorization": f"Bearer {self._token}", "X-Edition": edition}
        self._connection.request("POST", f"/api/{name}", json.dumps(arguments).encode(), headers)
        reply = json.load(self._connection.getresponse())
        self.status = reply["status"]
        return reply["result"]

    def wait_until(self, field: str, value: Any) -> None:
        while self.status[field] != value:
            if self.status["warnings"]:
                raise RuntimeError(self.status["warnings"])
            time.sleep(0.05)
            self.call("status")

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()


def _write_rows(path: Path) -> list[str]:
    """Each row is a query with the first words of another of its label, so that few are copies."""
    part, chance = banking().train, np.random.default_rng(0)
    by_label = np.argsort(part.labels, kind="stable")
    places = chance.integers(len(by_label), size=_ROWS)
    neighbours = np.clip(places + chance.integers(-20, 21, size=_ROWS), 0, len(by_label) - 1)
    labels = [part.labels[number] for number in by_label[places]]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "label"])
        for row, (own, other) in enumerate(
            zip(by_label[places], by_label[neighbours], strict=True)
        ):
            text = " ".join([part.texts[own], *part.texts[other].split()[:4]])
            writer.writerow([row, text, labels[row] if row < _LABELLED else ""])
    return labels


@job
def label_page() -> Iterator[Row]:
    """The labelling page

    100,000 short rows made from Banking77, of which 2,000 are labelled, with the default encoder
    still at work. Times are over HTTP, once compiled, and leave out the browser's drawing. The last
    two are medians of 20 answers, given once the model uses meaning.
    """
    data = f"{_ROWS:,} rows"
    with tempfile.TemporaryDirectory() as folder:
        labels = _write_rows(path := Path(folder, "rows.csv"))
        session = _Session(path)  # The first day, which also compiles.
        try:
            columns = {"text_columns": ["text"], "label_columns": ["label"]}
            session.call("begin", **columns, multilabel=False, names=[])
            session.wait_until("learned", 0)
            session.call("next", tab="a")
        finally:
            session.close()

        start = time.perf_counter()
        session = _Session(path)
        try:
            session.call("next", tab="a")
            usable = time.perf_counter() - start
            session.wait_until("learned", 0)
            note = f"the aim is 5 s; guesses show after {time.perf_counter() - start:.1f} s"
            yield Row("From the command to the first document", data, Cost(usable), note=note)
            session.wait_until("usesMeaning", True)
            turns, refits = zip(*(_answer(session, labels) for _ in range(_ANSWERS)), strict=True)
            megabytes = session.process.memory_info().rss / 1e6
        finally:
            session.close()
    note = f"the aim is 0.1 s; the slowest took {max(turns):.3f} s"
    yield Row("Save an answer and get the next", data, Cost(statistics.median(turns)), note=note)
    note = f"the aim is 2 s; the slowest took {max(refits):.1f} s"
    cost = Cost(statistics.median(refits), megabytes)
    yield Row("Until that answer shapes the suggestions", data, cost, note=note)


def _answer(session: _Session, labels: list[str]) -> tuple[float, float]:
    """The seconds until the next document is there, and until the model has the answer."""
    card = session.call("next", tab="a")
    given, start = [labels[card["row"]]], time.perf_counter()
    rows, drawn = [{"row": card["row"]}], card["reason"] == "random"
    session.call("answer", rows=rows, labels=given, new=given, source="single", drawn=drawn)
    session.call("next", tab="a")
    turn = time.perf_counter() - start
    session.wait_until("learned", session.status["revision"])
    return turn, time.perf_counter() - start
