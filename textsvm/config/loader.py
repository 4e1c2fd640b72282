"""Reading a config: YAML, then changes on top, then validation that names the line."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from textsvm.config.problems import Origins, explain
from textsvm.config.section import Changes
from textsvm.config.settings import SearchSettings, Settings
from textsvm.config.yaml_files import parse_yaml, read_yaml
from textsvm.errors import ConfigError, suggest
from textsvm.files.storage import BUNDLED

ConfigSource = str | Path | Mapping[str, Any] | Settings
MAX_CANDIDATES = 10_000

#: The keys that hold paths, each with the keywords that it takes instead.
PATH_KEYS: dict[str, tuple[str, ...]] = {
    "data.train": (),
    "data.test": (),
    "data.validation": (),
    "data.known": (),
    "data.disputed": (),
    "text.stop_words": ("english", "none"),
    "attribution.words": ("mosteller_wallace",),
}


def load_config(source: ConfigSource, assignments: Sequence[str] | Changes = ()) -> Settings:
    """Settings from a name, a path or a dict, with `KEY=VALUE` assignments or changes on top."""
    origins = Origins("config")
    if isinstance(source, Settings):
        name, tree = source.name, source.model_dump()
    elif isinstance(source, Mapping):
        name, tree = "custom" if source else "classic", _anchored(source, Path())
    elif isinstance(source, str | Path):
        path = _find(source)
        tree, origins = read_yaml(path)
        name, tree = path.stem, _anchored(tree, path.parent)
    else:
        raise ConfigError(f"config: give a name, a path or a dict, not {type(source).__name__}.")
    changes = assignments if isinstance(assignments, Mapping) else dict(map(_parse, assignments))
    origins.assigned.update(changes)
    settings = _validate(_changed(tree, _anchored(changes, Path())), name, origins)
    settings = _pinned(settings, changes)
    _check_search(settings, origins.of_search())
    return settings


def override(settings: Settings, changes: Changes) -> Settings:
    """The settings with changes by dotted key. The search no longer varies those keys."""
    changed = _validate(_changed(settings.model_dump(), changes), settings.name, Origins("config"))
    return _pinned(changed, changes)


def dump_config(settings: Settings) -> str:
    """YAML that loads as the same settings, wherever it is kept."""
    from ruamel.yaml import YAML

    if callable(settings.text.tokenizer):
        raise ConfigError("text.tokenizer: a Python callable cannot be written to a config file.")
    other = {"attribution"} if settings.task == "categorize" else {"search", "compare"}
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 100
    yaml.dump(settings.model_dump(mode="json", exclude=other), text)
    return text.getvalue()


def search_steps(search: SearchSettings) -> Iterator[list[Changes]]:
    """The rounds of a search: first every candidate at every point of the grid, then the steps."""
    if search.has_candidates:
        points = product(search.candidates or [{}], *search.grid.values())
        first: list[Changes] = []
        for candidate, *values in points:
            first.append({**candidate, **dict(zip(search.grid, values, strict=True))})
            if len(first) > MAX_CANDIDATES:
                raise ConfigError(f"search: over {MAX_CANDIDATES:,} candidates. Use fewer values.")
        yield first
    yield from ([{}, *step] for step in search.steps)


def _find(source: str | Path) -> Path:
    folder = BUNDLED / "configs"
    for path in (Path(source).expanduser(), folder / f"{source}.yaml", folder / source):
        if path.is_file():
            return path
    names = sorted(path.stem for path in folder.glob("*.yaml"))
    raise ConfigError(f"{source}: no such file or built-in config. {suggest(str(source), names)}")


def _parse(assignment: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in assignment.partition("="))
    if not equals or not key:
        raise ConfigError(f"--set {assignment}: write KEY=VALUE, such as model.C=10.")
    # A path stays as typed, though YAML might read `2024` as a number or ` #` as a comment.
    if key in PATH_KEYS and key.startswith("data.") and value not in ("", "null"):
        return key, value
    return key, parse_yaml(value, f"--set {key}")[0]


def _anchored(tree: Any, folder: Path, key: str = "") -> Any:
    """A copy with every path made absolute, in searches and variants too."""
    if isinstance(tree, Mapping):
        return {name: _anchored(value, folder, f"{key}.{name}") for name, value in tree.items()}
    path_key = next((name for name in PATH_KEYS if key.endswith(f".{name}")), None)
    # A list under a key of `data` is several paths; under the others, it is words.
    several = path_key is None or re.search(r"\.(data|grid|sweep)\.", key)
    if isinstance(tree, list | tuple) and several:
        return [_anchored(item, folder, key if path_key else f"{key}[]") for item in tree]
    if path_key is None or not isinstance(tree, str | Path):
        return tree
    if tree in PATH_KEYS[path_key] or re.match("(nltk|sklearn):|-$", str(tree)):
        return tree
    return str((folder / Path(tree).expanduser()).resolve())


def _changed(tree: dict[str, Any], changes: Changes) -> dict[str, Any]:
    for key, value in changes.items():
        *parents, last = key.split(".", 2 if key.startswith(("search.", "compare.")) else -1)
        branch = tree
        for parent in parents:
            branch[parent] = dict(branch[parent]) if isinstance(branch.get(parent), dict) else {}
            branch = branch[parent]
        merges = not parents and value and isinstance(value, dict)
        if merges and isinstance(branch.get(last), dict):
            value = {**branch[last], **value}
        branch[last] = value
    return tree


def _validate(tree: dict[str, Any], name: str, origins: Origins) -> Settings:
    # A section whose lines are all commented out reads as null.
    filled = {k: v for k, v in tree.items() if v is not None or k not in Settings.model_fields}
    try:
        settings = Settings.model_validate(filled)
    except ValidationError as error:
        raise ConfigError(explain(error, filled, origins)) from None
    settings._name = name
    return settings


def _check_search(settings: Settings, origins: Origins) -> None:
    search = settings.search
    for number, step in enumerate(search_steps(search)):
        for candidate in step:
            tree = _changed(settings.model_dump(exclude={"search"}), candidate)
            try:
                Settings.model_validate(tree)
            except ValidationError as error:
                # Whether the keys of a later step go together depends on what has won by then.
                later = number > 0 or not search.has_candidates
                if not later or any(_is_about_a_key(problem) for problem in error.errors()):
                    raise ConfigError(explain(error, tree, origins)) from None


def _is_about_a_key(problem: Mapping[str, Any]) -> bool:
    return problem["type"] != "value_error" or len(problem["loc"]) > 1


def _keys(changes: Changes) -> set[str]:
    """The dotted keys that changes touch, whether they are written dotted or nested."""
    return {
        dotted
        for key, value in changes.items()
        for dotted in (
            [f"{key}.{inner}" for inner in value]
            if isinstance(value, dict) and "." not in key
            else [key]
        )
    }


def _pinned(settings: Settings, changes: Changes) -> Settings:
    """What a user sets outright, the search leaves alone."""
    fixed, search = _keys(changes), settings.search

    def free(candidates: list[Changes]) -> list[Changes]:
        kept = [{k: v for k, v in each.items() if k not in fixed} for each in candidates]
        return list({repr(each): each for each in kept}.values())

    if not fixed:
        return settings
    search = search.model_copy(
        update={
            "grid": {key: values for key, values in search.grid.items() if key not in fixed},
            "candidates": free(search.candidates),
            "steps": [kept for step in search.steps if (kept := list(filter(None, free(step))))],
        }
    )
    return settings.model_copy(update={"search": search})
