"""The loop that claims jobs, keeps their leases alive and commits how they ended.

It has one thread, which makes forking safe, and it computes nothing, so a long fit never delays a renewal.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import wait

from ridgeserve.config import Config
from ridgeserve.errors import RidgeserveError, UnavailableError, UnusableError
from ridgeserve.operations.jobs import execution
from ridgeserve.operations.jobs.leases import Lease, Leases
from ridgeserve.resources import GroupKill
from ridgeserve.worker.child import LESS_MEMORY, Child, Ending, Execute, Progress, unexpected

POLL_SECONDS = 0.025
PROGRESS_SECONDS = 0.2
RETRY_SECONDS = 0.5
RENEWALS_PER_LEASE = 4
CLEAN_UP_SECONDS = 60

log = logging.getLogger(__name__)


@dataclass
class Running:
    lease: Lease
    child: Child
    reported: Progress
    renewed_at: float
    deadline: float


class Worker:
    """Call `step` until it is time to stop, then `close`. With `only`, it runs that job and no other."""

    def __init__(self, config: Config, only: str | None = None, execute: Execute = execution.execute) -> None:
        self._config = config
        self._only = only
        self._execute = execute
        self._leases = Leases(config)
        self._renew_seconds = config.lease_seconds / RENEWALS_PER_LEASE
        self._running: list[Running] = []
        self._ended: list[tuple[Lease, Ending]] = []
        self._announce_at = self._clean_up_at = 0.0
        self._store_is_down = False
        self._group_kill = GroupKill()

    def step(self) -> None:
        """Do what is due, then wait briefly for news from the children."""
        if self._running and self._group_kill.is_near():
            self._make_room()
        with self._riding_out_outages():
            self._announce()
            for job in list(self._running):
                self._attend(job)
            self._commit()
            self._clean_up()
            while len(self._running) < self._config.jobs and (lease := self._leases.claim(self._only)):
                self._start(lease)
        if self._store_is_down:
            time.sleep(RETRY_SECONDS)
        else:
            wait([job.child.pipe for job in self._running], POLL_SECONDS)

    def close(self) -> None:
        """Hand unfinished jobs back to the queue. If the store is down, their leases run out instead."""
        unfinished = [job.lease for job in list(self._running) if not self._stop(job)]
        with self._riding_out_outages():
            self._commit()
            for lease in unfinished:
                self._leases.release(lease)
                log.info("Job %s was handed back.", lease.job.id)
            self._leases.retire()
        self._leases.close()

    def _make_room(self) -> None:
        """Stop the largest job, before the kernel stops the whole container."""
        job = max(self._running, key=lambda job: job.child.memory())
        if not self._stop(job):
            message = f"The job was stopped, as the container was about to run out of memory. {LESS_MEMORY}"
            self._ended.append((job.lease, UnusableError("out_of_memory", message)))

    def _announce(self) -> None:
        if self._only is None and time.monotonic() >= self._announce_at:
            self._leases.announce()
            self._announce_at = time.monotonic() + self._renew_seconds

    def _clean_up(self) -> None:
        """Only between jobs, as it could take long enough to cost a lease."""
        if self._only is None and not self._running and time.monotonic() >= self._clean_up_at:
            self._clean_up_at = time.monotonic() + CLEAN_UP_SECONDS
            try:
                self._leases.clean_up()
            except RidgeserveError as error:
                log.warning("The clean-up was put off. %s", error.message)

    def _start(self, lease: Lease) -> None:
        try:
            child = Child(self._execute, self._leases.task(lease))
        except RidgeserveError as error:
            self._ended.append((lease, error))
        except Exception as error:
            self._ended.append((lease, unexpected(error)))
        else:
            now = time.monotonic()
            self._running.append(Running(lease, child, child.progress, now, now + self._config.max_job_seconds))
            log.info("Job %s (%s) started in process %s.", lease.job.id, lease.job.kind, child.pid)

    def _attend(self, job: Running) -> None:
        job.child.listen()
        if job.child.ending is not None:
            self._stop(job)
        elif time.monotonic() > job.deadline:
            if not self._stop(job):
                self._ended.append((job.lease, _too_slow(self._config.max_job_seconds)))
        elif not self._keep(job):
            self._stop(job)
            log.info("Job %s was cancelled, or passed to another worker.", job.lease.job.id)

    def _keep(self, job: Running) -> bool:
        """Renew the lease if that is due or there is progress to show; say whether the job is still ours."""
        interval = self._renew_seconds if job.child.progress == job.reported else PROGRESS_SECONDS
        if time.monotonic() - job.renewed_at < interval:
            return self._leases.is_running(job.lease)
        kept = self._leases.renew(job.lease, *job.child.progress)
        job.reported, job.renewed_at = job.child.progress, time.monotonic()
        return kept

    def _stop(self, job: Running) -> bool:
        """Kill the child, and say whether it had finished. If so, its ending awaits `_commit`."""
        job.child.kill()
        self._running.remove(job)
        if job.child.ending is not None:
            self._ended.append((job.lease, job.child.ending))
        return job.child.ending is not None

    def _commit(self) -> None:
        while self._ended:
            lease, ending = self._ended[0]
            self._leases.finish(lease, ending)
            del self._ended[0]
            if self._config.keep_versions is not None:
                self._clean_up_at = 0.0
            how = f"failed: {ending.code}" if isinstance(ending, RidgeserveError) else "finished"
            log.info("Job %s %s.", lease.job.id, how)

    @contextmanager
    def _riding_out_outages(self) -> Iterator[None]:
        try:
            yield
        except UnavailableError as error:
            if not self._store_is_down:
                log.warning("%s", error.message)
            self._store_is_down = True
        else:
            if self._store_is_down:
                log.warning("The store answers again.")
            self._store_is_down = False


def _too_slow(seconds: float) -> UnusableError:
    return UnusableError(
        "job_timed_out",
        f"The job was stopped at the limit of {seconds:g} seconds. Lower `effort`, try fewer candidates or rows, or "
        "raise --max-job-seconds.",
    )
