"""What this process may use of the machine, within its container's limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(visible, cpu_quota(CGROUP) or visible)


def cpu_quota(cgroup: Path) -> int | None:
    """The quota in whole cores, from cgroup version 2 or 1; None where there is none."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = (int(word) for name in names for word in (cgroup / name).read_text().split())
        except (OSError, ValueError):
            continue
        if quota > 0:
            return math.ceil(quota / period)
    return None


def usable_memory(cgroup: Path = CGROUP, membership: Path = MEMBERSHIP) -> int:
    """In bytes: the least of the machine's memory and the limits of this process's cgroup and its ancestors."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for file in _memory_limit_files(cgroup, membership):
        with suppress(OSError, ValueError):
            limits.append(int(file.read_text()))
    return min(limits)


def _memory_limit_files(cgroup: Path, membership: Path) -> Iterator[Path]:
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for folder in (own, *own.parents):
            if not controllers:
                yield cgroup / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield cgroup / "memory" / folder / "memory.limit_in_bytes"
