"""Servers under wrk: starting them on loopback, loading them, and reading their memory."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import joblib
import numpy as np
import psutil
from sklearn.kernel_ridge import KernelRidge

FEATURES, POINTS, GAMMA, PENALTY = 8, 5_000, 0.1, 0.1
PLAIN_RIDGE = {"kernel": "rbf", "gamma": GAMMA, "lambda": PENALTY, "standardize": False, "intercept": False}
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("%s", "rb"):read("*a")
function done(summary, latency)
  local e = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3,
        e.connect + e.read + e.write + e.status + e.timeout, summary.requests)
end
"""


class Load(NamedTuple):
    per_second: float
    p99_ms: float
    failures: int
    requests: int


def synthetic(rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, FEATURES)).round(6)
    return X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + np.abs(X[:, 3]) + 0.1 * random.normal(size=rows)


def wrk(url: str, body: object, seconds: int = 5, headers: dict[str, str] | None = None) -> Load:
    """POST the body as JSON over 16 connections."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "body").write_text(json.dumps(body))
        Path(folder, "post.lua").write_text(_SCRIPT % Path(folder, "body"))
        sent = {"Content-Type": "application/json", **(headers or {})}
        flags = [word for name, value in sent.items() for word in ("-H", f"{name}: {value}")]
        command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "--timeout", "30s", "-s", f"{folder}/post.lua", *flags, url]
        rate, p99, failures, count = subprocess.check_output(command, text=True).splitlines()[-1].split()
    return Load(float(rate), float(p99), int(failures), int(count))


def pss_mb(processes: list[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


def cpu_seconds(pid: int) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in family(pid))


def family(pid: int) -> list[psutil.Process]:
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def save_peer_model(path: Path) -> KernelRidge:
    model = KernelRidge(kernel="rbf", gamma=GAMMA, alpha=PENALTY).fit(*synthetic(POINTS))
    joblib.dump(model, path)
    return model


@contextmanager
def flask_peer(model: Path, threads: int = 1) -> Iterator[tuple[str, int]]:
    """The URL of its predict route, and gunicorn's process. One thread means gunicorn's default sync workers."""
    flags = ["-w2", f"--threads={threads}", "--log-level=error", "--no-control-socket"]
    with _started(["gunicorn", *flags, "-b", "fd://{fd}", "benchmarks.flask_peer:app"], PEER_MODEL=model) as (url, pid):
        yield f"{url}/predict", pid


@contextmanager
def flask_on_our_worker(model: Path | None) -> Iterator[str]:
    """The URL of its predict route, which computes nothing without a `model`."""
    with _started(["benchmarks.server", "{fd}", "unused", "{}"], PEER_MODEL=model or "") as (url, _):
        yield f"{url}/predict"


def service_with(home: Path, **settings: object) -> AbstractContextManager[tuple[str, int]]:
    """The service's URL and process, under other settings: see benchmarks.server."""
    return _started(["benchmarks.server", "{fd}", str(home), json.dumps(settings)])


@contextmanager
def _started(module: list[str], **variables: object) -> Iterator[tuple[str, int]]:
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener, tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [sys.executable, "-m", *(word.replace("{fd}", str(listener.fileno())) for word in module)],
            env=os.environ | ONE_THREAD | {name: str(value) for name, value in variables.items()},
            pass_fds=[listener.fileno()],
            stderr=log,
            # As for the service: Linux may share out the cores by session.
            start_new_session=True,
        )
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            httpx.get(url, timeout=120, trust_env=False)
            yield url, process.pid
        finally:
            process.terminate()
            process.wait()
