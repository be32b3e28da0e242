"""Immutable files under random keys, written atomically and verified before they are read."""

import errno
import hashlib
import logging
import os
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ridgeserve_store.errors import Corrupt, Unavailable, disk_failure, using_disk
from ridgeserve_store.records import Blob

DISK_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS}
KEY = re.compile("[0-9a-f]{32}")
OWNER = "catalog-id"
ABANDONED_AFTER_SECONDS = 24 * 3600

log = logging.getLogger(__name__)


class Blobs:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self._partial = self.root / "partial"
        with using_disk(self.root):
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._partial.mkdir(exist_ok=True)

    def write(self, fill: Callable[[BinaryIO], object]) -> Blob:
        """Store what `fill` writes. The blob is on disk for good once this returns."""
        key = uuid.uuid4().hex
        partial, final = self._partial / key, self.root / key
        self._remove_abandoned()
        try:
            self._fill(partial, fill)
            with using_disk(self.root):
                blob = _seal(partial)
                partial.rename(final)
                _sync_folder(self.root)
        except BaseException:
            for path in (partial, final):
                with suppress(OSError):
                    path.unlink()
            raise
        return blob

    @contextmanager
    def open(self, blob: Blob) -> Iterator[BinaryIO]:
        """Yield the very file that was verified, so that it cannot be swapped or deleted in between."""
        with ExitStack() as stack:
            with using_disk(self.root):
                try:
                    file = stack.enter_context((self.root / blob.key).open("rb"))
                except FileNotFoundError:
                    raise _corrupt("blob_missing", blob, "is gone") from None
                if hashlib.file_digest(file, "sha256").hexdigest() != blob.sha256:
                    raise _corrupt("checksum_mismatch", blob, "is damaged: it does not match its checksum")
                file.seek(0)
            yield file

    def delete(self, blob: Blob) -> None:
        with using_disk(self.root):
            (self.root / blob.key).unlink(missing_ok=True)

    def discard(self, blob: Blob) -> None:
        """Delete after a commit, when a leftover file must not make a finished change look failed."""
        try:
            self.delete(blob)
        except Unavailable as error:
            log.warning("The unused file %s was left behind. %s", blob.key, error)

    def listing(self) -> dict[str, float]:
        """Every blob's key, and when it was written."""
        written = {}
        with using_disk(self.root):
            for path in self.root.iterdir():
                with suppress(FileNotFoundError):
                    written[path.name] = path.stat().st_mtime
        return {key: moment for key, moment in written.items() if KEY.fullmatch(key)}

    def owner(self) -> str | None:
        with using_disk(self.root), suppress(FileNotFoundError):
            return (self.root / OWNER).read_text()
        return None

    def set_owner(self, catalog_id: str) -> None:
        blob = self.write(lambda file: file.write(catalog_id.encode()))
        with using_disk(self.root):
            (self.root / blob.key).rename(self.root / OWNER)

    def ping(self) -> None:
        if not all(os.access(folder, os.W_OK | os.X_OK) for folder in (self.root, self._partial)):
            raise disk_failure(self.root, OSError("the folder is gone or cannot be written to"))

    def _fill(self, path: Path, fill: Callable[[BinaryIO], object]) -> None:
        with using_disk(self.root):
            file = path.open("xb")
        try:
            with file:
                fill(file)
        except OSError as error:
            # A client that hangs up mid-upload also raises OSError, and is no fault of the disk.
            if error.errno in DISK_ERRORS:
                raise disk_failure(self.root, error) from error
            raise

    def _remove_abandoned(self) -> None:
        """A process killed while writing cannot clean up after itself."""
        with suppress(OSError):
            for path in self._partial.iterdir():
                if path.stat().st_mtime < time.time() - ABANDONED_AFTER_SECONDS:
                    path.unlink()


def _seal(path: Path) -> Blob:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        return Blob(path.name, hashlib.file_digest(file, "sha256").hexdigest(), path.stat().st_size)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _corrupt(code: str, blob: Blob, cause: str) -> Corrupt:
    return Corrupt(code, f"The stored file {blob.key} {cause}. Restore it from a backup, or train or import again.")
