"""Requests a second beside scikit-learn behind Flask, and beside a Flask route that computes nothing.

Rounds alternate between the servers, and each figure is the median. Each peer gets the better of gunicorn's sync
and threaded workers.
"""

import statistics
import tempfile
import threading
import tracemalloc
from contextlib import ExitStack
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.load import FEATURES, GAMMA, PLAIN_RIDGE, POINTS, flask_peer, save_peer_model, synthetic, wrk
from ridgeserve.numerics.gram import Gram
from ridgeserve.numerics.kernels import Kernel, Term
from tests.services import Served, ok

ROUNDS, SECONDS = 3, 2
X, Y = synthetic(POINTS)
QUERIES = synthetic(1_000, seed=1)[0].tolist()
NAMES = [f"column_{index}" for index in range(FEATURES)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        peer = save_peer_model(Path(folder, "peer.joblib"))
        service = stack.enter_context(Served(Path(folder, "home")))
        fixed = {"X": X.tolist(), "y": Y.tolist(), "cv": "none", **PLAIN_RIDGE}
        ok(service.http.post("/models/plain/train?wait=110", json=fixed))
        records = [dict(zip([*NAMES, "y"], [*row, y], strict=True)) for row, y in zip(X.tolist(), Y, strict=True)]
        ok(service.http.post("/models/auto/train?wait=110", json={"rows": records, "target": "y"}))
        ours = ok(service.http.post("/models/plain/predict", json={"X": QUERIES}))["predictions"]
        print(f"largest difference from scikit-learn's predictions: {abs(peer.predict(QUERIES) - ours).max():.1e}")

        def peers(model: Path | None) -> list[str]:
            return [stack.enter_context(flask_peer(model, threads))[0] for threads in (1, 4)]

        plain, auto = (f"{service.url}/models/{name}/predict" for name in ("plain", "auto"))
        sklearn, one_row, by_name = peers(Path(folder, "peer.joblib")), {"X": QUERIES[:1]}, {"rows": records[:1]}
        rate = _rates(
            ours=([plain], one_row),
            auto=([auto], by_name),
            sklearn=(sklearn, one_row),
            nothing=(peers(None), one_row),
            ours_batch=([plain], {"X": QUERIES}),
            sklearn_batch=(sklearn, {"X": QUERIES}),
        )
        for title, mine, theirs, rows in (
            ("one row, beside scikit-learn", "ours", "sklearn", 1),
            ("one row, beside a route that computes nothing", "ours", "nothing", 1),
            ("one row by column name to an `auto` model, beside scikit-learn", "auto", "sklearn", 1),
            ("1,000 rows, beside scikit-learn", "ours_batch", "sklearn_batch", 1_000),
        ):
            figures = f"{rows * rate[mine]:,.0f} against {rows * rate[theirs]:,.0f} rows/s"
            print(f"{title}: {figures}, {rate[mine] / rate[theirs]:.2f}×")
        _while_retraining(service, plain, one_row, fixed)
    _working_memory()


def _rates(**loads: tuple[list[str], dict]) -> dict[str, float]:
    found: dict[tuple[str, str], list[float]] = {}
    for _ in range(ROUNDS):
        for name, (urls, body) in loads.items():
            for url in urls:
                load = wrk(url, body, SECONDS)
                assert not load.failures, name
                found.setdefault((name, url), []).append(load.per_second)
    return {name: max(statistics.median(found[name, url]) for url in urls) for name, (urls, _) in loads.items()}


def _while_retraining(service: Served, url: str, body: dict, training: dict) -> None:
    idle, done, versions = wrk(url, body, 8), threading.Event(), []
    content = service.http.build_request("POST", "/", json=training).content

    def retrain() -> None:
        while not done.is_set():
            version = ok(service.http.post("/models/plain/train?wait=110", content=content))["result"]["version"]
            ok(service.http.put("/models/plain/aliases/prod", json={"version": version}))
            versions.extend([] if done.is_set() else [version])

    thread = threading.Thread(target=retrain)
    thread.start()
    busy = wrk(url, body, 30)
    done.set()
    thread.join()
    print(
        f"p99 over {len(versions)} retrainings and promotions: {busy.p99_ms:.1f} ms against {idle.p99_ms:.1f} ms "
        f"idle, {busy.p99_ms / idle.p99_ms:.2f}×; {busy.failures} failed requests"
    )


def _working_memory() -> None:
    gram = Gram(Kernel((Term("rbf", gamma=GAMMA),), (0,) * FEATURES), X)
    for rows in (10_000, 100_000):
        queries = synthetic(rows)[0]
        tracemalloc.start()
        with threadpool_limits(1):
            result = gram.dot(queries, Y[:, None])
        extra = tracemalloc.get_traced_memory()[1] - result.nbytes
        tracemalloc.stop()
        print(f"working memory of the kernel sum for {rows:,} rows: {extra / 2**20:.2f} MB")


if __name__ == "__main__":
    main()
