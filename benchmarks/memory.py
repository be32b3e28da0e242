"""What one request adds to a web worker's memory, and how long /health waits meanwhile. Linux only.

Each request is small to send or simple to write, and large once it is unpacked, decoded or answered.
"""

import gzip
import io
import json
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.scale import conclude
from tests.services import Served

MOST_MEGABYTES, MOST_SECONDS = 300, 1.0
LONG = "x" * 20_000
RANDOM = np.random.default_rng(0)


def parquet(rows: int) -> bytes:
    codes = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [LONG])
    pq.write_table(pa.table({"a": np.ones(rows), "b": codes}), saved := io.BytesIO(), store_schema=False)
    return saved.getvalue()


def csv(rows: int, target: Callable[[float], object] | None = None) -> bytes:
    block = RANDOM.normal(size=(min(rows, 100_000), 2)).tolist()
    lines = "".join(f"{a:.5f},{b:.5f}" + (f",{target(a + b)}\n" if target else "\n") for a, b in block)
    return (("a,b,y\n" if target else "a,b\n") + lines * (rows // len(block))).encode()


def records(megabytes: int) -> list[dict[str, float]]:
    return [{"a": 0.25, "b": 1.5}] * (megabytes * 10**6 // 23)


def classes(count: int) -> Callable[[float], str]:
    return lambda _: f"c{RANDOM.integers(count)}"


MODELS = {
    "numbers": lambda: csv(2000, float),
    "two": lambda: csv(2000, classes(2)),
    "many": lambda: csv(6000, classes(500)),
    "category": lambda: ("a,b,y\n" + f"1,{LONG},1\n2,other,2\n3,other,4\n" * 2).encode(),
}
# The model, the route and the body.
REQUESTS = {
    "Parquet, 40,000 rows of one long category": ("category", "predict", lambda: parquet(40_000)),
    "the same as CSV in gzip": (
        "category",
        "predict",
        lambda: gzip.compress(b"a,b\n" + f"1,{LONG}\n".encode() * 40_000, 6),
    ),
    "20,000 rows, 500 classes": ("many", "predict", lambda: csv(20_000)),
    "50 MB of JSON rows": ("numbers", "predict", lambda: json.dumps({"rows": records(50)}).encode()),
    "50 MB of JSON as X": ("numbers", "predict", lambda: json.dumps({"X": [[0.25, 1.5]] * 3_850_000}).encode()),
    "50 MB as a JSON array": ("numbers", "predict", lambda: json.dumps(records(50)).encode()),
    "3 million rows of CSV": ("numbers", "evaluate", lambda: csv(3_000_000, float)),
    "3 million rows of CSV, 2 classes": ("two", "evaluate", lambda: csv(3_000_000, classes(2))),
    "20,000 rows of CSV, 500 classes": ("many", "evaluate", lambda: csv(20_000, classes(500))),
}


def megabytes(pid: int, field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def measure(home: Path, model: str, route: str, body: bytes) -> tuple[float, float, float]:
    """On a fresh worker: its peak above its size after one small prediction, the slowest /health, and CPU time."""
    with Served(home, "--workers", 1, "--no-worker") as service, ThreadPoolExecutor(1) as pool:
        example = service.http.get(f"/models/{model}").json()["example"]
        service.http.post(f"/models/{model}/predict", json=example).raise_for_status()
        worker = service.processes("web")[-1]
        before, cpu, slowest = megabytes(worker.pid, "VmRSS"), sum(worker.cpu_times()[:2]), 0.0

        def send() -> None:
            url = f"{service.url}/models/{model}/{route}"
            with httpx.stream("POST", url, content=body, timeout=None, trust_env=False) as reply:
                for _ in reply.raise_for_status().iter_raw():
                    pass

        sending = pool.submit(send)
        while not sending.done():
            slowest = max(slowest, service.http.get("/health").elapsed.total_seconds())
            time.sleep(0.05)
        sending.result()
        return megabytes(worker.pid, "VmHWM") - before, slowest, sum(worker.cpu_times()[:2]) - cpu


def main() -> None:
    verdicts = []
    with tempfile.TemporaryDirectory() as name:
        with Served(Path(name), "--workers", 1) as service:
            for model, table in MODELS.items():
                url = f"/models/{model}/train?kernel=linear&lambda=1&wait=100"
                service.http.post(url, content=table()).raise_for_status()
        for label, (model, route, body) in REQUESTS.items():
            added, waited, cpu = measure(Path(name), model, route, body())
            text = f"{route}, {label}: {added:.0f} MB, /health in {waited:.2f} s, {cpu:.1f} s of CPU"
            verdicts.append((added <= MOST_MEGABYTES and waited <= MOST_SECONDS, text))
    conclude(verdicts)


if __name__ == "__main__":
    main()
