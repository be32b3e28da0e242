"""Requests a second beside scikit-learn behind Flask and a Flask route that computes nothing, then under retraining.

The service checks a key, counts and logs every request. Rounds alternate between the servers, and each figure is the
median. The peers run on the service's own gunicorn worker. That halves scikit-learn's rate on batches, so those are
compared in `peers`. It needs wrk, and takes about two minutes.
"""

import secrets
import statistics
import tempfile
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.load import FEATURES, GAMMA, PLAIN_RIDGE, POINTS, flask_on_our_worker, save_peer_model, synthetic, wrk
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from tests.services import Served, ok

ROUNDS, SECONDS, BUSY_SECONDS = 3, 2, 30
# For a server to finish the requests that wrk left behind.
SETTLING_SECONDS = 0.5
X, Y = synthetic(POINTS)
QUERIES = synthetic(1_000, seed=1)[0].tolist()
NAMES = [f"column_{index}" for index in range(FEATURES)]
FIXED = {"X": X.tolist(), "y": Y.tolist(), "cv": "none", **PLAIN_RIDGE}
ONE_ROW = {"X": QUERIES[:1]}
KEY = secrets.token_hex(32)
HEADERS = {"Authorization": f"Bearer {KEY}"}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Served(Path(folder, "home"), RIDGESERVE_ADMIN_KEY=KEY) as service:
        service.http.headers.update(HEADERS)
        service.http.timeout = None
        ok(service.http.post("/models/plain/train?wait=3600", json=FIXED))
        beside_peers(service, Path(folder, "peer.joblib"))
        while_retraining(service)
        in_one_request(service)


def beside_peers(service: Served, saved: Path) -> None:
    records = [dict(zip([*NAMES, "y"], [*row, y], strict=True)) for row, y in zip(FIXED["X"], FIXED["y"], strict=True)]
    ok(service.http.post("/models/auto/train?wait=3600", json={"rows": records, "target": "y"}))
    ours = ok(service.http.post("/models/plain/predict", json={"X": QUERIES}))["predictions"]
    difference = abs(save_peer_model(saved).predict(QUERIES) - ours).max()
    print(f"largest difference from scikit-learn's predictions: {difference:.1e}")
    plain, auto = (f"{service.url}/models/{name}/predict" for name in ("plain", "auto"))
    with flask_on_our_worker(saved) as sklearn, flask_on_our_worker(None) as nothing:
        rate = _rates(
            ours=(plain, ONE_ROW),
            auto=(auto, {"rows": [dict(zip(NAMES, QUERIES[0], strict=True))]}),
            sklearn=(sklearn, ONE_ROW),
            nothing=(nothing, ONE_ROW),
        )
    for title, mine, theirs, target in (
        ("one row, beside scikit-learn", "ours", "sklearn", 2),
        ("one row, beside a route that computes nothing", "ours", "nothing", 0.6),
        ("one row by column name to an `auto` model, beside scikit-learn", "auto", "sklearn", 1),
    ):
        figures = f"{rate[mine]:,.0f} against {rate[theirs]:,.0f} a second"
        print(f"{title}: {figures}, {rate[mine] / rate[theirs]:.2f}× (target ≥ {target})", flush=True)


def _rates(**loads: tuple[str, dict]) -> dict[str, float]:
    found: dict[str, list[float]] = {name: [] for name in loads}
    for _ in range(ROUNDS):
        for name, (url, body) in loads.items():
            load = wrk(url, body, SECONDS, HEADERS)
            assert not load.failures, name
            time.sleep(SETTLING_SECONDS)
            found[name].append(load.per_second)
    return {name: statistics.median(rates) for name, rates in found.items()}


def while_retraining(service: Served) -> None:
    url, done = f"{service.url}/models/plain/predict", threading.Event()
    content = service.http.build_request("POST", "/", json=FIXED).content

    def retrain() -> int:
        promotions = 0
        while not done.is_set():
            version = ok(service.http.post("/models/plain/train?wait=3600", content=content))["result"]["version"]
            ok(service.http.put("/models/plain/aliases/prod", json={"version": version}))
            promotions += not done.is_set()
        return promotions

    idle = wrk(url, ONE_ROW, BUSY_SECONDS // 3, HEADERS)
    with ThreadPoolExecutor(1) as pool:
        promotions = pool.submit(retrain)
        try:
            busy = wrk(url, ONE_ROW, BUSY_SECONDS, HEADERS)
        finally:
            done.set()
    print(
        f"p99 over {promotions.result()} retrainings and promotions: {busy.p99_ms:.1f} ms against {idle.p99_ms:.1f} ms "
        f"idle, {busy.p99_ms / idle.p99_ms:.2f}× (target ≤ 3); {busy.failures} failed requests, and "
        f"{busy.per_second:,.0f} a second against {idle.per_second:,.0f}"
    )


def in_one_request(service: Served) -> None:
    gram = Gram(Kernel((named_term("rbf", gamma=GAMMA),), (0,) * FEATURES), X)
    for rows in (10_000, 100_000):
        queries = synthetic(rows)[0]
        tracemalloc.start()
        with threadpool_limits(1):
            result = gram.dot(queries, Y[:, None])
        extra = tracemalloc.get_traced_memory()[1] - result.nbytes
        tracemalloc.stop()
        request = service.http.build_request("POST", "/models/plain/predict", json={"X": queries.tolist()})
        started = time.perf_counter()
        assert len(ok(service.http.send(request))["predictions"]) == rows
        seconds = time.perf_counter() - started
        print(f"{rows:,} rows in one request: {seconds:.2f} s; the kernel sum works in {extra / 2**20:.2f} MB")


if __name__ == "__main__":
    main()
