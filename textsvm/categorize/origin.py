"""Where a model came from: its data, and the versions of the software that made it."""

import hashlib
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from textsvm import __version__
from textsvm.categorize.dataset import Dataset

#: The libraries whose versions can change what training gives.
_LIBRARIES = ("numpy", "scipy", "numba", "PyStemmer")


@dataclass(frozen=True)
class DataOrigin:
    #: Without its folder, which would say something of the trainer's machine.
    name: str
    sha256: str | None
    bytes: int | None


@dataclass(frozen=True)
class Origin:
    data: DataOrigin
    versions: dict[str, str]


def origin_of(dataset: Dataset, *, encodes: bool) -> Origin:
    libraries = (*_LIBRARIES, "onnxruntime", "tokenizers") if encodes else _LIBRARIES
    versions = {"textsvm": __version__, "python": platform.python_version()}
    return Origin(_data_origin(dataset), versions | {name: version(name) for name in libraries})


def _data_origin(dataset: Dataset) -> DataOrigin:
    path = Path(dataset.corpus.name)
    if not path.is_file():
        return DataOrigin(path.name, None, None)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    return DataOrigin(path.name, digest.hexdigest(), path.stat().st_size)
