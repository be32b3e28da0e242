"""Immutable files under random keys, in a folder or a bucket."""

from pathlib import Path

from ridgeserve_store.blobs.base import Blobs
from ridgeserve_store.blobs.folder import FolderBlobs
from ridgeserve_store.blobs.s3 import S3Blobs
from ridgeserve_store.errors import require_extra


def open_blobs(home: Path, database: str | None = None, blobs: str | None = None) -> Blobs:
    """Opens no database. Two catalogues never share a folder, so an embedded store in the same home is safe."""
    if blobs is None:
        return FolderBlobs(home / ("blobs" if database is None else "postgres-blobs"))
    require_extra("s3fs", "s3", "--blobs")
    return S3Blobs(blobs, scratch=home)
