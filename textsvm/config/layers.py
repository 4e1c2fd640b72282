"""Finding a config, and those that it extends."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textsvm.config.migration import migrated
from textsvm.config.paths import anchored, relocated
from textsvm.config.problems import Origins
from textsvm.config.yaml_files import read_yaml
from textsvm.errors import ConfigError, suggest
from textsvm.files.storage import BUNDLED


@dataclass(frozen=True)
class Layer:
    """The keys that one file or dict sets, with its paths made absolute."""

    name: str
    tree: dict[str, Any]
    origins: Origins
    #: None for a dict.
    file: Path | None = None


def read_layer(source: str | Path | Mapping[str, Any]) -> Layer:
    if isinstance(source, Mapping):
        return Layer("custom" if source else "classic", anchored(source, Path()), Origins("config"))
    return _read_file(_find(source, Path()))


def with_ancestors(layer: Layer, extends: Any = None) -> list[Layer]:
    """The chain of configs that ends in this one, from the first to the last.

    `extends`, if given, stands in for the layer's own, and is relative to the working directory.
    """
    chain = [layer]
    while (parent := extends or chain[-1].tree.get("extends")) is not None:
        child = chain[-1]
        where = "--set" if extends else child.origins.of(("extends",))
        if not isinstance(parent, str | Path):
            raise ConfigError(f"{where}: extends should be one name or path, such as auto.")
        folder = child.file.parent if child.file and not extends else Path()
        path = _find(parent, folder, f"{where}: extends ")
        if any(known.file and known.file.samefile(path) for known in chain):
            names = " -> ".join([*(known.origins.name for known in chain), str(path)])
            raise ConfigError(f"{where}: the configs extend each other in a circle: {names}.")
        chain.append(_read_file(path))
        extends = None
    return chain[::-1]


def _read_file(path: Path) -> Layer:
    tree, origins = read_yaml(path)
    if isinstance(tree.get("written_in"), str):  # A run folder's config says where it was made.
        tree = relocated(tree, Path(tree.pop("written_in")), path.parent)
    return Layer(path.stem, anchored(migrated(tree), path.parent), origins, path)


def _find(source: str | Path, folder: Path, asked_by: str = "") -> Path:
    built_in = BUNDLED / "configs"
    for path in (
        folder / Path(source).expanduser(),
        built_in / f"{source}.yaml",
        built_in / source,
    ):
        if path.is_file():
            return path
    names = sorted(path.stem for path in built_in.glob("*.yaml"))
    names += sorted(path.name for path in folder.glob("*.yaml"))
    advice = suggest(str(source), names)
    raise ConfigError(f"{asked_by}{source}: no such file or built-in config. {advice}")
