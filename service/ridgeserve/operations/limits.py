"""Holding this process to the configured limits on tables and on the nesting of JSON."""

from ridgeserve.config import Config
from ridgeserve.tables.limits import TableLimits, set_limits


def apply(config: Config) -> None:
    """For every table and JSON body that this process reads from now on."""
    expanded = config.max_body_mb * 2**20
    set_limits(TableLimits(config.max_rows, config.max_columns, config.max_cells, expanded, config.max_json_depth))
