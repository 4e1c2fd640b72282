"""Refusing a job that cannot fit, before it starts."""

import math
import os

from textsvm.errors import ConfigError, TextSVMError
from textsvm.runtime import cgroups

#: A smaller need, in bytes, is not worth the time that it takes to check.
_SMALL = 1e8


class NotEnoughMemory(TextSVMError):
    """A job was refused, as this machine cannot hold it."""


def available() -> int:
    """The bytes that this process can still take. `TEXTSVM_MEMORY` limits it, in gigabytes."""
    import psutil

    allowed = math.inf
    if setting := os.environ.get("TEXTSVM_MEMORY"):
        if not setting.replace(".", "", 1).isdecimal():
            raise ConfigError(f"TEXTSVM_MEMORY is '{setting}'. Set it to gigabytes, such as 3.5.")
        allowed = max(float(setting) * 1e9 - psutil.Process().memory_info().rss, 0)
    return int(min(psutil.virtual_memory().available, cgroups.free_memory(), allowed))


def fits(needed: float) -> bool:
    """Whether `needed` more bytes are free."""
    return needed <= _SMALL or needed <= available()


def require(needed: float, job: str, remedy: str) -> None:
    if not fits(needed):
        raise NotEnoughMemory(
            f"{job} needs about {needed / 1e9:.1f} GB more memory, "
            f"and {available() / 1e9:.1f} GB is free. {remedy}"
        )
