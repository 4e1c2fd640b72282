"""Knowing the files that textsvm wrote, and that nobody has changed since.

A model says what it is. A table of predictions has no room to, so its SHA-256 digest is noted in
two places. A list in the user's state folder recognizes copies too. An extended attribute of the
file, on Linux, serves a job that starts with an empty home folder each time, as in a container.
Either may fail or be lost. The file then counts as someone else's, which is the safe side.
"""

import hashlib
import json
import os
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import platformdirs

_ATTRIBUTE = "user.textsvm.sha256"


def is_model(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read("manifest.json"))["written_by"].startswith("textsvm ")
    except Exception:  # Another kind of file can fail in any of these steps, with any error.
        return False


def remember_output(path: Path) -> None:
    digest = _digest(path)
    with suppress(OSError):
        _digest_list().parent.mkdir(parents=True, exist_ok=True)
        with _digest_list().open("ab") as file:
            file.write(digest + b"\n")
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(path, _ATTRIBUTE, digest)


def is_unaltered_output(path: Path) -> bool:
    try:
        digest = _digest(path)
        if sys.platform == "linux":
            with suppress(OSError):
                if os.getxattr(path, _ATTRIBUTE) == digest:
                    return True
        return digest in _digest_list().read_bytes()
    except OSError:
        return False


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()


def _digest_list() -> Path:
    return platformdirs.user_state_path("textsvm", appauthor=False) / "outputs.sha256"
