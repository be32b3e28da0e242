"""Training and /cv through HTTP, beside scikit-learn in process."""

import json
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV

from benchmarks.load import GAMMA, PENALTY, PLAIN_RIDGE, synthetic
from tests.services import Served, ok

FIT_ROWS, CV_ROWS, ROUNDS = 10_000, 3_000, 3
PENALTIES = np.logspace(-4, 2, 30).tolist()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Served(Path(folder)) as service:
        _job(service, "/cv", 50)()
        _fit(service)
        _cross_validation(service)


def _fit(service: Served) -> None:
    ours = _job(service, "/models/m/train", FIT_ROWS, cv="none")
    theirs = partial(KernelRidge(kernel="rbf", gamma=GAMMA, alpha=PENALTY).fit, *synthetic(FIT_ROWS))
    rounds = [(_seconds(ours), _seconds(theirs)) for _ in range(ROUNDS)]
    _report(f"fit of {FIT_ROWS:,} rows", *(statistics.median(times) for times in zip(*rounds, strict=True)))
    allowed = 1.25 * 8 * FIT_ROWS**2 / 1e6 + 300
    print(f"its process's peak memory: {_peak_mb(service, ours):,.0f} MB; 1.25 × 8n² + 300 MB is {allowed:,.0f} MB")


def _cross_validation(service: Served) -> None:
    search = GridSearchCV(
        KernelRidge(kernel="rbf", gamma=GAMMA), {"alpha": PENALTIES}, scoring="neg_mean_squared_error", refit=False
    )
    theirs = _seconds(partial(search.fit, *synthetic(CV_ROWS)))
    for scheme in ("loo", "kfold"):
        ours = _job(service, "/cv", CV_ROWS, cv=scheme, shuffle=False, **{"lambda": PENALTIES})
        seconds = statistics.median(_seconds(ours) for _ in range(ROUNDS))
        _report(f"/cv, {scheme}, {CV_ROWS:,} rows, 30 values of λ", seconds, theirs)
    scores = np.array([candidate["mse"] for candidate in ours()["candidates"]])
    difference = np.abs(scores / search.cv_results_["mean_test_score"] + 1).max()
    print(f"largest relative difference from GridSearchCV's scores: {difference:.1e}")


def _job(service: Served, route: str, rows: int, **settings: object) -> Callable[[], dict]:
    X, y = synthetic(rows)
    body = json.dumps({"X": X.tolist(), "y": y.tolist(), **PLAIN_RIDGE, **settings})
    return lambda: ok(service.http.post(f"{route}?wait=110", content=body))["result"]


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _peak_mb(service: Served, work: Callable[[], object]) -> float:
    thread, worker, peak = threading.Thread(target=work), service.processes("worker")[0], 0
    thread.start()
    while thread.is_alive():
        for child in worker.children():
            with suppress(psutil.Error, OSError, IndexError):
                peak = max(peak, int(Path(f"/proc/{child.pid}/status").read_text().split("VmHWM:")[1].split()[0]))
        time.sleep(0.02)
    return peak * 1024 / 1e6


def _report(title: str, ours: float, theirs: float) -> None:
    print(f"{title}: {ours:.2f} s against scikit-learn's {theirs:.2f} s, {theirs / ours:.2f}× faster")


if __name__ == "__main__":
    main()
