"""Where a store keeps things: in its home, unless a URL says otherwise."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING

from ridgeserve_store.blobs import Blobs
from ridgeserve_store.errors import StoreError
from ridgeserve_store.folder import FolderBlobs
from ridgeserve_store.s3 import S3Blobs

if TYPE_CHECKING:
    from ridgeserve_store.database import Database

DATABASE_FILE = "store.db"


def has_embedded_store(home: Path) -> bool:
    return (home / DATABASE_FILE).is_file()


def open_blobs(home: Path, database: str | None = None, blobs: str | None = None) -> Blobs:
    """Opens no database. Two catalogues never share a folder, so an embedded store in the same home is safe."""
    if blobs is None:
        return FolderBlobs(home / ("blobs" if database is None else "postgres-blobs"))
    _require("s3fs", "s3", "--blobs")
    return S3Blobs(blobs, scratch=home)


def open_database(home: Path, database: str | None) -> "Database":
    # Imported here so that a process that only uses blobs does not pay for SQLAlchemy.
    if database is None:
        from ridgeserve_store.sqlite import Sqlite

        return Sqlite(home)
    _require("psycopg", "postgres", "--database")
    from ridgeserve_store.postgres import Postgres

    return Postgres(database, home)


def _require(package: str, extra: str, flag: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise StoreError(
            "extra_missing",
            f"{flag} needs the package {package}, which is not installed. "
            f'Install ridgeserve with its extra "{extra}": pip install ".[{extra}]" in its source folder.',
        )
