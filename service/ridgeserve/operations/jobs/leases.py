"""The worker's side of the job queue."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from ridgeserve.config import Config
from ridgeserve.errors import RidgeserveError
from ridgeserve.operations.catalog import parent_version, serving_version
from ridgeserve.operations.jobs.execution import Outcome, Task
from ridgeserve.operations.jobs.promotion import settled
from ridgeserve.operations.maintenance import clean_up
from ridgeserve.operations.storage import open_store, translated
from ridgeserve_store import Conflict, Lease, LeaseLost, StoreError, Unavailable

__all__ = ["Lease", "Leases"]


class Leases:
    """Any call may raise UnavailableError, and is safe to repeat. Ending a job that was lost does nothing."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._worker_id = uuid.uuid4().hex
        self._store = open_store(config)

    def announce(self) -> None:
        with translated():
            self._store.jobs.announce(self._worker_id, self._config.lease_seconds)

    def retire(self) -> None:
        with translated():
            self._store.jobs.retire(self._worker_id)

    def clean_up(self) -> None:
        clean_up(self._store, self._config)

    def claim(self, job_id: str | None = None) -> Lease | None:
        with translated():
            return self._store.jobs.claim(self._config.lease_seconds, job_id)

    def task(self, lease: Lease) -> Task:
        job, store = lease.job, self._store
        with translated():
            serving = serving_version(store, job.model) if job.model else None
            if "append" not in job.request:
                return Task(job, self._config, serving)
            return Task(job, self._config, serving, *parent_version(store, job.request["append"], job.created_at))

    def renew(self, lease: Lease, stage: str, fraction: float) -> bool:
        """Whether the job is still this worker's."""
        with _unless_lost():
            self._store.jobs.renew(lease, self._config.lease_seconds, stage, fraction)
            return True
        return False

    def is_running(self, lease: Lease) -> bool:
        """A read, so cheap enough to notice a cancellation between renewals."""
        with translated():
            return self._store.jobs.status(lease.job.id) == "running"

    def finish(self, lease: Lease, ending: Outcome | RidgeserveError) -> None:
        with _unless_lost():
            if isinstance(ending, RidgeserveError):
                self._fail(lease, ending.code, ending.message, ending.status)
            else:
                self._succeed(lease, ending)

    def release(self, lease: Lease) -> None:
        with _unless_lost():
            self._store.jobs.release(lease)

    def close(self) -> None:
        self._store.close()

    def _succeed(self, lease: Lease, outcome: Outcome) -> None:
        try:
            if outcome.artifact is None:
                self._store.jobs.succeed(lease, outcome.info)
            else:
                self._store.jobs.publish(
                    lease,
                    outcome.artifact,
                    outcome.info,
                    inherited=outcome.inherited,
                    own=outcome.own,
                    decide=partial(settled, outcome.promotion) if outcome.promotion else None,
                )
        except (LeaseLost, Unavailable):
            raise
        except StoreError as refusal:
            # The store will never take this result, so trying again would hold the job for ever.
            if outcome.artifact is not None:
                self._store.blobs.discard(outcome.artifact)
            status = 409 if isinstance(refusal, Conflict) else 503
            self._fail(lease, refusal.code, f"The job's result could not be stored. {refusal.message}", status)

    def _fail(self, lease: Lease, code: str, message: str, status: int) -> None:
        storable = message.encode(errors="backslashreplace").decode()
        self._store.jobs.fail(lease, {"code": code, "message": storable, "status": status})


@contextmanager
def _unless_lost() -> Iterator[None]:
    with translated(), suppress(LeaseLost):
        yield
