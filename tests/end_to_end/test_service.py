"""The real service, under gunicorn and with its worker, as things go right and wrong."""

import json
import shlex
import signal
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import numpy as np
import psutil
import pytest

from tests.services import Served, eventually, ok, refused

QUICK = {"X": [0, 1, 2], "y": [0, 1, 2], "kernel": "linear", "lambda": 0}
# Hours of work, so that it is still running whenever a test looks.
ENDLESS = {
    "X": np.random.default_rng(0).normal(size=1_500).tolist(),
    "y": list(range(1_500)),
    "gamma": np.linspace(1, 2, 4_000).tolist(),
    "lambda": 1,
    "folds": 100,
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("home"), "--lease-seconds", 2) as started:
        yield started


def job_of(service, job_id):
    return ok(service.http.get(f"/jobs/{job_id}"))


def start_endless(service, name="endless"):
    job_id = ok(service.http.post(f"/models/{name}/train?wait=0", json=ENDLESS), 202)["id"]
    eventually(lambda: job_of(service, job_id)["progress"]["stage"] == "validating")
    return job_id, service.processes("worker")[-1]


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_promotion_is_seen_at_once_by_every_worker_with_no_failed_request(service):
    def predict():
        return ok(service.http.post("/models/live/predict", json={"X": [0]}, headers={"Connection": "close"}))

    def add(value):
        bare = {"kernel": "linear", "points": [0], "alpha": [0], "intercept": value}
        ok(service.http.post("/models/live/import", json=bare), 201)

    def keep_asking():
        while not done.is_set():
            reply = predict()
            assert reply["predictions"] == [reply["version"]]

    add(1)
    done = threading.Event()
    with ThreadPoolExecutor() as pool:
        askers = [pool.submit(keep_asking) for _ in range(2)]
        try:
            for version in range(2, 8):
                add(version)
                ok(service.http.put("/models/live/aliases/prod", json={"version": version}))
                ok(service.http.delete(f"/models/live@{version - 1}"))
                assert {predict()["version"] for _ in range(6)} == {version}
        finally:
            done.set()
    for asker in askers:
        asker.result()


def test_waiting_requests_leave_room_for_others_and_cancelling_stops_the_fit(service):
    job_id, fit = start_endless(service)
    refused(service.http.post("/models/endless/predict", json={"X": [0]}), 404, job_id)
    with ThreadPoolExecutor(20) as pool:
        replies = [pool.submit(service.http.post, "/models/queued/train?wait=100", json=QUICK) for _ in range(20)]
        eventually(lambda: len(ok(service.http.get("/jobs?status=queued"))["jobs"]) == 20)
        eventually(lambda: sum(reply.done() for reply in replies) >= 4)
        ok(service.http.get("/ready"))
        assert ok(service.http.delete(f"/jobs/{job_id}"))["status"] == "cancelled"
    assert {reply.result().status_code for reply in replies} == {200, 202}
    assert has_ended(fit)
    eventually(lambda: ok(service.http.get("/models/queued"))["version"] == 20)


@pytest.mark.parametrize(("cause", "code"), [(signal.SIGKILL, "out_of_memory"), (signal.SIGSEGV, "job_crashed")])
def test_a_fit_that_dies_fails_its_job_alone(service, cause, code):
    job_id, fit = start_endless(service)
    fit.send_signal(cause)
    assert eventually(lambda: job_of(service, job_id)["error"])["code"] == code
    ok(service.http.post("/models/after/train", json=QUICK))


def test_a_model_that_is_deleted_while_it_trains_stays_deleted(service):
    ok(service.http.post("/models/gone/train", json=QUICK))
    _, fit = start_endless(service, "gone")
    waiting = [ok(service.http.post("/models/gone/train?wait=0", json=QUICK), 202) for _ in range(2)]
    assert [job["queue_position"] for job in waiting] == [1, 2]
    ok(service.http.delete("/models/gone"))
    ok(service.http.post("/models/next/train", json=QUICK))
    assert has_ended(fit)
    assert {job_of(service, job["id"])["status"] for job in waiting} == {"cancelled"}
    refused(service.http.get("/models/gone"), 404)


def test_a_killed_worker_takes_its_fit_along_and_the_job_is_tried_again(service):
    job_id, fit = start_endless(service)
    service.processes("worker")[0].kill()
    eventually(lambda: has_ended(fit))
    eventually(lambda: job_of(service, job_id)["attempts"] == 2)
    ok(service.http.delete(f"/jobs/{job_id}"))


def test_killed_web_processes_come_back(service):
    for process in service.processes("web"):
        process.kill()
    assert httpx.get(f"{service.url}/health", timeout=60, trust_env=False).status_code == 200


def test_the_demo_prints_a_request_that_works_and_sigterm_hands_the_job_back(tmp_path):
    with Served(tmp_path, command="demo") as demo:
        line = eventually(lambda: next((line for line in demo.log.splitlines() if line.startswith("curl")), None), 120)
        reply = json.loads(subprocess.check_output([*shlex.split(line), "--silent", "--noproxy", "*"]))
        assert 2_500 < reply["predictions"][0] < 6_500
        job_id, _ = start_endless(demo)
        everyone = psutil.Process(demo.process.pid).children(recursive=True)
    assert demo.process.returncode == 0
    assert all(map(has_ended, everyone))
    with Served(tmp_path, "--max-job-seconds", 0.5) as again:
        assert ok(again.http.get("/models/penguins"))["version"] == 1
        assert eventually(lambda: job_of(again, job_id)["error"])["code"] == "job_timed_out"
        assert job_of(again, job_id)["attempts"] == 1


def test_sigterm_answers_a_waiting_request_with_its_job(tmp_path):
    with Served(tmp_path, "--no-worker") as service, ThreadPoolExecutor() as pool:
        waiting = pool.submit(service.http.post, "/models/m/train?wait=100", json=QUICK)
        (job,) = eventually(lambda: ok(service.http.get("/jobs"))["jobs"])
        service.process.terminate()
        assert ok(waiting.result(), 202)["id"] == job["id"]


def test_a_service_whose_threads_are_all_held_up_is_still_alive(tmp_path):
    bare = {"kernel": "linear", "points": [0], "alpha": [0]}
    with Served(tmp_path, "--no-worker", "--workers", 1, "--threads", 1) as service, ThreadPoolExecutor() as pool:
        with closing(sqlite3.connect(tmp_path / "store.db")) as database:
            database.execute("BEGIN IMMEDIATE")
            before = set((tmp_path / "blobs").iterdir())
            held_up = pool.submit(service.http.post, "/models/m/import", json=bare)
            eventually(lambda: set((tmp_path / "blobs").iterdir()) - before)
            ok(service.http.get("/health"))
            ok(service.http.get("/v2/health/live"))
        ok(held_up.result(), 201)
