"""A model as a joblib file of plain arrays and JSON-like values, so that no class of ours is ever pickled."""

import os
import sys
from typing import BinaryIO

import joblib

from ridgeserve.model.model import Model
from ridgeserve.model.stored import from_plain, to_plain

# Larger files are mapped, so that web workers share one copy and read only what is used.
MAPPED_BYTES = 64 * 2**20


def dump(model: Model, file: BinaryIO) -> None:
    joblib.dump(to_plain(model), file)


def load(file: BinaryIO) -> Model:
    """Only for files that the store has verified: joblib runs whatever a file tells it to."""
    # Elsewhere, opening /dev/fd/N shares the file's offset, which joblib's several handles would move under each other.
    if sys.platform == "linux" and os.fstat(file.fileno()).st_size > MAPPED_BYTES:
        return from_plain(joblib.load(f"/dev/fd/{file.fileno()}", mmap_mode="r"))
    return from_plain(joblib.load(file))
