"""A model as a joblib file of plain arrays and JSON-like values, so that no class of ours is ever pickled."""

import dataclasses
import os
from typing import Any, BinaryIO

import joblib
import msgspec
import numpy as np

from ridgeserve.errors import UnusableError
from ridgeserve.modeling.model import Model
from ridgeserve.tables import Encoder

FORMAT = 1
# Larger files are mapped, so that web workers share one copy and read only what is used.
MAPPED_BYTES = 64 * 2**20


def dump(model: Model, file: BinaryIO) -> None:
    joblib.dump({"format": FORMAT, **to_plain(model)}, file)


def load(file: BinaryIO) -> Model:
    """Only for files that the store has verified: joblib runs whatever a file tells it to."""
    if os.fstat(file.fileno()).st_size > MAPPED_BYTES:
        return from_plain(joblib.load(f"/dev/fd/{file.fileno()}", mmap_mode="r"))
    return from_plain(joblib.load(file))


def to_plain(value: Any) -> Any:
    if isinstance(value, Encoder):
        return value.to_plain()
    if isinstance(value, msgspec.Struct):
        return msgspec.to_builtins(value)
    if dataclasses.is_dataclass(value):
        return {field.name: to_plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_plain(plain: dict[str, Any]) -> Model:
    """Arrays may be given as lists. Raises msgspec.ValidationError where a part has the wrong type."""
    if plain.get("format") != FORMAT:
        raise UnusableError(
            "unknown_format",
            f"The model has the format {str(plain.get('format'))[:20]}, and this release reads format {FORMAT}. "
            "Upgrade ridgeserve.",
        )
    return msgspec.convert(plain, Model, dec_hook=_revive)


def _revive(kind: Any, value: Any) -> Any:
    if kind is Encoder:
        return Encoder.from_plain(value)
    array = np.asarray(value)
    if array.dtype.kind not in "fiu" and not all(cell is None or type(cell) in (int, float) for cell in array.flat):
        raise TypeError("Expected numbers")
    try:
        return array.astype(np.float64, copy=False)
    except OverflowError as error:
        raise ValueError(error) from None
