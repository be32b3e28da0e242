"""The product as tests meet it: a real `ridgeserve serve`, or the app in this process with a real store."""

import multiprocessing
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import httpx
import psutil

from ridgeserve.config import Config
from ridgeserve.errors import RidgeserveError
from ridgeserve.operations.jobs.execution import execute
from ridgeserve.operations.jobs.leases import Leases
from ridgeserve.progress import silent
from ridgeserve.web.app import create_app
from ridgeserve.web.server import Server
from ridgeserve.worker.child import unexpected

COMMAND = [sys.executable, "-m", "ridgeserve"]
PENGUINS = Path(str(files("ridgeserve") / "examples" / "penguins.csv"))
# With `auto` or `gthread`, every service has that web worker, and `in_process` puts its app behind a real gunicorn.
WORKER_CLASS = os.environ.get("RIDGESERVE_TEST_WORKER_CLASS")


def clean_environment(**variables):
    return {name: value for name, value in os.environ.items() if not name.startswith("RIDGESERVE_")} | variables


def eventually(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(0.05)
    return value


class Served:
    """`ridgeserve serve` on a free port of loopback. `http` is a client for it."""

    def __init__(self, home, *flags, command="serve", **variables):
        self.home = home
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [*COMMAND, command, "--home", str(home), "--port", "0", "--workers", "2", *map(str, flags)],
            stdout=self._log,
            stderr=subprocess.STDOUT,
            env=clean_environment(RIDGESERVE_WORKER_CLASS=WORKER_CLASS or "auto", **variables),
            start_new_session=True,
        )
        found = eventually(lambda: re.search(r"http://[\d.]+:\d+", self.log) or self.process.poll() is not None)
        assert found is not True, self.log
        self.url = found[0]
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.http.get("/health").raise_for_status()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def processes(self, part):
        """The processes of the part `web` or `worker`, each parent before its children."""
        found = []
        for process in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                # A spawned job's command line is its own.
                is_job = "--multiprocessing-fork" in process.cmdline()
                found += [process] * (part in (process.parent() if is_job else process).cmdline())
        return found

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        self.process.wait(30)
        self._log.close()


@contextmanager
def in_process(config: Config, worker=True):
    """A client for the app. A thread stands in for the worker's processes, which take longer to start."""
    stop = threading.Event()
    app = create_app(config)
    thread = threading.Thread(target=_work, args=(config, stop))
    if worker:
        thread.start()
    try:
        direct = httpx.Client(base_url="http://localhost", transport=httpx.WSGITransport(app))
        with _behind_gunicorn(config) if WORKER_CLASS else direct as client:
            yield client
    finally:
        stop.set()
        if worker:
            thread.join()


@contextmanager
def _behind_gunicorn(config):
    """Forked from a process that has imported the code, which is much quicker than `Served`."""
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload([__name__])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = forks.Process(target=_serve, args=(replace(config, workers=1, worker_class=WORKER_CLASS), listener))
        server.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
            yield client
    finally:
        server.terminate()
        server.join()


def _serve(config, listener):
    Server(config, listener.detach(), grace_seconds=1).run()


def _work(config, stop):
    leases = Leases(config)
    leases.announce()
    while not stop.wait(0.005):
        if lease := leases.claim():
            try:
                ending = execute(leases.task(lease), silent)
            except RidgeserveError as error:
                ending = error
            except Exception as error:
                ending = unexpected(error)
            leases.finish(lease, ending)
    leases.close()


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status, *words):
    """The error of a reply that has this status, and these words in its message."""
    error = ok(response, status)["error"]
    assert all(word.lower() in error["message"].lower() for word in words), error
    return error
