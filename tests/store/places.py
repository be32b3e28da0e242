"""Unused places for a store. The shared kind needs the servers that `.ci/with-servers` starts."""

import os
import uuid
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from sqlalchemy import NullPool, create_engine, make_url

from ridgeserve_store import Store

DATABASE = os.environ.get("RIDGESERVE_TEST_DATABASE")
BLOBS = os.environ.get("RIDGESERVE_TEST_BLOBS")
KINDS = ["embedded", "shared"] if DATABASE and BLOBS else ["embedded"]

needs_servers = pytest.mark.skipif(
    "shared" not in KINDS, reason="needs RIDGESERVE_TEST_DATABASE and RIDGESERVE_TEST_BLOBS; see .ci/with-servers"
)
embedded_only = pytest.mark.parametrize("kind", ["embedded"])


class Place(NamedTuple):
    home: Path
    database: str | None = None
    blobs: str | None = None

    def open(self):
        return closing(Store(*self))

    @property
    def flags(self):
        return [f"--{name}={value}" for name, value in self._asdict().items() if value]

    def connect(self):
        """To the database, past the store."""
        url = self.database or f"sqlite:///{self.home}/store.db"
        return _engine(url).begin()

    def keys(self):
        """The files among the blobs, found past the store."""
        if self.blobs:
            paths = s3().find(self.blobs)
        else:
            paths = [path for path in self.home.glob("*blobs/**/*") if path.is_file()]
        return {Path(path).name for path in paths} - {"catalog-id"}

    def overwrite(self, key, content):
        if self.blobs:
            s3().pipe_file(f"{self.blobs}/{key}", content)
        else:
            (self.home / "blobs" / key).write_bytes(content)


@contextmanager
def new_place(kind, home):
    """A shared place is a schema and a prefix of its own, removed afterwards."""
    if kind == "embedded":
        yield Place(home)
        return
    name = f"test_{uuid.uuid4().hex}"
    url = make_url(DATABASE).update_query_dict({"options": f"-csearch_path={name}"})
    with ExitStack() as afterwards:
        _run(f"CREATE SCHEMA {name}")
        afterwards.callback(_run, f"DROP SCHEMA {name} CASCADE")
        afterwards.callback(lambda: [s3().rm_file(path) for path in s3().find(f"{BLOBS}/{name}")])
        yield Place(home, url.render_as_string(hide_password=False), f"{BLOBS}/{name}")


def s3():
    import s3fs

    return s3fs.S3FileSystem(use_listings_cache=False)


def _run(statement):
    with _engine(DATABASE).begin() as connection:
        connection.exec_driver_sql(statement)


def _engine(url):
    url = make_url(url)
    return create_engine(
        url if url.drivername == "sqlite" else url.set(drivername="postgresql+psycopg"), poolclass=NullPool
    )
