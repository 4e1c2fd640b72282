"""Refusing a job that cannot fit, before it starts."""

from textsvm.errors import TextSVMError
from textsvm.runtime import cgroups

#: A smaller need, in bytes, is not worth the time that it takes to check.
_SMALL = 1e8


def available() -> int:
    """The bytes that this process can still take."""
    import psutil

    return int(min(psutil.virtual_memory().available, cgroups.free_memory()))


def require(needed: float, job: str, remedy: str) -> None:
    """Raise unless `needed` more bytes are free."""
    if needed > _SMALL and needed > (free := available()):
        raise TextSVMError(
            f"{job} needs about {needed / 1e9:.1f} GB more memory, "
            f"and {free / 1e9:.1f} GB is free. {remedy}"
        )
