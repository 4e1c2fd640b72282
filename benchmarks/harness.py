"""How a job is measured. Ours and the peer's always run in the same process run, in turn."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil

from benchmarks.corpora import Unavailable


@dataclass(frozen=True)
class Cost:
    seconds: float
    #: The peak of a whole process. Calls inside this one have none.
    megabytes: float | None = None
    result: Any = None

    def times(self, factor: float) -> "Cost":
        """For a peer that was timed on a sample."""
        return replace(self, seconds=self.seconds * factor)

    def then(self, other: "Cost") -> "Cost":
        peak = max(self.megabytes or 0, other.megabytes or 0) or None
        return Cost(self.seconds + other.seconds, peak, other.result)


@dataclass(frozen=True)
class Row:
    """One line of the table."""

    job: str
    data: str
    #: None where only quality is measured.
    ours: Cost | None = None
    peer: str = ""
    theirs: Cost | None = None
    #: How many times as fast as the peer we mean to be.
    target: float | None = None
    #: Quality and anything else worth a few words, such as "accuracy .88 against .86".
    note: str = ""


Job = Callable[[], Iterator[Row]]
JOBS: dict[str, Job] = {}


def job(function: Job) -> Job:
    """Register a job. Its docstring's first line is its heading, and the rest states its method."""
    JOBS[function.__name__] = function
    return function


def timed(call: Callable[[], Any], repeat: int = 5, patience: float = 3.0) -> Cost:
    """The best of `repeat` calls, or of as many as start within `patience` seconds."""

    def once() -> Cost:
        start = time.perf_counter()
        result = call()
        return Cost(time.perf_counter() - start, None, result)

    return _best(once, repeat, patience)


def python(
    *arguments: str | Path,
    repeat: int = 3,
    patience: float = 3.0,
    interpreter: str = sys.executable,
) -> Cost:
    """A whole Python process, run in a new empty folder. Its result is its standard output."""

    def once() -> Cost:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
            start, peak = time.perf_counter(), 0
            command = [interpreter, *map(str, arguments)]
            process = psutil.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, process.memory_info().rss)
                time.sleep(0.005)
            seconds = time.perf_counter() - start
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, command)
            output.seek(0)
            return Cost(seconds, peak / 1e6, output.read())

    return _best(once, repeat, patience)


def peer_python(*arguments: str | Path, repeat: int = 3, patience: float = 3.0) -> Cost:
    """A whole process in the environment of the peers that cannot share ours."""
    return python(*arguments, repeat=repeat, patience=patience, interpreter=peer_interpreter())


def peer_interpreter() -> str:
    if not (interpreter := os.environ.get("TEXTSVM_PEER_PYTHON")):
        raise Unavailable("set TEXTSVM_PEER_PYTHON to a Python that has this job's peer")
    return interpreter


def textsvm(*arguments: str | Path, repeat: int = 3, patience: float = 3.0) -> Cost:
    """A whole command."""
    return python("-m", "textsvm", *arguments, repeat=repeat, patience=patience)


def _best(once: Callable[[], Cost], repeat: int, patience: float) -> Cost:
    best, spent = once(), 0.0
    for _ in range(repeat - 1):
        if (spent := spent + best.seconds) > patience:
            break
        best = min(best, once(), key=lambda cost: cost.seconds)
    return best
