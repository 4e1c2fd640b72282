"""The keys that hold paths, wherever they stand in a config."""

import glob
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

#: Each key that holds a path, with the keywords that it takes instead.
PATH_KEYS: dict[str, tuple[str, ...]] = {
    "data.train": (),
    "data.test": (),
    "data.validation": (),
    "data.known": (),
    "data.disputed": (),
    "data.impostors": (),
    "data.corpus": (),
    "data.vectors": (),
    **{f"data.vectors.{part}": () for part in ("train", "test", "validation")},
    "text.stop_words": ("english", "none"),
    "attribution.words": ("mosteller_wallace",),
    "meaning.encoder": ("auto", "none"),
    "extends": (),
}
#: Here a value is a path only if there is such a folder or file. Otherwise it is a name.
_NAME_UNLESS = {"meaning.encoder": Path.is_dir, "extends": Path.is_file}
_NOT_A_FILE = re.compile("(nltk|sklearn):|-$")


def anchored(tree: Any, folder: Path) -> Any:
    """A copy in which every path is absolute. Relative ones start at `folder`."""

    def absolute(key: str, written: str) -> str:
        path = _resolved(folder / Path(written).expanduser())
        return written if key in _NAME_UNLESS and not _NAME_UNLESS[key](path) else str(path)

    return _map_paths(tree, absolute)


def relocated(tree: Any, old_folder: Path, new_folder: Path) -> Any:
    """A copy for a config that has moved. The files that moved along with it are used there."""

    def moved(_key: str, written: str) -> str:
        # Windows has no relative path from one drive to another.
        if not Path(written).is_absolute() or Path(written).anchor != old_folder.anchor:
            return written
        path = _resolved(new_folder / os.path.relpath(written, old_folder))
        matches = glob.iglob(str(path), recursive=True)  # noqa: PTH207
        return str(path) if path.exists() or next(matches, None) else written

    return _map_paths(tree, moved)


def _resolved(path: Path) -> Path:
    """The path without links, except for a last one whose suffix its target lacks.

    The suffix tells a file's form, and caches of data sets link `train.parquet` to a bare digest.
    """
    target = path.resolve()
    if target.suffix != path.suffix and target.is_file():
        return path.parent.resolve() / path.name
    return target


def _map_paths(tree: Any, change: Callable[[str, str], str], place: str = "") -> Any:
    """A copy with each path changed, in searches and variants too."""
    if isinstance(tree, Mapping):
        return {name: _map_paths(value, change, f"{place}.{name}") for name, value in tree.items()}
    key = next((key for key in PATH_KEYS if place.endswith(f".{key}")), None)
    if isinstance(tree, list | tuple):
        if key is None:
            return [_map_paths(item, change, f"{place}[]") for item in tree]
        if re.search(r"\.(data|grid|sweep)\.", place):  # Elsewhere, a list holds words.
            return [
                item if isinstance(item, list | tuple) else _map_paths(item, change, place)
                for item in tree
            ]
    if key is None or not isinstance(tree, str | Path):
        return tree
    if key.startswith("data.vectors") and not str(tree).lower().endswith(".npy"):
        return tree  # It names a column.
    is_keyword = tree in PATH_KEYS[key] or _NOT_A_FILE.match(str(tree))
    return tree if is_keyword else change(key, str(tree))
