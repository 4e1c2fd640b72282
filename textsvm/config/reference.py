"""The config reference, from the schema: `python -m textsvm.config.reference > docs/config.md`."""

import json
from collections.abc import Iterator

from pydantic import BaseModel

from textsvm.config.settings import Settings

_OPENING = """\
# Config reference

A config is YAML and needs only `data`; the defaults are the [classic pipeline](pipeline.md). An
unknown or repeated key is an error. Paths are relative to the config file or, in `--set KEY=VALUE`,
to the working directory. A config may hold 1 MB, and a search 10,000 candidates.

This page is written by `python -m textsvm.config.reference`."""


def reference() -> str:
    return "\n".join([_OPENING, *_section("Top level", Settings()), ""])


def _section(title: str, section: BaseModel) -> Iterator[str]:
    yield f"\n## {title}\n\n| Key | Default | Meaning |\n|---|---|---|"
    inner, defaults = {}, section.model_dump(mode="json")
    for key, field in type(section).model_fields.items():
        if isinstance(value := getattr(section, key), BaseModel):
            inner[key] = value
        else:
            default = "" if value is None else f"`{json.dumps(defaults[key])}`".replace('"', "")
            meaning = (field.description or "").replace("|", r"\|")
            yield f"| `{key}` | {default} | {meaning} |"
    for key, value in inner.items():
        yield from _section(key, value)


if __name__ == "__main__":
    print(reference(), end="")
