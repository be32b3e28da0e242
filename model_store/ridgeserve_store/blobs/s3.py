"""Blobs in an S3 bucket. Each passes through a local file with no name, which no crash can leave behind."""

import importlib
import os
import re
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from ridgeserve_store.blobs.base import KEY, OWNER, Blobs, Fill, checksum
from ridgeserve_store.errors import StoreError, Unavailable, using_disk
from ridgeserve_store.records import Blob

# s3fs would read @ as part of a bucket's name, and * ? [ as a pattern.
URL = re.compile(r"s3://[\w.-]+(/(?!\.\.?(/|$))[\w.=+ -]+)*/?")
# Bounds a transfer's memory; s3fs makes the parts larger if there would be more than S3 allows.
TRANSFER = {"chunksize": 8 * 2**20, "max_concurrency": 2}
CLIENT = {"connect_timeout": 2, "read_timeout": 15, "retries": {"mode": "standard", "total_max_attempts": 3}}
# For calls that move no data. A worker makes them between two renewals of its leases.
BRIEF_SECONDS = 5


class S3Blobs(Blobs):
    def __init__(self, url: str, scratch: Path) -> None:
        if not URL.fullmatch(url):
            raise StoreError(
                "bad_blobs_url",
                "--blobs must look like s3://bucket/prefix, in letters, digits and . _ - = +. Credentials and the "
                "endpoint go in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL.",
            )
        super().__init__(url.rstrip("/"), scratch)
        # By process: a fork inherits fsspec's event loop without the thread that runs it.
        self._clients: dict[int, Any] = {}
        self._connecting = threading.Lock()
        with using_disk(scratch):
            scratch.mkdir(mode=0o700, parents=True, exist_ok=True)

    def write(self, fill: Fill) -> Blob:
        with self._scratch_file() as file:
            # `fill` gets a handle of its own, since it may close it.
            self._fill(open(file.fileno(), "wb", closefd=False), fill)  # noqa: SIM115
            with using_disk(self._disk):
                blob = Blob(uuid.uuid4().hex, checksum(file), os.fstat(file.fileno()).st_size)
            with self._bucket() as s3:
                s3.put_file(_path_of(file), self._at(blob.key), **TRANSFER)
        return blob

    def delete(self, blob: Blob) -> None:
        with self._bucket() as s3:
            s3.rm_file(self._at(blob.key), timeout=BRIEF_SECONDS)

    def listing(self) -> dict[str, float]:
        entries = []
        with self._bucket() as s3, suppress(FileNotFoundError):
            entries = s3.ls(self.place, detail=True)
        files = {entry["name"].rpartition("/")[2]: entry for entry in entries if entry["type"] == "file"}
        return {key: entry["LastModified"].timestamp() for key, entry in files.items() if KEY.fullmatch(key)}

    def owner(self) -> str | None:
        with self._bucket() as s3, suppress(FileNotFoundError):
            return s3.cat_file(self._at(OWNER), timeout=BRIEF_SECONDS).decode(errors="replace")
        return None

    def set_owner(self, catalog_id: str) -> None:
        with self._bucket() as s3:
            s3.pipe_file(self._at(OWNER), catalog_id.encode())

    def ping(self) -> None:
        if self.owner() is None:
            raise self._failure(f"the bucket or its file {OWNER} is gone")

    def _fetch(self, key: str) -> BinaryIO | None:
        with ExitStack() as unless_fetched:
            file = unless_fetched.enter_context(self._scratch_file())
            with self._bucket() as s3, suppress(FileNotFoundError):
                s3.get_file(self._at(key), _path_of(file), max_concurrency=1)
                unless_fetched.pop_all()
                return file
        # S3 says "not found" for a missing bucket too, which is no fault of this blob.
        self.ping()
        return None

    def _scratch_file(self) -> BinaryIO:
        with using_disk(self._disk):
            return tempfile.TemporaryFile(dir=self._disk)

    def _at(self, name: str) -> str:
        return f"{self.place}/{name}"

    @contextmanager
    def _bucket(self) -> Iterator[Any]:
        try:
            yield self._clients.get(os.getpid()) or self._connect()
        except Exception as error:
            # s3fs lets out the errors of botocore, aiohttp and asyncio, which have no other base in common.
            raise self._failure(str(error) or "no answer in time") from error

    def _connect(self) -> Any:
        with self._connecting:
            if os.getpid() not in self._clients:
                s3fs = importlib.import_module("s3fs")
                client = s3fs.S3FileSystem(config_kwargs=CLIENT, skip_instance_cache=True, use_listings_cache=False)
                # botocore has already tried again.
                client.retries = 1
                client.connect()
                self._clients[os.getpid()] = client
            return self._clients[os.getpid()]

    def _failure(self, cause: str) -> Unavailable:
        cause = re.sub(r"://\S*@", "://", cause).rstrip(".")
        return Unavailable(
            "store_unavailable",
            f"The store cannot use {self.place}: {cause}. Check that the bucket exists, and that AWS_ACCESS_KEY_ID, "
            "AWS_SECRET_ACCESS_KEY, AWS_DEFAULT_REGION and AWS_ENDPOINT_URL give access to it.",
        )


def _path_of(file: BinaryIO) -> str:
    return f"/dev/fd/{file.fileno()}"
