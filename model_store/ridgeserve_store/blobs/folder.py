"""Blobs in a local folder."""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ridgeserve_store.blobs.base import ABANDONED_AFTER_SECONDS, KEY, OWNER, Blobs, Fill, checksum
from ridgeserve_store.errors import disk_failure, using_disk
from ridgeserve_store.records import Blob


class FolderBlobs(Blobs):
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        super().__init__(str(self.root), self.root)
        self._partial = self.root / "partial"
        with using_disk(self.root):
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._partial.mkdir(exist_ok=True)

    def write(self, fill: Fill) -> Blob:
        key = uuid.uuid4().hex
        partial, final = self._partial / key, self.root / key
        self._remove_abandoned()
        try:
            with using_disk(self.root):
                file = partial.open("xb")
            self._fill(file, fill)
            with using_disk(self.root):
                blob = _seal(partial)
                partial.rename(final)
                sync_folder(self.root)
        except BaseException:
            for path in (partial, final):
                with suppress(OSError):
                    path.unlink()
            raise
        return blob

    def delete(self, blob: Blob) -> None:
        with using_disk(self.root):
            (self.root / blob.key).unlink(missing_ok=True)

    def listing(self) -> dict[str, float]:
        written = {}
        with using_disk(self.root):
            for path in self.root.iterdir():
                with suppress(FileNotFoundError):
                    written[path.name] = path.stat().st_mtime
        return {key: moment for key, moment in written.items() if KEY.fullmatch(key)}

    def owner(self) -> str | None:
        with using_disk(self.root), suppress(FileNotFoundError):
            return (self.root / OWNER).read_text(errors="replace")
        return None

    def set_owner(self, catalog_id: str) -> None:
        blob = self.write(lambda file: file.write(catalog_id.encode()))
        with using_disk(self.root):
            (self.root / blob.key).rename(self.root / OWNER)

    def ping(self) -> None:
        if not all(os.access(folder, os.W_OK | os.X_OK) for folder in (self.root, self._partial)):
            raise disk_failure(self.root, OSError("the folder is gone or cannot be written to"))

    def _fetch(self, key: str) -> BinaryIO | None:
        with using_disk(self.root), suppress(FileNotFoundError):
            return (self.root / key).open("rb")
        return None

    def _remove_abandoned(self) -> None:
        """A process killed while writing cannot clean up after itself."""
        with suppress(OSError):
            for path in self._partial.iterdir():
                if path.stat().st_mtime < time.time() - ABANDONED_AFTER_SECONDS:
                    path.unlink()


def _seal(path: Path) -> Blob:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        return Blob(path.name, checksum(file), path.stat().st_size)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
