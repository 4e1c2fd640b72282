"""Reading `--set KEY=VALUE`."""

from typing import Any

from textsvm.config.schema import types_of
from textsvm.config.yaml_files import parse_yaml
from textsvm.errors import ConfigError


def parse_assignment(assignment: str) -> tuple[str, Any]:
    """The key and its value. Text stays as typed; anything else is read as YAML.

    YAML would refuse `%d/%m/%Y` and `,`, read `|` and `#` as nothing, and `01` as 1.
    """
    written_key, equals, value = assignment.partition("=")
    key = written_key.strip()
    if not equals or not key:
        raise ConfigError(f"--set {assignment}: write KEY=VALUE, such as model.C=10.")
    # Spaces count in a separator such as ", ", unless they only pad the equals sign.
    if not key.endswith("separator") or key != written_key:
        value = value.strip()
    if _is_plain_text(value, [str] if key == "extends" else types_of(key)):
        return key, value
    return key, parse_yaml(value, f"--set {key}", key)[0]


def _is_plain_text(value: str, types: list[Any]) -> bool:
    if str not in types or value in ("", "null"):
        return False
    ends = value[0] + value[-1] if len(value) > 1 else ""
    return not (
        ends in ("''", '""')
        or (ends == "[]" and (tuple in types or list in types))
        or (ends == "{}" and dict in types)
        or (value.isdecimal() and int in types)
    )
