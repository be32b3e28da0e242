"""The same app on ridgeserve's gunicorn worker and on the stock ones, by the server's CPU time for one row.

Rounds alternate between the servers, and each figure is the median. Then clients that stall halfway through
a request connect, and /health is asked. It needs wrk and the `bench` group.
"""

import socket
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from statistics import median

import httpx

from benchmarks.load import PLAIN_RIDGE, POINTS, cpu_seconds, service_with, synthetic, wrk
from ridgeserve.config import Config
from tests.services import in_process, ok

ROUNDS, SECONDS, STALLED, PATIENCE_SECONDS = 5, 1, 100, 3
SET_UPS = {
    "ridgeserve": {},
    "ridgeserve, C parser": {"http_parser": "fast"},
    "ridgeserve, through Flask": {"direct": False},
    "gthread": {"worker_class": "gthread"},
    "gthread, C parser": {"worker_class": "gthread", "http_parser": "fast"},
    "sync": {"worker_class": "sync", "threads": 1},
}
# The kernel sum is the same under every worker, and with few points the server is nearly all of the cost.
MODELS = {"small": 100, "large": POINTS}


def answers_beside_stalled_clients(url: str) -> bool:
    with ExitStack() as stack:
        for _ in range(STALLED):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", httpx.URL(url).port)))
            client.sendall(b"POST /models/small/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{")
        try:
            return httpx.get(f"{url}/health", timeout=PATIENCE_SECONDS, trust_env=False).is_success
        except httpx.TimeoutException:
            return False


def cpu_microseconds(url: str, pid: int, body: object) -> float:
    before, load = cpu_seconds(pid), wrk(url, body, SECONDS)
    assert not load.failures, url
    return 1e6 * (cpu_seconds(pid) - before) / load.requests


def main() -> None:
    X, y = synthetic(POINTS)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        with in_process(Config(home=Path(folder))) as api:
            for model, points in MODELS.items():
                body = {"X": X[:points].tolist(), "y": y[:points].tolist(), "cv": "none", **PLAIN_RIDGE}
                ok(api.post(f"/models/{model}/train?wait=600", json=body))
        servers = {name: stack.enter_context(service_with(Path(folder), **each)) for name, each in SET_UPS.items()}
        costs = defaultdict(list)
        for _, model, (name, (url, pid)) in product(range(ROUNDS), MODELS, servers.items()):
            costs[name, model].append(cpu_microseconds(f"{url}/models/{model}/predict", pid, {"X": X[:1].tolist()}))
        for name, (url, _) in servers.items():
            figures = (
                f"{points:,} points {(cost := median(costs[name, model])):5,.0f} µs, "
                f"{cost / median(costs['ridgeserve', model]):.2f}×"
                for model, points in MODELS.items()
            )
            answers = answers_beside_stalled_clients(url)
            print(f"{name:27}{'; '.join(figures)}; answers beside {STALLED} stalled clients: {answers}", flush=True)


if __name__ == "__main__":
    main()
