"""Holding this process to the configured limits on tables and on the nesting of JSON."""

import mmap

import numpy as np

from ridgeserve.config import Config
from ridgeserve.errors import UnreadableError
from ridgeserve.tables.limits import TableLimits, set_limits

_json_depth = Config.max_json_depth
PIECE_BYTES = 2**20

_NOT_MARKS = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1


def apply(config: Config) -> None:
    """For every table and JSON body that this process reads from now on."""
    global _json_depth
    _json_depth = config.max_json_depth
    set_limits(TableLimits(config.max_rows, config.max_columns, config.max_cells, config.max_body_mb * 2**20))


def check_nesting(text: bytes | mmap.mmap) -> None:
    if is_deeper(text, _json_depth):
        raise too_deep()


def too_deep() -> UnreadableError:
    return UnreadableError(
        "invalid_json",
        f"The JSON is nested too deeply: the limit is {_json_depth} levels. Flatten it, or raise --max-json-depth.",
    )


def is_deeper(text: bytes | mmap.mmap, most: int) -> bool:
    """`text` is valid JSON, and `[]` has a depth of 1."""
    depth, in_string, escape = 0, False, b""
    for start in range(0, len(text), PIECE_BYTES):
        piece = escape + text[start : start + PIECE_BYTES]
        if b"\\" in piece:
            piece = piece.replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if piece.endswith(b"\\") else b""
        marks = piece.translate(None, _NOT_MARKS).replace(b'""', b"")
        if len(marks) <= most and len(text) <= PIECE_BYTES:
            return False
        if marks:
            codes = np.frombuffer(marks, np.uint8)
            quoted = np.logical_xor.accumulate(codes == ord('"')) ^ in_string
            depths = depth + np.cumsum(_STEPS[codes] * ~quoted, dtype=np.int32)
            if depths.max() > most:
                return True
            depth, in_string = int(depths[-1]), bool(quoted[-1])
    return False
