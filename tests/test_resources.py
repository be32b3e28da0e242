import pytest

from ridgeserve.resources import GroupKill, cpu_quota, usable_memory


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
        ({"own": "0::/a/b\n", "a/cpu.max": "200000 100000\n", "a/b/cpu.max": "max 100000\n"}, 2),
        ({"own": "0::/a/b\n", "a/cpu.max": "100000 100000\n", "a/b/cpu.max": "400000 100000\n"}, 1),
        ({"own": "4:cpu,cpuacct:/a/b\n", "cpu/a/cpu.cfs_quota_us": "30", "cpu/a/cpu.cfs_period_us": "10"}, 3),
    ],
)
def test_the_cpu_quota_is_rounded_up(tmp_path, files, cores):
    write(tmp_path, files)
    assert cpu_quota(tmp_path, tmp_path / "own") == cores


@pytest.mark.parametrize(
    ("group", "limit", "anon", "is_near"),
    [(1, 1000, 850, True), (1, 1000, 700, False), (0, 1000, 850, False), (1, "max", 850, False)],
)
def test_a_kill_of_the_whole_group_is_foreseen(tmp_path, group, limit, anon, is_near):
    stat = f"anon {anon}\nfile 300\nshmem 100\n"
    write(tmp_path, {"memory.oom.group": f"{group}\n", "memory.max": f"{limit}\n", "memory.stat": stat})
    assert GroupKill(tmp_path, tmp_path / "own").is_near() == is_near
