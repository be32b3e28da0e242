"""What the store can refuse or fail at. A message gives the cause and the remedy."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class StoreError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Missing(StoreError):
    """No such model, version, alias, job or key."""


class Conflict(StoreError):
    """The change does not fit what is stored."""


class Corrupt(StoreError):
    """A blob has vanished or no longer matches its checksum."""


class Unavailable(StoreError):
    """The database, the disk or the bucket failed."""


class QueueFull(StoreError):
    """As many jobs are waiting as the caller allows."""


class LeaseLost(StoreError):
    """The job is no longer this worker's to run."""


def require_extra(package: str, extra: str, flag: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise StoreError(
            "extra_missing",
            f"{flag} needs the package {package}, which is not installed. "
            f'Install ridgeserve with its extra "{extra}": pip install ".[{extra}]" in its source folder.',
        )


def not_storable(cause: object) -> StoreError:
    return StoreError("not_storable", f"The store takes only valid Unicode text and JSON values: {cause}.")


def disk_failure(place: Path, error: OSError) -> Unavailable:
    return Unavailable(
        "store_unavailable",
        f"The store cannot use {place}: {error.strerror or error}. "
        "Check that the home is a folder this user can write to, on a disk with free space.",
    )


@contextmanager
def using_disk(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise disk_failure(place, error) from error
