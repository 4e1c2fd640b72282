"""Changes to a config by dotted key, such as `{"model.C": 10}`."""

from collections.abc import Collection, Mapping
from typing import Any

from textsvm.config.section import Changes

#: Below these, a name may itself hold dots: it is another key, or a label.
_OPEN_ENDED = ("search.", "compare.", "model.class_weight.")


def dotted(changes: Mapping[str, Any]) -> Changes:
    """The changes with each section spelled out: `{"model": {"C": 3}}` gives `{"model.C": 3}`."""
    flat: Changes = {}
    for key, value in changes.items():
        if isinstance(value, Mapping) and "." not in str(key):
            flat |= {f"{key}.{name}": inner for name, inner in value.items()}
        else:
            flat[str(key)] = value
    return flat


def overlap(key: str, other: str) -> bool:
    """Whether two dotted keys are the same, or one lies inside the other."""
    return f"{key}.".startswith(f"{other}.") or other.startswith(f"{key}.")


def without(changes: Changes, keys: Collection[str]) -> Changes:
    """The changes that touch none of these keys."""
    return {
        key: value
        for key, value in dotted(changes).items()
        if not any(overlap(key, other) for other in keys)
    }


def changed(tree: Mapping[str, Any], changes: Changes) -> dict[str, Any]:
    """A copy of a config's tree with the changes made.

    A section's other keys stay, unless the section is set to `{}` or null, which resets it.
    """
    result = dict(tree)
    for key, value in changes.items():
        *parents, last = key.split(".", 2 if key.startswith(_OPEN_ENDED) else -1)
        branch = result
        for parent in parents:
            branch[parent] = dict(branch[parent]) if isinstance(branch.get(parent), dict) else {}
            branch = branch[parent]
        is_section = not parents and isinstance(value, dict) and isinstance(branch.get(last), dict)
        branch[last] = {**branch[last], **value} if is_section and value else value
    return result
