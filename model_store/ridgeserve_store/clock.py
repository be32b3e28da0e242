"""Every stored time comes from the database's clock, so the machines that share it need not agree."""

from typing import Any

from sqlalchemy import Connection, Double, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement


class UnixTime(FunctionElement[float]):
    type = Double()
    inherit_cache = True


@compiles(UnixTime, "sqlite")
def _on_sqlite(*_: Any, **__: Any) -> str:
    return "unix_time()"


@compiles(UnixTime, "postgresql")
def _on_postgresql(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


NOW = UnixTime()


def now(connection: Connection) -> float:
    return connection.execute(select(NOW)).scalar_one()
