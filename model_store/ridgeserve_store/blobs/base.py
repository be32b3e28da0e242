"""Blobs are written whole or not at all, and verified before they are read."""

import errno
import hashlib
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from ridgeserve_store.errors import Corrupt, Unavailable, disk_failure, using_disk
from ridgeserve_store.records import Blob

DISK_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS}
ABANDONED_AFTER_SECONDS = 24 * 3600
KEY = re.compile("[0-9a-f]{32}")
# Beside the blobs, this file names the one catalogue that may use and sweep them.
OWNER = "catalog-id"

Fill = Callable[[BinaryIO], object]

log = logging.getLogger(__name__)


class Blobs(ABC):
    def __init__(self, place: str, disk: Path) -> None:
        self.place = place
        self._disk = disk

    @abstractmethod
    def write(self, fill: Fill) -> Blob:
        """Store what `fill` writes to a real file. The blob is stored for good once this returns."""

    @contextmanager
    def open(self, blob: Blob) -> Iterator[BinaryIO]:
        """Yield the very local file that was verified, so that it cannot be swapped or deleted in between."""
        fetched = self._fetch(blob.key)
        if fetched is None:
            raise _corrupt("blob_missing", blob, "is gone")
        with fetched as file:
            with using_disk(self._disk):
                if checksum(file) != blob.sha256:
                    raise _corrupt("checksum_mismatch", blob, "is damaged: it does not match its checksum")
            yield file

    @abstractmethod
    def delete(self, blob: Blob) -> None: ...

    def discard(self, *blobs: Blob | None) -> None:
        """Delete after a commit, when a leftover file must not make a finished change look failed."""
        try:
            for blob in filter(None, blobs):
                self.delete(blob)
        except Unavailable as error:
            log.warning("Unused files were left behind. %s", error)

    @abstractmethod
    def listing(self) -> dict[str, float]:
        """Every blob's key, and when it was written."""

    @abstractmethod
    def owner(self) -> str | None: ...

    @abstractmethod
    def set_owner(self, catalog_id: str) -> None: ...

    @abstractmethod
    def ping(self) -> None: ...

    @abstractmethod
    def _fetch(self, key: str) -> BinaryIO | None: ...

    def _fill(self, file: BinaryIO, fill: Fill) -> None:
        try:
            with file:
                fill(file)
        except OSError as error:
            # A client that hangs up mid-upload also raises OSError, and is no fault of the disk.
            if error.errno in DISK_ERRORS:
                raise disk_failure(self._disk, error) from error
            raise


def checksum(file: Any) -> str:
    """Of the whole file, which is left at its start."""
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    file.seek(0)
    return digest


def _corrupt(code: str, blob: Blob, cause: str) -> Corrupt:
    remedy = "Put it back from a backup with `ridgeserve restore --repair`, or train or import again."
    return Corrupt(code, f"The stored file {blob.key} {cause}. {remedy}")
