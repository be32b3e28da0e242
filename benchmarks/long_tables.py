"""`ridgeserve train` on a folder of files that is too long to hold, with each process's peak memory. Needs Linux."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
import pyarrow.csv
import pyarrow.parquet

from benchmarks.cluster import peak_text
from benchmarks.datasets import SEED
from benchmarks.scale import TEST_ROWS, synthetic
from tests.scale.dask_processes import DaskProcesses

FILE_ROWS = 1_000_000
COMMAND = [sys.executable, "-m", "ridgeserve"]


def write_table(path: Path, rows: int, seed: int) -> None:
    X, y = synthetic(rows, seed)
    table = pyarrow.table({f"x{index}": column.round(6) for index, column in enumerate(X.T)} | {"y": y.round(6)})
    if path.suffix == ".csv":
        pyarrow.csv.write_csv(table, path)
    else:
        pyarrow.parquet.write_table(table, path, compression="none", use_dictionary=False)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other flags go to `ridgeserve train`.", allow_abbrev=False
    )
    parser.add_argument("--files", type=int, default=10, help=f"of {FILE_ROWS:,} rows each")
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--dask-workers", type=int, default=0)
    args, flags = parser.parse_known_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (table := folder / "table").mkdir()
        for number in range(args.files):
            write_table(table / f"{number:04}.{args.format}", FILE_ROWS, SEED + 2 + number)
        write_table(folder / "test.csv", TEST_ROWS, SEED + 1)
        print(f"{args.files * FILE_ROWS:,} rows in {sum(file.stat().st_size for file in table.iterdir()) / 1e9:.2f} GB")
        dask = stack.enter_context(DaskProcesses(args.dask_workers)) if args.dask_workers else None
        common = ["--home", str(folder / "home"), "--json"]
        flags += ["--scheduler", dask.address] if dask else []
        with (folder / "job.json").open("w") as reply:
            command = subprocess.Popen([*COMMAND, "train", "long", str(table), *common, *flags], stdout=reply)
            _, status, usage = os.wait4(command.pid, 0)
        if status:
            sys.exit((folder / "job.json").read_text() or "Training failed.")
        print(f"job: {usage.ru_utime + usage.ru_stime:.0f} CPU s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB")
        for name, process in (
            [("scheduler", dask.scheduler), *(("worker", each) for each in dask.workers)] if dask else []
        ):
            print(f"{name}: {sum(psutil.Process(process.pid).cpu_times()[:2]):.0f} CPU s, {peak_text(process.pid)}")
        model = json.loads((folder / "job.json").read_text())["result"]
        scored = json.loads(subprocess.check_output([*COMMAND, "evaluate", "long", str(folder / "test.csv"), *common]))
        print(f"fitted {model['rows']:,} rows with {model['points']:,} centres")
        print(f"RMSE: {model['metrics']['rmse']:.4f} reported, {scored['rmse']:.4f} on new rows")


if __name__ == "__main__":
    main()
