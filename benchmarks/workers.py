"""The same app on ridgeserve's gunicorn worker and on the stock ones, with each of gunicorn's two parsers.

Rounds of one-row requests alternate between the servers, and each figure is the median. Then clients that stall halfway
through a request connect, and /health is asked. It needs wrk and the `bench` group.
"""

import socket
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx

from benchmarks.load import PLAIN_RIDGE, POINTS, cpu_seconds, service_with, synthetic, wrk
from ridgeserve.config import Config
from tests.services import in_process, ok

ROUNDS, SECONDS, STALLED, PATIENCE_SECONDS = 5, 1, 100, 3
WORKERS = {
    "ridgeserve": {},
    "gthread, 16 threads": {"worker_class": "gthread"},
    "gthread, 2 threads": {"worker_class": "gthread", "threads": 2},
    "sync": {"worker_class": "sync", "threads": 1},
}
PARSERS = {"Python": "python", "C": "fast"}


def answers_beside_stalled_clients(url: str) -> bool:
    with ExitStack() as stack:
        for _ in range(STALLED):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", httpx.URL(url).port)))
            client.sendall(b"POST /models/m/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{")
        try:
            return httpx.get(f"{url}/health", timeout=PATIENCE_SECONDS, trust_env=False).is_success
        except httpx.TimeoutException:
            return False


def main() -> None:
    X, y = synthetic(POINTS)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        with in_process(Config(home=Path(folder))) as api:
            ok(
                api.post(
                    "/models/m/train?wait=600", json={"X": X.tolist(), "y": y.tolist(), "cv": "none", **PLAIN_RIDGE}
                )
            )
        servers = {
            (worker, parser): stack.enter_context(service_with(Path(folder), http_parser=PARSERS[parser], **settings))
            for worker, settings in WORKERS.items()
            for parser in PARSERS
        }
        rounds: dict[tuple[str, str], list[tuple[float, float]]] = {name: [] for name in servers}
        for _ in range(ROUNDS):
            for name, (url, pid) in servers.items():
                before, load = cpu_seconds(pid), wrk(f"{url}/models/m/predict", {"X": X[:1].tolist()}, SECONDS)
                assert not load.failures, name
                rounds[name].append((load.per_second, 1e6 * (cpu_seconds(pid) - before) / SECONDS / load.per_second))
        print(
            f"{'worker':22}{'parser':8}{'requests/s':>12}{'CPU µs each':>13}  answers beside {STALLED} stalled clients"
        )
        for name, (url, _) in servers.items():
            rate, cost = map(statistics.median, zip(*rounds[name], strict=True))
            print(
                f"{name[0]:22}{name[1]:8}{rate:12,.0f}{cost:13,.0f}  {answers_beside_stalled_clients(url)}", flush=True
            )


if __name__ == "__main__":
    main()
