"""Holding this process to the configured limits."""

from ridgeserve.config import Config
from ridgeserve.tables.limits import TableLimits, set_limits


def apply(config: Config) -> None:
    """For every table that this process reads from now on."""
    set_limits(TableLimits(config.max_rows, config.max_columns, config.max_cells, config.max_body_mb * 2**20))
