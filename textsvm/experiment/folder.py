"""A run's folder, and the record of what is needed to repeat it."""

import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from textsvm import __version__
from textsvm.config import dump_config
from textsvm.config.section import TaskSettings
from textsvm.errors import DataError, TextSVMError
from textsvm.files.storage import new_folder, replacing

if TYPE_CHECKING:
    from textsvm.categorize.model import Model

#: What `results.json` holds.
Results = dict[str, Any]
_JSON = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE


@dataclass(frozen=True)
class Run:
    folder: Path
    results: Results
    model: "Model | None" = None
    #: The same results as the task's own dataclass, which reports are drawn from.
    outcome: Any = None

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"


def claim_folder(name: str) -> Path:
    """Make `runs/NAME-TIME`. Making it is the claim, so runs that start together stay apart."""
    stem = f"{name[:50]}-{datetime.now():%Y%m%d-%H%M%S}"
    attempts = count(2)
    folder = Path("runs", stem)
    try:
        folder.parent.mkdir(exist_ok=True)
        while True:
            with suppress(FileExistsError):
                folder.mkdir()
                return folder
            folder = folder.with_name(f"{stem}-{next(attempts)}")
    except OSError as error:
        raise TextSVMError(f"runs: cannot write ({error.strerror}). Use --out DIR.") from error


@contextmanager
def run_folder(name: str, out: str | Path | None) -> Iterator[tuple[Path, Path]]:
    """Yield a hidden folder to fill, and where its files will be once the block ends well.

    Enter it before the work, so that a folder that cannot be used is refused at once.
    """
    folder = claim_folder(name) if out is None else Path(out)
    try:
        with new_folder(folder) as draft:
            yield draft, folder
    except BaseException:
        if out is None:
            with suppress(OSError):
                folder.rmdir()
        raise


def provenance(
    settings: TaskSettings | None, hashes: Mapping[str, str], seconds: Mapping[str, float]
) -> Results:
    """The `provenance` of results. `hashes` is by part of the data; `seconds` by stage."""
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba")}
    return {
        "created": datetime.now().astimezone().isoformat(" ", "seconds"),
        "seed": settings.seed if settings else None,
        "data": dict(hashes),
        "versions": {"textsvm": __version__, "python": platform.python_version(), **libraries},
        "seconds": dict(seconds),
        "config": dump_config(settings) if settings else None,
    }


def write_results(folder: Path, results: Results) -> Results:
    """Write `config.yaml` and `results.json`, and return the results as that file has them."""
    encoded = orjson.dumps(results, option=_JSON)
    if config := results["provenance"]["config"]:
        (folder / "config.yaml").write_text(config, "utf-8")
    with replacing(folder / "results.json") as partial:
        partial.write_bytes(encoded)
    return orjson.loads(encoded)


def read_results(folder: Path) -> Results:
    try:
        results = orjson.loads((folder / "results.json").read_bytes())
    except (OSError, orjson.JSONDecodeError):
        results = None
    if not isinstance(results, dict) or "provenance" not in results:
        raise DataError(
            f"{folder}: this is not a finished run, since it has no readable results.json. "
            "Give a folder that `textsvm run` or `textsvm evaluate` wrote."
        )
    return results
