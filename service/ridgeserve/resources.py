"""What this process may use of the machine, within its container's limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
# More than a fit takes up between two looks.
SPARE_BYTES = 256 * 2**20


def usable_cores() -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(visible, cpu_quota() or visible)


def cpu_quota(cgroup: Path = CGROUP, membership: Path = MEMBERSHIP) -> int | None:
    """In whole cores: the least quota of this process's cgroup and its ancestors. None where there is none."""
    quotas = []
    for folder in _folders("cpu", cgroup, membership):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
                quotas += [math.ceil(quota / period)] * (quota > 0)
    return min(quotas, default=None)


def usable_memory(cgroup: Path = CGROUP, membership: Path = MEMBERSHIP) -> int:
    """In bytes: the least of the machine's memory and the limits of this process's cgroup and its ancestors."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for folder in _folders("memory", cgroup, membership):
        for name in "memory.max", "memory.limit_in_bytes":
            with suppress(OSError, ValueError):
                limits.append(int((folder / name).read_text()))
    return min(limits)


class GroupKill:
    """A cgroup in which running out of memory kills every process, as Kubernetes sets up containers from 1.28 on."""

    def __init__(self, cgroup: Path = CGROUP, membership: Path = MEMBERSHIP) -> None:
        self._folders = []
        for folder in _folders("memory", cgroup, membership):
            with suppress(OSError):
                self._folders += [folder] * ((folder / "memory.oom.group").read_text().strip() == "1")

    def is_near(self) -> bool:
        """Cached files do not count, as the kernel drops them first."""
        for folder in self._folders:
            with suppress(OSError, ValueError):
                limit = int((folder / "memory.max").read_text())
                used = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                if int(used["anon"]) + int(used["shmem"]) > limit - min(SPARE_BYTES, limit / 10):
                    return True
        return False


def _folders(controller: str, cgroup: Path, membership: Path) -> Iterator[Path]:
    """This process's cgroup and its ancestors, in version 2 or 1. A container sees its own as the root."""
    yield from (cgroup, cgroup / controller)
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (cgroup / (controllers and controller) / folder for folder in (own, *own.parents) if folder.name)
