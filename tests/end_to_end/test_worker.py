"""A real worker in this process, with its jobs in processes of their own."""

import multiprocessing
from contextlib import closing

import pytest

from ridgeserve.config import Config
from ridgeserve.resources import GroupKill
from ridgeserve.worker import child, parent
from tests.end_to_end.test_service import ENDLESS, QUICK
from tests.services import eventually, in_process, ok


def error_of(body, config):
    with in_process(Config(home=config.home), worker=False) as api, closing(parent.Worker(config)) as worker:
        job = ok(api.post("/models/m/train?wait=0", json=body), 202)["id"]
        return eventually(lambda: worker.step() or ok(api.get(f"/jobs/{job}"))["error"], 30)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_job_is_held_to_the_workers_limits(tmp_path, monkeypatch, method):
    monkeypatch.setattr(child, "_processes", multiprocessing.get_context(method))
    assert error_of(QUICK, Config(home=tmp_path, max_rows=2))["code"] == "too_many_rows"


def test_a_job_is_stopped_before_the_kernel_kills_the_container(tmp_path, monkeypatch):
    for name, text in {"oom.group": "1", "max": "1000", "stat": "anon 990\nshmem 0"}.items():
        (tmp_path / f"memory.{name}").write_text(text)
    monkeypatch.setattr(parent, "GroupKill", lambda: GroupKill(tmp_path, tmp_path / "own"))
    assert "about to run out of memory" in error_of(ENDLESS, Config(home=tmp_path / "home"))["message"]
