"""A web worker's own memory while it takes a large upload or scores a large file, and one five times as large."""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import BinaryIO

import httpx
import psutil

from benchmarks.scale import conclude, synthetic
from tests.services import Served

PIECE_ROWS = 20_000
UPLOAD, SCORE = "/models/uploaded/train?wait=0", "/models/m/predict"


def write_tables(folder: Path, rows: int) -> None:
    X, y = synthetic(PIECE_ROWS)
    lines = [",".join(f"{value:.6f}" for value in row) for row in X]
    pieces = rows // PIECE_ROWS
    with (folder / f"{rows}.csv").open("w") as file:
        file.write(",".join(f"x{column}" for column in range(X.shape[1])) + "\n")
        file.writelines(["\n".join(lines) + "\n"] * pieces)
    features, targets = ",".join(f"[{line}]" for line in lines), ",".join(map(str, y))
    (folder / f"{rows}.json").write_text(
        f'{{"X": [{",".join([features] * pieces)}], "y": [{",".join([targets] * pieces)}]}}'
    )


def send(path: str, http: httpx.Client, file: BinaryIO, form: bool = False, accept: str = "*/*") -> None:
    body = {"files": {"file": file}} if form else {"content": file}
    http.post(path, headers={"Accept": accept}, timeout=None, **body).raise_for_status()


CASES = {
    "upload, CSV": ("csv", partial(send, UPLOAD)),
    "upload, form": ("csv", partial(send, UPLOAD, form=True)),
    "upload, JSON": ("json", partial(send, UPLOAD)),
    "scoring to JSON": ("csv", partial(send, SCORE)),
    "scoring to CSV": ("csv", partial(send, SCORE, accept="text/csv")),
}


def peak_megabytes(process: psutil.Process, work: Callable[[], None]) -> float:
    """Pages of mapped files are left out: they are the system's cache, and it drops them when it needs to."""
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        while not working.done():
            memory = process.memory_info()
            peak = max(peak, memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.01)
        working.result()
    return peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=400_000, help="of the smaller file")
    sizes = [parser.parse_args().rows * times for times in (1, 5)]
    X, y = synthetic(100)
    verdicts = []
    with tempfile.TemporaryDirectory() as name, Served(Path(name, "home"), "--workers", 1, "--no-worker") as service:
        for rows in sizes:
            write_tables(Path(name), rows)
        model = {"kernel": "rbf", "gamma": 0.05, "points": X.tolist(), "alpha": y.tolist(), "intercept": 0}
        service.http.post("/models/m/import", json=model).raise_for_status()
        worker = service.processes("web")[-1]
        for label, (suffix, request) in CASES.items():
            peaks, paths = [], [Path(name, f"{rows}.{suffix}") for rows in sizes]
            for path in paths:
                with path.open("rb") as file:
                    peaks.append(peak_megabytes(worker, partial(request, service.http, file)))
            small, large = (path.stat().st_size / 1e6 for path in paths)
            text = f"{label}: {peaks[0]:.0f} MB for a body of {small:.0f} MB, and {peaks[1]:.0f} MB for {large:.0f} MB"
            verdicts.append((peaks[1] - peaks[0] <= (large - small) / 5, f"{text} (growing by at most a fifth of it)"))
    conclude(verdicts)


if __name__ == "__main__":
    main()
