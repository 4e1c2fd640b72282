"""`predict` answers a pipe's lines as they arrive."""

import json
import select
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="pipes cannot be watched there")


def converse(header, lines, *flags):
    """Send each line only once the one before it has been answered."""
    command = [sys.executable, "-m", "textsvm", "predict", "m.tsvm", *flags]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        try:
            process.stdin.write(header.encode())
            answers = []
            for line in lines:
                process.stdin.write(line.encode() + b"\n")
                assert select.select([process.stdout], [], [], 120)[0], f"no answer to {line}"
                answers.append(json.loads(process.stdout.readline()))
        finally:
            process.stdin.close()
        assert process.stdout.read() == b""
    assert process.returncode == 0
    return [(answer["id"], *answer["labels"]) for answer in answers]


@pytest.mark.parametrize(
    ("header", "lines"),
    [
        ("", ["A refund, please", "My parcel is late", "Reset my password"]),
        ("", [json.dumps({"Message": text}) for text in ("refund", "parcel", "password")]),
        ("Note,Message\n", ['x,"A refund, please"', 'y,"My\nparcel"', "z,Reset my password"]),
    ],
    ids=["lines", "json", "csv"],
)
def test_each_line_is_answered_before_the_next_is_sent(trained, header, lines):
    assert converse(header, lines) == [("1", "billing"), ("2", "shipping"), ("3", "login")]
