"""Refusing a job that cannot fit, before it starts."""

from pathlib import Path

from textsvm.errors import TextSVMError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available() -> int:
    """The bytes that this process can still take."""
    import psutil

    free = psutil.virtual_memory().available
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdecimal():
        return min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def require(needed: float, job: str, remedy: str) -> None:
    """Raise unless `needed` more bytes are free."""
    if needed > 1e8 and needed > (free := available()):
        raise TextSVMError(
            f"{job} needs about {needed / 1e9:.1f} GB more memory, "
            f"and {free / 1e9:.1f} GB is free. {remedy}"
        )
