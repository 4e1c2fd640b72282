"""Trees of control groups, laid out as the kernel's documentation describes them."""

import math

import pytest

from textsvm.runtime import cgroups, memory, parallel


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)

    def build(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text.replace("ROOT", str(tmp_path)) + "\n")

    return build


def test_the_tightest_of_nested_groups_binds(machine):
    machine(
        {
            "cgroup": "0::/job/step",
            "mountinfo": "30 24 0:26 / ROOT/fs rw shared:4 - cgroup2 cgroup2 rw",
            "fs/job/memory.max": "1000",
            "fs/job/memory.current": "900",
            "fs/job/memory.stat": "anon 600\nactive_file 100\ninactive_file 200",
            "fs/job/cpu.max": "150000 100000",
            "fs/job/step/memory.max": "max",
            "fs/job/step/memory.current": "500",
            "fs/job/step/cpu.max": "max 100000",
        }
    )
    assert (memory.available(), cgroups.cpu_quota()) == (400, 1.5)


def test_version_1_is_read_in_a_container_that_sees_only_its_own_group(machine):
    machine(
        {
            "cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc/inner\n0::/",
            "mountinfo": "1 0 0:1 /docker/abc ROOT/memory ro - cgroup cgroup rw,memory\n"
            "2 0 0:2 /docker/abc ROOT/cpu ro - cgroup cgroup rw,cpu,cpuacct",
            "memory/memory.limit_in_bytes": "1000",
            "memory/memory.usage_in_bytes": "700",
            "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 50",
            "cpu/cpu.cfs_quota_us": "50000",
            "cpu/cpu.cfs_period_us": "100000",
            "cpu/inner/cpu.cfs_quota_us": "-1",
            "cpu/inner/cpu.cfs_period_us": "100000",
        }
    )
    assert (memory.available(), cgroups.cpu_quota()) == (350, 0.5)


def test_a_machine_without_groups_has_no_limits(machine):
    assert cgroups.free_memory() == cgroups.cpu_quota() == math.inf


def test_threads_keep_to_the_quota(monkeypatch):
    monkeypatch.delenv("TEXTSVM_THREADS", raising=False)
    monkeypatch.setattr(parallel, "_cpu_quota", lambda: 0.5)
    assert parallel.thread_count() == 1
