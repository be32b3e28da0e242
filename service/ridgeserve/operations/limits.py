"""Holding this process to the configured limits."""

import mmap

from ridgeserve.config import Config
from ridgeserve.errors import UnreadableError
from ridgeserve.operations.nesting import is_deeper
from ridgeserve.tables.limits import TableLimits, set_limits

_json_depth = Config.max_json_depth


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
