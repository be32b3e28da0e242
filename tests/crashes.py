"""Kills parts of a real service at random while it trains, appends, promotes and deletes; then checks its promises."""

import os
import random
import signal
import threading
import time
from collections import Counter
from contextlib import suppress

import httpx
import numpy as np
import psutil

from tests.services import Served, eventually, ok

VICTIMS = ("web worker", "training worker", "fit", "everything")
FLAGS = ("--lease-seconds", 1)
FEATURES = np.linspace(0, 1, 700).tolist()
APPENDED_ROWS, APPENDS_A_MODEL = 24, 10


class User(threading.Thread):
    """Each job trains a model that predicts the job's own number, so every version can be traced to its job.

    Beside that, it grows other models by appends, which carry the number as a tag and are promoted if better.
    """

    def __init__(self, url, seed):
        super().__init__(daemon=True)
        self.url, self.random, self.stop = url, random.Random(seed), threading.Event()
        self.jobs, self.versions, self.deleted, self.maybe_deleted = {}, {}, set(), set()
        self.promotions = [None]
        self.appends, self.grown = {}, []
        self.surprises = []

    def run(self):
        with httpx.Client(timeout=20, trust_env=False) as self.http:
            number = 0
            while not self.stop.is_set():
                number += 1
                try:
                    self.train(number)
                    self.promote_or_delete()
                    self.append(number)
                except httpx.TransportError:
                    time.sleep(0.05)

    def call(self, method, path, **sent):
        reply = self.http.request(method, self.url + path, **sent)
        if reply.status_code >= 500 and reply.json()["error"]["code"] != "worker_lost":
            self.surprises.append(reply.text)
        return reply

    def train(self, number):
        body = {"X": FEATURES, "y": [number] * len(FEATURES), "gamma": 1, "lambda": 1}
        job = self.call("POST", f"/models/m/train?wait={self.random.choice([0, 5, 5])}", json=body).json()
        if "id" in job:
            self.jobs[job["id"]] = number
        if job.get("status") == "succeeded":
            self.versions[job["result"]["version"]] = number

    def append(self, number):
        X = [self.random.random() for _ in range(APPENDED_ROWS)]
        body = {"X": X, "y": [self.random.gauss(x, 1) for x in X], "tags": [str(number)], "promote": "if_better"}
        if len(self.appends) >= APPENDS_A_MODEL * len(self.grown):
            first = self.call("POST", f"/models/grown{number}/train", json=body | {"gamma": 1, "lambda": 1}).json()
            self.grown += [f"grown{number}"] * (first.get("status") == "succeeded")
        else:
            path = f"/models/{self.grown[-1]}@latest/append?wait={self.random.choice([0, 0, 5])}"
            if "id" in (job := self.call("POST", path, json=body).json()):
                self.appends[job["id"]] = str(number)

    def promote_or_delete(self):
        if not (standing := sorted(set(self.versions) - self.maybe_deleted)):
            return
        version = self.random.choice(standing)
        if self.random.random() < 0.6:
            self.promotions.append(version)
            if self.call("PUT", "/models/m/aliases/prod", json={"version": version}).is_success:
                self.promotions = [version]
        else:
            self.maybe_deleted.add(version)
            if self.call("DELETE", f"/models/m@{version}").is_success:
                self.deleted.add(version)
            else:
                self.maybe_deleted.remove(version)


def survive(home, kills, seed):
    """How often each victim was killed and each job status came about. Raises if a promise was broken."""
    choices, service = random.Random(seed), Served(home, *FLAGS)
    user = User(service.url, seed)
    user.start()
    victims = [VICTIMS[index % len(VICTIMS)] for index in range(kills)]
    choices.shuffle(victims)
    try:
        for victim in victims:
            eventually(lambda service=service: service.processes("worker")[1:], 120)
            time.sleep(choices.uniform(0, 0.4))
            if victim == "everything":
                os.killpg(service.process.pid, signal.SIGKILL)
                service.__exit__()
                service = Served(home, *FLAGS)
                user.url = service.url
            else:
                eventually(lambda service=service, victim=victim: _kill(service, victim, choices), 120)
        user.stop.set()
        user.join()
        return Counter(victims) + _check(service, user)
    finally:
        user.stop.set()
        service.__exit__()


def _kill(service, victim, choices):
    web, worker = service.processes("web"), service.processes("worker")
    candidates = {"web worker": web[1:], "training worker": worker[:1], "fit": worker[1:]}[victim]
    with suppress(psutil.NoSuchProcess, IndexError):
        choices.choice(candidates).kill()
        return True
    return False


def _check(service, user):
    # A new client, as the old one may hold a connection to a process that was killed.
    with httpx.Client(base_url=service.url, timeout=60, trust_env=False) as http:
        eventually(
            lambda: not any(ok(http.get(f"/jobs?status={state}"))["jobs"] for state in ("queued", "running")), 300
        )
        jobs = [ok(http.get(f"/jobs/{job_id}")) for job_id in user.jobs]
        listed = ok(http.get("/models/m/versions"))["versions"]
        made_by = {
            entry["version"]: round(
                ok(http.post(f"/models/m@{entry['version']}/predict", json={"X": [0]}))["predictions"][0]
            )
            for entry in listed
        }
        appends = _check_appends(http, user)
    promised = user.versions | {job["result"]["version"]: user.jobs[job["id"]] for job in jobs if job["result"]}
    assert promised
    assert user.surprises == []
    assert {job["status"] for job in jobs} <= {"succeeded", "failed"}
    assert all(
        made_by.get(version) == number for version, number in promised.items() if version not in user.maybe_deleted
    )
    assert user.deleted.isdisjoint(made_by)
    assert len(set(made_by.values())) == len(made_by), "a job made two versions"
    assert set(made_by.values()).isdisjoint(user.jobs[job["id"]] for job in jobs if job["status"] == "failed")
    assert next((entry["version"] for entry in listed if entry["aliases"]), None) in user.promotions
    return Counter(f"jobs {(job['error'] or {}).get('code', 'succeeded')}" for job in jobs) + appends


def _check_appends(http, user):
    made_by, counts = {}, Counter()
    for name in user.grown:
        versions, prod = ok(http.get(f"/models/{name}/versions"))["versions"], None
        for count, entry in enumerate(versions, 1):
            assert (entry["rows"], entry["lineage"]["parent"]) == (count * APPENDED_ROWS, count - 1 or None)
            assert made_by.setdefault(entry["lineage"]["tags"][0], entry) is entry, "an append made two versions"
            assert entry["promotion"]["serving"] == prod
            prod = entry["version"] if entry["promotion"]["promoted"] else prod
            counts["promoted" if entry["promotion"]["promoted"] else "not promoted"] += 1
            ok(http.post(f"/models/{name}@{entry['version']}/predict", json={"X": [0]}))
        assert ok(http.get(f"/models/{name}@prod"))["version"] == prod
    for job_id, tag in user.appends.items():
        job = ok(http.get(f"/jobs/{job_id}"))
        assert (job["result"] or {}).get("version") == made_by.get(tag, {}).get("version")
        assert job["status"] == "succeeded" or job["error"]["code"] in ("worker_lost", "out_of_memory")
        counts[f"appends {(job['error'] or {}).get('code', 'succeeded')}"] += 1
    return counts
