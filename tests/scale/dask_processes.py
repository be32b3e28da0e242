"""A real `dask scheduler` and one-thread `dask worker` processes, on loopback."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from distributed import Client

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
START_SECONDS = 120


class DaskProcesses:
    def __init__(self, workers):
        self._folder, self.workers = tempfile.TemporaryDirectory(), []
        self._file = Path(self._folder.name, "scheduler.json")
        self.scheduler = self._start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        try:
            self.add_workers(workers)
        except BaseException:
            self.__exit__()
            raise

    @property
    def address(self):
        deadline = time.monotonic() + START_SECONDS
        while not (self._file.exists() and self._file.read_text().endswith("}")):
            assert self.scheduler.poll() is None, "the scheduler ended"
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.05)
        return json.loads(self._file.read_text())["address"]

    def add_workers(self, count):
        flags = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--dashboard-address", "127.0.0.1:0"]
        # Without the preload, a worker's first task would pay for the imports.
        flags += ["--preload", "ridgeserve.training", "--local-directory", self._folder.name]
        self.workers += [self._start("worker", *flags) for _ in range(count)]
        if alive := sum(worker.poll() is None for worker in self.workers):
            with Client(self.address, set_as_default=False) as client:
                client.wait_for_workers(alive, START_SECONDS)

    def _start(self, command, *flags):
        common = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", str(self._file)]
        return subprocess.Popen(
            [sys.executable, "-m", "dask", command, *common, *flags],
            env=os.environ | ONE_THREAD,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()
        self._folder.cleanup()
