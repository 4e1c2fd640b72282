"""The limits that Linux's control groups put on this process, as in a container or a batch job.

Groups nest, and the limit of every group above a process binds it too. Version 1 has a tree of
groups for each resource, version 2 one tree for all, and a machine may have both.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_PROCESS = Path("/proc/self")


def cpu_quota() -> float:
    """How many cores' worth of time this process may use. Infinite if there is no quota."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        # A group without a quota has no such file, or holds `max` or -1 in it.
        with suppress(OSError, ValueError):
            quota, period = (group / "cpu.max").read_text().split()
            quotas.append(int(quota) / int(period))
        with suppress(OSError, ValueError):
            quotas.append(_number(group, "cpu.cfs_quota_us") / _number(group, "cpu.cfs_period_us"))
    return min(quota for quota in quotas if quota > 0)


def free_memory() -> float:
    """The bytes left in the fullest group. Infinite if there is no limit."""
    free = [math.inf]
    for group in _groups("memory"):
        for limit, usage, prefix in (
            ("memory.max", "memory.current", ""),
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
        ):
            with suppress(OSError, ValueError):
                unused = _number(group, limit) - _number(group, usage)
                free.append(max(unused + _file_cache(group, prefix), 0))
    return min(free)


def _file_cache(group: Path, prefix: str) -> int:
    """Cached files count as used, but the kernel gives them up when memory is needed."""
    try:
        counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    except OSError:
        return 0
    return sum(int(counts.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))


def _number(group: Path, name: str) -> int:
    return int((group / name).read_text())


def _groups(resource: str) -> Iterator[Path]:
    """The folders of this process's groups for a resource, and of the groups above them."""
    try:
        memberships = (_PROCESS / "cgroup").read_text(errors="replace").splitlines()
        mounts = (_PROCESS / "mountinfo").read_text(errors="replace").splitlines()
    except OSError:
        return
    for membership in memberships:
        _, resources, name = membership.split(":", 2)
        if resources and resource not in resources.split(","):
            continue
        for mount in mounts:
            where, _, what = mount.partition(" - ")
            kind, *_, options = what.split()
            if resources:
                fits = kind == "cgroup" and resource in options.split(",")
            else:
                fits = kind == "cgroup2"
            # In a container, the mount shows only the part of the tree from `top` down.
            top, mount_point = where.split()[3:5]
            if fits and Path(name).is_relative_to(top):
                below = Path(name).relative_to(top)
                yield from (mount_point / part for part in (below, *below.parents))
