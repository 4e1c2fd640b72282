"""The one way to write files: whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from textsvm.errors import TextSVMError

_PACKAGE = Path(__file__).parents[1]
#: The folder with `configs/` and `corpora/`: inside an installed wheel, or the top of a checkout.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


def refuse_to_replace(output: Path, inputs: Iterable[str | Path]) -> None:
    """Raise if `output` is one of the inputs, under any name, or a file in an input folder."""
    if not output.exists():
        return
    for source in map(Path, inputs):
        if source.exists() and (
            output.samefile(source) or output.resolve().is_relative_to(source.resolve())
        ):
            raise TextSVMError(f"{output}: the output would replace an input. Choose another name.")


def _partial_name(path: Path) -> Path:
    return path.with_name(f".{path.name[:80]}.{secrets.token_hex(4)}.partial")


def _cannot_write(path: Path, error: OSError) -> TextSVMError:
    return TextSVMError(f"{path}: cannot write ({error.strerror or error}). Choose another place.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name to write to, which becomes `path` when the block ends well."""
    if path.is_dir():
        raise TextSVMError(f"{path}: this is a folder. Give the name of a file.")
    if path.exists() and not path.is_file():  # A device or a pipe must not be renamed over.
        yield path
        return
    target = path.resolve()
    partial = _partial_name(target)
    try:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            partial.touch()
            if target.exists():
                shutil.copymode(target, partial)
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise _cannot_write(path, error) from error


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden folder to fill, which becomes `path` when the block ends well.

    `path` must be absent or empty, so nothing that is there already can be lost.
    """
    target = path.resolve()
    # An empty folder may be someone's working directory, so it is filled rather than replaced.
    existed = target.exists()
    partial = _partial_name(target / "run" if existed else target)
    try:
        if existed and (not target.is_dir() or any(target.iterdir())):
            raise TextSVMError(f"{path}: this already holds files. Choose a new or empty folder.")
        partial.mkdir(parents=True)
        yield partial
        if existed:
            for child in sorted(partial.iterdir()):
                child.rename(target / child.name)
        else:
            partial.rename(target)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
