"""Opening the store, and putting its errors in the service's terms."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import ridgeserve_store
from ridgeserve.config import Config
from ridgeserve.errors import (
    ConflictError,
    NotFoundError,
    RidgeserveError,
    TooBusyError,
    UnavailableError,
    UnusableError,
)
from ridgeserve_store import Blobs, Conflict, Corrupt, Missing, QueueFull, Store, StoreError, Unavailable

_KINDS: dict[type[StoreError], type[RidgeserveError]] = {
    Missing: NotFoundError,
    Conflict: ConflictError,
    QueueFull: TooBusyError,
    Corrupt: UnavailableError,
    Unavailable: UnavailableError,
}


def open_store(config: Config) -> Store:
    with translated():
        return Store(config.home, config.database, config.blobs)


def import_store() -> None:
    """What opening a store would import, SQLAlchemy above all. Processes that are forked later share one copy."""
    for module in ("ridgeserve_store.jobs.leases", "sqlalchemy.dialects.sqlite"):
        import_module(module)


def open_blobs(config: Config) -> Blobs:
    """For a job's process, which has no use for the database."""
    with translated():
        return ridgeserve_store.open_blobs(config.home, config.database, config.blobs)


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise _KINDS.get(type(error), UnusableError)(error.code, error.message) from error
