"""Signals, closed pipes and full disks, each met by a real process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

resource = pytest.importorskip("resource")
COMMAND = [sys.executable, "-m", "textsvm"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_work_and_leaves_no_file(trained, number):
    def as_at_a_terminal():  # A background job inherits an ignored Ctrl-C.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    before = set(Path().iterdir())
    arguments = [*COMMAND, "predict", "m.tsvm", "-", "-o", "out.csv"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(arguments, preexec_fn=as_at_a_terminal, **pipes) as process:
        # The input never ends, so the command is still at work when its draft appears.
        while not list(Path().glob(".*.partial/*")):
            process.stdin.write((b"refund please " * 100 + b"\n") * 500)
            time.sleep(0.01)
        process.send_signal(number)
        assert process.communicate()[1] == b"Interrupted.\n"
    assert process.returncode == 128 + number
    assert set(Path().iterdir()) == before


def test_a_reader_that_leaves_early_causes_no_complaint(trained):
    Path("many.txt").write_text("refund please\n" * 20_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "predict", "m.tsvm", "many.txt"], **pipes) as process:
        assert b"billing" in process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("line", "unbuffered", "room"),
    [
        ("predict m.tsvm tickets.csv", "1", 1000),
        ("predict m.tsvm tickets.csv", "", 1000),
        ("--help", "1", 100),
        ("predict m.tsvm tickets.csv -o out.xlsx", "", 1000),
        ("predict m.tsvm one.txt -o out.xlsx", "", 4000),
    ],
)
def test_a_full_disk_gives_one_message(trained, line, unbuffered, room):
    trained("predict m.tsvm tickets.csv")  # Compiles what is needed while there is room.
    Path("one.txt").write_text("refund")
    with Path("stdout").open("w") as stdout:
        before = set(Path().iterdir())
        done = subprocess.run(
            [*COMMAND, *line.split()],
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )
    (message,) = done.stderr.splitlines()
    assert "File too large" in message
    assert done.returncode == 2
    assert set(Path().iterdir()) == before
