"""Lists of names, shortened for a message."""

from collections.abc import Sequence


def some(things: Sequence[object], most: int = 5) -> str:
    """The start of a list, for a message."""
    shown = ", ".join(str(thing)[:80] for thing in things[:most])
    return shown if len(things) <= most else f"{shown} and {len(things) - most:,} more"


def quoted(names: Sequence[str], most: int = 30) -> str:
    return some([f"'{name[:60]}'" for name in names], most)


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
