"""One Nyström fit on one Dask worker and then on two, each of one thread, and in this process on one thread."""

import argparse
import re
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.scale import FIXED, conclude, synthetic, synthetic_table
from ridgeserve.answers.predict import predict
from ridgeserve.cluster import connected
from ridgeserve.numerics.parallel import THIS_PROCESS, Workers
from ridgeserve.settings.spec import parse_spec
from ridgeserve.tables import Table, from_matrix
from ridgeserve.training import train
from tests.scale.dask_processes import DaskProcesses


def timed_fit(label: str, table: Table, workers: Workers) -> tuple[np.ndarray, float]:
    started = time.perf_counter()
    model = train(table, parse_spec({"target": "y", **FIXED}), workers=workers)
    seconds = time.perf_counter() - started
    print(f"{label:14}{seconds:8.1f} s", flush=True)
    return np.array(predict(model, from_matrix(synthetic(2_000, seed=1)[0])).predictions), seconds


def peak_text(pid: int) -> str:
    """Only Linux tells another process's peak memory."""
    status = Path(f"/proc/{pid}/status")
    found = status.exists() and re.search(r"VmHWM:\s*(\d+)", status.read_text())
    return f"{int(found[1]) * 1024 / 1e9:.2f} GB" if found else "unknown"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    table = synthetic_table(parser.parse_args().rows)
    with threadpool_limits(1), DaskProcesses(workers=1) as dask, connected(dask.address) as cluster:
        alone, _ = timed_fit("no cluster", table, THIS_PROCESS)
        one, slow = timed_fit("one worker", table, cluster)
        dask.add_workers(1)
        two, fast = timed_fit("two workers", table, cluster)
        workers = " and ".join(peak_text(worker.pid) for worker in dask.workers)
        print(f"peak memory: scheduler {peak_text(dask.scheduler.pid)}, workers {workers}")
    apart = np.abs(two - one).max(), np.abs(two - alone).max()
    conclude(
        [
            (slow / fast >= 1.6, f"two workers are {slow / fast:.2f} times as fast as one (at least 1.6)"),
            (apart[0] <= 1e-8, f"their predictions are {apart[0]:.1g} from one worker's (at most 1e-8)"),
            (apart[1] <= 1e-8, f"and {apart[1]:.1g} from those made with no cluster (at most 1e-8)"),
        ]
    )


if __name__ == "__main__":
    main()
