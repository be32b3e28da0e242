"""A job's table, from its upload or its `source`: whole if it can be held, and else as a stream."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from tempfile import TemporaryFile
from typing import NamedTuple

import msgspec

from ridgeserve.numerics.parallel import Workers
from ridgeserve.operations.payloads import read_upload
from ridgeserve.operations.sources import Source, SourceFile, list_files
from ridgeserve.progress import Progress
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import Table, limits, read_file
from ridgeserve.training.streaming import Stream, sample_size
from ridgeserve.training.streaming.pieces import Piece, cut
from ridgeserve.training.streaming.sample import draw, gather
from ridgeserve_store import Blob, Blobs, Job, Part


class Reading(NamedTuple):
    """`table` is the sample of the `stream`, if there is one. `parts` are what a new version keeps of the table."""

    table: Table
    parts: list[Part]
    sha256: str
    stream: Stream | None = None


@contextmanager
def reading(job: Job, spec: Spec, blobs: Blobs, memory: int, workers: Workers, progress: Progress) -> Iterator[Reading]:
    assert job.upload is not None
    request = {name: job.request[name] for name in ("form", "settings")}
    with blobs.open(job.upload) as upload:
        files = list_files(msgspec.convert(job.request["source"], Source)) if "source" in job.request else []
        if files:
            wholes = [(Piece(file.name if files[1:] else "", file, limits.current()),) for file in files]
            pieces = [piece for each in workers.map(cut, wholes) for piece in each]
            sha256 = hashlib.sha256(msgspec.json.encode(files)).hexdigest()
        else:
            pieces = cut(Piece("", lambda: nullcontext(upload), limits.current())) if request["form"] == "file" else []
            sha256 = job.upload.sha256
        if size := pieces and sample_size(pieces, spec, memory):
            if not files:
                limits.check_shape(sum(piece.rows for piece in pieces) - 1, 1, in_parts=True)
            with TemporaryFile() as scratch:
                stream = Stream(pieces, spec, size, workers, scratch, shared=bool(files), progress=progress)
                yield Reading(stream.sample, [], sha256, stream)
        elif files:
            table, filled = _held(files, pieces, spec)
            yield Reading(table, [Part(_stored(blobs, file), request) for file in filled if job.model], sha256)
        else:
            upload.seek(0)
            yield Reading(read_upload(upload, request["form"], spec), [Part(job.upload, request)], sha256)


def _held(files: list[SourceFile], pieces: list[Piece], spec: Spec) -> tuple[Table, list[SourceFile]]:
    """The table, and the files that have rows."""
    if len(files) == 1:
        with files[0]() as file:
            return read_file(file, spec), files
    limits.check_shape(sum(piece.rows for piece in pieces), max(piece.columns for piece in pieces))
    drawn = [draw(piece, spec, 1.0, 0) for piece in pieces]
    filled = {piece.name for piece, each in zip(pieces, drawn, strict=True) if each.rows}
    return gather(pieces, drawn, spec), [file for file in files if file.name in filled]


def _stored(blobs: Blobs, source: SourceFile) -> Blob:
    with source() as file:
        return blobs.write(partial(shutil.copyfileobj, file))
