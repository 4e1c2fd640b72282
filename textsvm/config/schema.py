"""Which keys there are, and what forms their values may take."""

from collections.abc import Iterator
from functools import cache
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from textsvm.config.tasks import TASKS


@cache
def keys_of(section: type[BaseModel]) -> dict[str, list[Any]]:
    """Each dotted key in a section, sections included, with the types that its annotation names."""
    keys = {}
    for name, field in section.model_fields.items():
        keys[name] = list(_types_in(field.annotation))
        for inner in keys[name]:
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                keys |= {f"{name}.{key}": types for key, types in keys_of(inner).items()}
    return keys


def types_of(key: str) -> list[Any]:
    """The types of a dotted key in the first task that has it. Empty for an unknown key."""
    return next((keys[key] for keys in map(keys_of, TASKS.values()) if key in keys), [])


def holds_text(place: tuple[str, ...], *, listed: bool) -> bool:
    """Whether the value at a place in a config is text, even where it looks like a number.

    `listed` says that it is an item of a list. Searches and variants name the key last, as in
    `search.grid.text.stop_words`, so the place's longest ending that is a key decides.
    """
    steps = [step for step in ".".join(place).split(".") if not step.isdecimal()]
    endings = (".".join(steps[start:]) for start in range(len(steps)))
    types = next(filter(None, map(types_of, endings)), [])
    if listed and tuple[str, ...] in types:
        return True
    return str in types and not any(other in types for other in (int, float, bool))


def _types_in(annotation: Any) -> Iterator[Any]:
    yield from (annotation, get_origin(annotation))
    for inner in get_args(annotation):
        yield from _types_in(inner)
