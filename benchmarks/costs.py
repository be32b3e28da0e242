"""What a Nyström fit costs from a CSV file onwards, in seconds of one core and in peak memory."""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow.csv
from threadpoolctl import threadpool_limits

from benchmarks.datasets import SEED
from benchmarks.scale import FIXED, TEST_ROWS, peak_gigabytes, synthetic
from ridgeserve.answers.predict import predict
from ridgeserve.settings.spec import parse_spec
from ridgeserve.tables import from_matrix, read_file
from ridgeserve.training import train

SIZES = ["100000x1000", "100000x2000", "100000x4000", "1000000x500", "1000000x2000", "4000000x500"]
HEADINGS = ["rows", "centres", "CSV, MB", "read, s", "fit, s", "peak, GB", "rows a second", "test RMSE"]


def write_table(path: Path, rows: int) -> None:
    X, y = synthetic(rows)
    columns = {f"x{index}": column.round(6) for index, column in enumerate(X.T)} | {"y": y.round(6)}
    pyarrow.csv.write_csv(pyarrow.table(columns), path)


def costs(path: Path, centers: int) -> list[str]:
    (X, y), times = synthetic(TEST_ROWS, SEED + 1), [time.process_time()]
    with threadpool_limits(1), path.open("rb") as file:
        table = read_file(file)
        times.append(time.process_time())
        model = train(table, parse_spec(FIXED | {"centers": centers}))
        times.append(time.process_time())
        errors = predict(model, from_matrix(X)).predictions - y
        reading, fitting, predicting = np.diff([*times, time.process_time()])
    figures = [f"{table.n_rows:,}", f"{centers:,}", f"{path.stat().st_size / 1e6:.0f}", f"{reading:.1f}"]
    figures += [f"{fitting:.1f}", f"{peak_gigabytes():.2f}", f"{TEST_ROWS / predicting:,.0f}"]
    return [*figures, f"{np.sqrt(np.mean(errors**2)):.4f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES, metavar="ROWSxCENTRES")
    sizes = [tuple(map(int, size.split("x"))) for size in parser.parse_args().sizes]
    print(*(f"{heading:>14}" for heading in HEADINGS), flush=True)
    # A new process for each step, whose peak memory is then its own.
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for rows, centers in sizes:
            if not (path := Path(folder, f"{rows}.csv")).exists():
                pool.submit(write_table, path, rows).result()
            print(*(f"{figure:>14}" for figure in pool.submit(costs, path, centers).result()), flush=True)


if __name__ == "__main__":
    main()
