"""Fits on a real `dask scheduler` with two `dask worker` processes."""

import json
import socket
import subprocess
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest
from distributed import Client, get_task_stream

from ridgeserve.cluster import connected
from ridgeserve.config import Config
from ridgeserve.errors import UnavailableError
from ridgeserve.numerics.parallel import THIS_PROCESS
from ridgeserve.progress import silent
from ridgeserve.settings.spec import parse_spec
from ridgeserve.tables import from_matrix
from ridgeserve.training import cross_validate, train
from tests.scale.dask_processes import DaskProcesses
from tests.services import COMMAND, PENGUINS, Served, clean_environment, eventually, in_process, ok, refused

random = np.random.default_rng(0)
X = random.normal(size=(2_000, 3))
TABLE = from_matrix(X).with_column("y", np.sin(X.sum(axis=1)) + random.normal(0, 0.1, len(X)))
NYSTROM = {"centers": 50, "gamma": 0.3, "lambda": [0.01, 1.0]}
PENGUIN_SETTINGS = {"target": "body_mass_g", "centers": "20", "gamma": "0.1", "lambda": "1", "cv": "none"}


@pytest.fixture(scope="module")
def dask():
    with DaskProcesses(workers=2) as processes:
        yield processes


@contextmanager
def recording(dask):
    """Yields a list, which afterwards holds the function and the worker of each task."""
    tasks = []
    with Client(dask.address, set_as_default=False) as client, get_task_stream(client) as stream:
        yield tasks
    tasks += [(str(task["key"]).partition("-")[0], task["worker"]) for task in stream.data]


def predictions(workers, progress=silent, **settings):
    model = train(TABLE, parse_spec({"target": "y", **NYSTROM, **settings}), progress, workers=workers)
    return model.expansion(X)


def midway(action):
    """A progress callback that acts once, when the first block of the first pass is done."""
    todo = [action]
    return lambda stage, fraction: stage == "validating" and fraction > 0 and todo and todo.pop()()


@pytest.mark.parametrize("scheme", ["loo", "holdout"])
def test_both_workers_sum_blocks_and_the_model_is_the_local_one(dask, scheme):
    with recording(dask) as tasks, connected(dask.address) as cluster:
        spread = predictions(cluster, cv=scheme)
    np.testing.assert_allclose(spread, predictions(THIS_PROCESS, cv=scheme), rtol=0, atol=1e-8)
    assert len({worker for function, worker in tasks if function == "block_sums"}) == 2


def test_blocks_are_sent_once_for_all_kernels(dask):
    with recording(dask) as tasks, connected(dask.address) as cluster:
        predictions(cluster, gamma=[0.1, 0.3, 1.0])
    counts = Counter(function for function, _ in tasks)
    assert counts["block_sums"] >= 3 * 16
    assert 16 < counts["_itself"] < 2 * 16


@pytest.mark.parametrize(
    "settings",
    [{"gamma": [0.1, 0.3, 1.0, 3.0]}, {"kernel": "rbf"}, {"method": "absolute", "gamma": 0.3, "folds": 6}],
    ids=["listed", "tuned", "folds"],
)
def test_candidates_are_spread_and_score_the_same(dask, settings):
    table, spec = TABLE.take(np.arange(120)), parse_spec({"target": "y", "lambda": [0.1, 1.0], **settings})
    with recording(dask) as tasks, connected(dask.address) as cluster:
        spread = cross_validate(table, spec, workers=cluster)
    local = cross_validate(table, spec)
    assert [each.mse for each in spread.candidates] == pytest.approx([each.mse for each in local.candidates], rel=1e-8)
    assert len({worker for function, worker in tasks if function != "_itself"}) == 2


def test_losing_a_worker_gives_the_very_same_model(dask):
    victim = next(worker for worker in dask.workers if worker.poll() is None)
    try:
        with connected(dask.address) as cluster:
            whole = predictions(cluster)
            harmed = predictions(cluster, midway(lambda: (victim.kill(), victim.wait())))
        assert victim.poll() is not None
        np.testing.assert_array_equal(harmed, whole)
    finally:
        dask.add_workers(1)


def test_bad_data_gets_its_own_error_from_a_worker(dask, tmp_path):
    rows = np.vstack([X[:300], [[1e200, 0, 0]]]).tolist()
    request = {"X": rows, "y": list(range(301)), "kernel": "poly", "standardize": False, **NYSTROM}
    with in_process(Config(home=tmp_path, scheduler=dask.address)) as api:
        refused(api.post("/models/m/train?wait=300", json=request), 422, "overflow")


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{}", "tpc://127.0.0.1:{}", "127.0.0.1:port"])
def test_an_unreachable_scheduler_fails_the_job(tmp_path, monkeypatch, address):
    monkeypatch.setattr("ridgeserve.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = address.format(closed.getsockname()[1])
        with in_process(Config(home=tmp_path, scheduler=address)) as api:
            reply = api.post("/models/m/train?wait=300", params=PENGUIN_SETTINGS, content=PENGUINS.read_bytes())
            assert refused(reply, 503, address, "dask scheduler")["code"] == "scheduler_unreachable"
            assert ok(api.get("/models"))["models"] == []


def test_a_scheduler_without_workers_and_then_its_loss_fail_the_job(monkeypatch):
    with DaskProcesses(workers=0) as bare:
        with monkeypatch.context() as patch:
            patch.setattr("ridgeserve.cluster.WORKERLESS_SECONDS", 0)
            with pytest.raises(UnavailableError, match="dask worker"), connected(bare.address) as cluster:
                predictions(cluster)
        with pytest.raises(UnavailableError, match="was lost"), connected(bare.address) as cluster:
            predictions(cluster, lambda stage, _: stage == "validating" and bare.scheduler.kill())


@contextmanager
def working(home, **variables):
    worker = subprocess.Popen([*COMMAND, "worker", "--home", home], env=clean_environment(**variables))
    try:
        yield
    finally:
        worker.terminate()
        worker.wait()


def train_penguins(http):
    job = http.post("/models/m/train?wait=0", params=PENGUIN_SETTINGS, content=PENGUINS.read_bytes()).json()["id"]
    eventually(lambda: ok(http.get(f"/jobs/{job}"))["status"] not in ("queued", "running"), 300)
    return ok(http.get(f"/jobs/{job}"))


@pytest.mark.parametrize("command", ["serve", "worker", "train"])
def test_each_command_takes_a_scheduler(dask, tmp_path, command):
    with recording(dask) as tasks:
        if command == "serve":
            with Served(tmp_path, "--workers", 1, "--scheduler", dask.address) as service:
                job = train_penguins(service.http)
        elif command == "worker":
            api_alone = in_process(Config(home=tmp_path), worker=False)
            with api_alone as api, working(tmp_path, RIDGESERVE_SCHEDULER=dask.address):
                job = train_penguins(api)
        else:
            flags = [f"--{name}={value}" for name, value in PENGUIN_SETTINGS.items()]
            arguments = ["train", "m", PENGUINS, "--home", tmp_path, "--scheduler", dask.address, "--json", *flags]
            job = json.loads(subprocess.check_output([*COMMAND, *arguments], env=clean_environment()))
    assert job["result"]["points"] == 20, job
    assert any(function == "block_sums" for function, _ in tasks)
