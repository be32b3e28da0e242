"""The same RBF model of 5,000 points behind ridgeserve, and as scikit-learn's behind four other servers.

Needs uv and wrk. The servers run one at a time, so that none shares memory or a core with another.
A peer with several set-ups gets the best of them in each figure. Requests a second and p99 are for one row, and rows
a second for 1,000 rows a request.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.load import Load, family, pss_mb, save_peer_model, synthetic, wrk
from benchmarks.peers import servers
from benchmarks.peers.servers import Rows, Server

PEERS = ("Flask", "MLServer", "BentoML", "MLflow")
QUERIES = synthetic(1_000, seed=1)[0].tolist()
TOLERANCE = 1e-8
LEAST_OVER_FLASK = 1.8
ROW = "{:<34}{:>12}{:>10}{:>10}{:>10}  {}"

Start = Callable[[], AbstractContextManager[Server]]


class Figures(NamedTuple):
    requests: float
    p99_ms: float
    rows: float
    pss_mb: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--environments", type=Path, help="a folder in which to keep the peers' environments")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many")
    parser.add_argument("--seconds", type=int, default=4, help="of each round")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.joblib")
        expected = save_peer_model(model).predict(QUERIES)
        set_ups = _set_ups(model, flags.environments or Path(folder))
        print(ROW.format("", "requests/s", "p99, ms", "rows/s", "PSS, MB", ""))
        found = {
            name: [
                _measure(name + how, start, expected, flags.rounds, flags.seconds)
                for how, start in set_ups[name].items()
            ]
            for name in ("ridgeserve", *flags.peers)
        }
    ours = found.pop("ridgeserve")[0]
    sys.exit(not _compare(ours, {name: _best(figures) for name, figures in found.items()}))


def _set_ups(model: Path, environments: Path) -> dict[str, dict[str, Start]]:
    batching = {"": False, ", batching": True}
    return {
        "ridgeserve": {
            "": partial(servers.ridgeserve, "/models/ridge/predict", servers.PLAIN),
            ", Open Inference": partial(servers.ridgeserve, "/v2/models/ridge/infer", servers.OPEN_INFERENCE),
        },
        "Flask": {"": partial(servers.flask, model, 1), ", 4 threads": partial(servers.flask, model, 4)},
        "MLServer": {
            **{how: partial(servers.mlserver, model, environments, on) for how, on in batching.items()},
            ", batching, one process": partial(servers.mlserver, model, environments, True, workers=0),
        },
        "BentoML": {how: partial(servers.bentoml, model, environments, on) for how, on in batching.items()},
        "MLflow": {"": partial(servers.mlflow, model, environments)},
    }


def _measure(title: str, start: Start, expected: np.ndarray, rounds: int, seconds: int) -> Figures:
    with start() as server:
        _settle(server)
        difference = np.abs(np.ravel(server.predict(QUERIES)) - expected).max()
        if not difference < TOLERANCE:
            sys.exit(f"{title} differs from scikit-learn's predictions by {difference:.1e}.")
        _load(server, QUERIES[:1], 1)
        single = [_load(server, QUERIES[:1], seconds) for _ in range(rounds)]
        batches = [_load(server, QUERIES, seconds) for _ in range(rounds)]
        figures = Figures(
            statistics.median(load.per_second for load in single),
            statistics.median(load.p99_ms for load in single),
            statistics.median(load.per_second for load in batches) * len(QUERIES),
            pss_mb([process for process in family(server.pid) if process not in server.trainers]),
        )
        remarks = [f"predictions within {difference:.0e}"]
        if server.trainers:
            remarks.append(f"{pss_mb(family(server.pid)):.0f} MB with the training worker")
        if failures := sum(load.failures for load in single + batches):
            if title.startswith("ridgeserve"):
                sys.exit(f"{title} failed {failures:,} requests.")
            remarks.append(f"{failures:,} requests failed, which counts in its favour")
    shown = map(format, figures, (",.0f", ".1f", ",.0f", ".0f"))
    print(ROW.format(title, *shown, "; ".join(remarks)), flush=True)
    return figures


def _load(server: Server, rows: Rows, seconds: int) -> Load:
    load = wrk(server.url, server.protocol.body(rows), seconds, server.headers)
    _settle(server)
    return load


def _settle(server: Server) -> None:
    """Wait for the second worker to start, and for the requests that wrk left behind."""

    def used() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in family(server.pid))

    for _ in range(200):
        try:
            before = used()
            time.sleep(0.3)
            if used() - before < 0.05:
                return
        except psutil.NoSuchProcess:
            continue


def _best(found: list[Figures]) -> Figures:
    requests, p99_ms, rows, memory = zip(*found, strict=True)
    return Figures(max(requests), min(p99_ms), max(rows), min(memory))


def _compare(ours: Figures, peers: dict[str, Figures]) -> bool:
    print("\nRatios, in which more than 1 means that ridgeserve is faster or smaller:")
    verdicts = []
    for name, theirs in peers.items():
        ratios = Figures(
            np.divide(ours.requests, theirs.requests),
            np.divide(theirs.p99_ms, ours.p99_ms),
            np.divide(ours.rows, theirs.rows),
            np.divide(theirs.pss_mb, ours.pss_mb),
        )
        goals = {"ahead in all four": min(ratios) > 1}
        if name == "Flask":
            goals[f"{LEAST_OVER_FLASK}× in requests"] = ratios.requests >= LEAST_OVER_FLASK
            goals[f"{LEAST_OVER_FLASK}× in rows"] = ratios.rows >= LEAST_OVER_FLASK
        said = "; ".join(f"{goal}: {'met' if met else 'MISSED'}" for goal, met in goals.items())
        print(ROW.format(f"beside {name}", *(f"{ratio:.2f}×" for ratio in ratios), said))
        verdicts += goals.values()
    return all(verdicts)


if __name__ == "__main__":
    main()
