"""One job in a process of its own, so that a crash or an out-of-memory kill takes nothing else with it."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import psutil
from threadpoolctl import ThreadpoolController

from ridgeserve.errors import RidgeserveError, UnavailableError, UnusableError
from ridgeserve.operations import limits
from ridgeserve.operations.jobs.execution import Outcome, Task
from ridgeserve.operations.logs import start_logging
from ridgeserve.resources import usable_cores
from ridgeserve.worker.lifetime import STOP_SIGNALS, end_with_parent

Execute = Callable[[Task, Callable[[str, float], None]], Outcome]
Ending = Outcome | RidgeserveError

NICENESS = 10
LESS_MEMORY = (
    "Train on fewer rows or give the worker more memory. If other programs share the memory, set "
    "--memory-limit-mb to what is really free, so that a fit which is too large is refused before it starts."
)

# A fork starts in milliseconds with the numerical code already imported, but is safe only on Linux.
_processes = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")

log = logging.getLogger(__name__)


class Progress(NamedTuple):
    stage: str
    fraction: float


class Child:
    """The parent's view of the process. `ending` is None for as long as the job runs."""

    def __init__(self, execute: Execute, task: Task) -> None:
        self.progress = Progress("starting", 0.0)
        self.ending: Ending | None = None
        self.pipe, sender = _processes.Pipe(duplex=False)
        self._process = _processes.Process(target=_run, args=(execute, task, sender, os.getpid()))
        # Until the child has set its own handlers, a signal would run the parent's in it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            with sender:
                self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self.pid = self._process.pid

    def listen(self) -> None:
        """Take in what the child has sent so far, without waiting for more."""
        try:
            self._receive()
        except (EOFError, OSError):
            self._process.join()
            self.ending = _cause_of_death(self._process.exitcode or 0)

    def memory(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self.pid).memory_info().rss
        return 0

    def kill(self) -> None:
        """End the process. An ending that it had already sent is kept."""
        self._process.kill()
        self._process.join()
        with suppress(EOFError, OSError), self.pipe:
            self._receive()

    def _receive(self) -> None:
        while self.ending is None and self.pipe.poll():
            message = self.pipe.recv()
            if isinstance(message, Progress):
                self.progress = message
            else:
                self.ending = message


def unexpected(error: Exception) -> RidgeserveError:
    """Log the traceback, and give an error that is fit to show to whoever sent the job."""
    log.error("A job met an unexpected error.", exc_info=error)
    return UnavailableError(
        "job_crashed",
        f"The job stopped on an unexpected {type(error).__name__}, which is no fault of the request. "
        "The worker's log has the details; submit the job again, and report it if it happens again.",
    )


def _cause_of_death(exit_code: int) -> RidgeserveError:
    if exit_code == -signal.SIGKILL:
        return UnusableError(
            "out_of_memory", f"The job's process was killed, most likely for lack of memory. {LESS_MEMORY}"
        )
    cause = signal.strsignal(-exit_code) if exit_code < 0 else f"exit status {exit_code}"
    return UnavailableError(
        "job_crashed",
        f"The job's process crashed ({cause}). Check the worker's log, then submit the job again.",
    )


def _run(execute: Execute, task: Task, pipe: Connection, parent: int) -> None:
    _step_aside(parent)
    # A spawned process inherits no settings.
    limits.apply(task.config)
    if multiprocessing.get_start_method() == "spawn":
        start_logging(task.config.log_level)
    _keep_blas_within_quota()
    one_sender = threading.Lock()

    def report(stage: str, fraction: float) -> None:
        with one_sender:
            pipe.send(Progress(stage, float(fraction)))

    ending: Ending
    try:
        ending = execute(task, report)
    except RidgeserveError as error:
        ending = error
    except MemoryError:
        ending = UnusableError("out_of_memory", f"The job ran out of memory. {LESS_MEMORY}")
    except Exception as error:
        ending = unexpected(error)
    with one_sender:
        pipe.send(ending)


def _step_aside(parent: int) -> None:
    """Yield to the service: in CPU time, in memory, and in deciding when to stop."""
    end_with_parent(parent, signal.SIGKILL)
    # Collecting an inherited SQLite connection would close it, and SQLite forbids that after a fork.
    gc.freeze()
    # Ctrl-C and systemd signal every process at once. That is not a crash: the parent hands the job back.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    os.nice(NICENESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _keep_blas_within_quota() -> None:
    """BLAS counts the machine's cores, and would be throttled to a crawl in a container that has few of them."""
    cores = usable_cores()
    for library in ThreadpoolController().lib_controllers:
        if library.num_threads > cores:
            library.set_num_threads(cores)
