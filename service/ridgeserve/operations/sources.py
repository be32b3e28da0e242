"""A job's `source`: files in a folder or a bucket, which must lie under the operator's root."""

import importlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from ridgeserve.config import ANY_SOURCE
from ridgeserve.errors import ConflictError, ForbiddenError, UnavailableError, UnusableError
from ridgeserve.tables.wording import quoted
from ridgeserve_store.blobs.s3 import CLIENT

S3 = "s3://"


class Source(msgspec.Struct, frozen=True):
    """`name` is what the caller wrote, and all that a message may show of the place."""

    name: str
    path: str
    root: str


class SourceFile(msgspec.Struct, frozen=True):
    """Any process can open it. `stamp` changes when the file does."""

    name: str
    path: str
    stamp: str

    @contextmanager
    def __call__(self) -> Iterator[BinaryIO]:
        with ExitStack() as stack:
            with _reaching(self.name):
                if self.path.startswith(S3):
                    file = stack.enter_context(_s3().open(self.path, block_size=8 * 2**20))
                    stamp = file.details["ETag"]
                else:
                    file = stack.enter_context(Path(self.path).open("rb"))
                    stamp = _stamp(os.fstat(file.fileno()))
            if stamp != self.stamp:
                message = f"The file {quoted(self.name)} changed while the job read it. Submit the job again."
                raise ConflictError("source_changed", message)
            yield file


def locate(name: str, root: str | None) -> Source:
    """A relative name starts at the root."""
    if not root:
        raise ForbiddenError(
            "no_source_root",
            "This service reads no `source`. Send the table as the body, or start it with --source-root.",
        )
    if not name.isprintable():
        raise UnusableError("invalid_setting", "`source` has a control character. Give a path.")
    if root == ANY_SOURCE:
        return Source(name, name if name.startswith(S3) else os.path.realpath(name), root)
    if root.startswith(S3):
        root = root.rstrip("/")
        path = name if name.startswith((S3, "/")) else root if name == "." else f"{root}/{name}"
    else:
        root = os.path.realpath(Path(root).expanduser())
        path = name if name.startswith(S3) else os.path.realpath(Path(root, name))
    return Source(name, _inside(path, root, name), root)


def list_files(source: Source) -> list[SourceFile]:
    """By name, less empty files and the likes of `.hidden` and `_SUCCESS`."""
    top, files = source.path.rstrip("/"), []
    with _reaching(source.name):
        for path, size, stamp in sorted(_bucket_entries(top) if top.startswith(S3) else _folder_entries(source)):
            name = path.removeprefix(top).lstrip("/")
            if size and not _is_hidden(name):
                real = path if top.startswith(S3) else os.path.realpath(path)
                name = name or source.name
                files.append(SourceFile(name, _inside(real, source.root, name), stamp))
    if not files:
        raise UnusableError("source_not_found", f"There is no file with data at the `source` {quoted(source.name)}.")
    return files


def _bucket_entries(top: str) -> list[tuple[str, int, str]]:
    return [(S3 + key, entry["size"], entry["ETag"]) for key, entry in _s3().find(top, detail=True).items()]


def _folder_entries(source: Source) -> Iterator[tuple[str, int, str]]:
    def fail(error: OSError) -> None:
        raise error

    paths = [Path(source.path)]
    for folder, folders, names in os.walk(source.path, onerror=fail) if paths[0].is_dir() else ():
        folders[:] = [name for name in folders if not _is_hidden(name)]
        paths += [Path(folder, name) for name in names]
    for path in filter(Path.is_file, paths):
        yield str(path), (status := path.stat()).st_size, _stamp(status)


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "_")) for part in name.split("/"))


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def _inside(path: str, root: str, name: str) -> str:
    if root != ANY_SOURCE and (".." in path.split("/") or not f"{path}/".startswith(f"{root.rstrip('/')}/")):
        message = f"{quoted(name)} leads outside the service's --source-root. Give a `source` within it."
        raise ForbiddenError("outside_source_root", message)
    return path


def _s3() -> Any:
    try:
        s3fs = importlib.import_module("s3fs")
    except ModuleNotFoundError as error:
        message = "A `source` in S3 needs s3fs. Run `pip install '.[s3]'` in ridgeserve's source folder."
        raise UnavailableError("missing_extra", message) from error
    return s3fs.S3FileSystem(config_kwargs=CLIENT, use_listings_cache=False)


@contextmanager
def _reaching(name: str) -> Iterator[None]:
    try:
        yield
    except (ForbiddenError, UnavailableError):
        raise
    except Exception as error:  # s3fs lets out the errors of botocore and aiohttp
        raise UnusableError(
            "source_unreadable",
            f"{quoted(name)} cannot be read ({getattr(error, 'strerror', None) or error}). The training worker and "
            "every Dask worker must be able to read the `source` at the same path.",
        ) from error
