import pytest

from ridgeserve.resources import cpu_quota, usable_memory


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/\n", "memory.max": "5000\n"},
        {"own": "0::/a/b\n", "a/memory.max": "5000\n", "a/b/memory.max": "max\n"},
        {"own": "3:cpu:/\n2:memory:/docker/x\n", "memory/memory.limit_in_bytes": "5000\n"},
        {"own": "2:memory:/a\n", "memory/a/memory.limit_in_bytes": "5000\n", "memory/memory.limit_in_bytes": "9000"},
    ],
)
def test_the_memory_limit_is_the_least_along_the_cgroups_path(tmp_path, files):
    write(tmp_path, files)
    assert usable_memory(tmp_path, tmp_path / "own") == 5000


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_the_cpu_quota_is_rounded_up(tmp_path, files, cores):
    write(tmp_path, files)
    assert cpu_quota(tmp_path) == cores
