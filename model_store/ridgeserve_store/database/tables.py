"""The tables as the code sees them. A change here needs a migration and a new `migrations.HEAD`.

Large JSON columns come last, so that reading the small ones never walks through them.
"""

import json
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    Row,
    Table,
    Text,
    TypeDecorator,
    false,
    select,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from ridgeserve_store.records import Blob

LARGEST_INTEGER = 2**31 - 1
BLOB_COLUMNS = ("blob_key", "blob_sha256", "blob_size")


class JsonText(TypeDecorator[Any]):
    """JSON kept as plain text, since PostgreSQL's own types refuse some of what SQLite takes, such as NaN."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: object) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: object) -> Any:
        return None if value is None else json.loads(value)


metadata = MetaData()

# A row outlives its versions, so that their numbers are never given out again.
models = Table(
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("last_number", Integer, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("name", Text, ForeignKey("models.name", name="versions_model"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("blob_key", Text, nullable=False),
    Column("blob_sha256", Text, nullable=False),
    Column("blob_size", BigInteger, nullable=False),
    Column("info", JsonText, nullable=False),
)

aliases = Table(
    "aliases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("alias", Text, primary_key=True),
    Column("number", Integer, nullable=False),
    ForeignKeyConstraint(["name", "number"], ["versions.name", "versions.number"], name="aliases_version"),
)

# The uploads that make up a version's training table, in order. Versions that have an upload in common share its blob.
table_parts = Table(
    "table_parts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("blob_key", Text, nullable=False),
    Column("blob_sha256", Text, nullable=False),
    Column("blob_size", BigInteger, nullable=False),
    Column("request", JsonText, nullable=False),
    ForeignKeyConstraint(["name", "number"], ["versions.name", "versions.number"], name="table_parts_version"),
    Index("table_parts_by_content", "blob_sha256", "blob_key"),
)

traffic = Table(
    "traffic",
    metadata,
    Column("name", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("last_at", Double, nullable=False),
    Column("numbers", JsonText, nullable=False),
    ForeignKeyConstraint(["name", "number"], ["versions.name", "versions.number"], name="traffic_version"),
)

evaluations = Table(
    "evaluations",
    metadata,
    Column("name", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("figures", JsonText, nullable=False),
    ForeignKeyConstraint(["name", "number"], ["versions.name", "versions.number"], name="evaluations_version"),
)

jobs = Table(
    "jobs",
    metadata,
    # Orders the queue; clocks tie and step backwards.
    Column("position", Integer, primary_key=True),
    Column("id", Text, nullable=False),
    Column("idempotency_digest", Text),
    Column("kind", Text, nullable=False),
    Column("model", Text),
    Column("status", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("fraction", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("lease_token", Text),
    Column("lease_until", Double),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("blob_key", Text),
    Column("blob_sha256", Text),
    Column("blob_size", BigInteger),
    Column("request", JsonText, nullable=False),
    Column("error", JsonText),
    Column("result", JsonText),
    Column("exclusive", Boolean, nullable=False, server_default=false()),
    Index("jobs_by_id", "id", unique=True),
    Index("jobs_by_idempotency", "idempotency_digest", unique=True),
    Index("jobs_by_status", "status", "position"),
    Index("jobs_by_model", "model", "position"),
)

# Kept apart from the jobs, so that pruning those never makes a counter go down.
job_totals = Table(
    "job_totals",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("status", Text, primary_key=True),
    Column("count", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
)

keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
    Column("models", JsonText, nullable=False),
    Index("api_keys_by_digest", "digest", unique=True),
)

# One row. The blobs carry the same id, which ties them to this catalogue.
identity = Table("catalog_identity", metadata, Column("id", Text, primary_key=True))

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("alive_until", Double, nullable=False),
)


def blob_values(blob: Blob | None) -> dict[str, Any]:
    key, sha256, size = (blob.key, blob.sha256, blob.size) if blob else (None, None, None)
    return {"blob_key": key, "blob_sha256": sha256, "blob_size": size}


def blob_of(row: Row[Any]) -> Blob:
    return Blob(row.blob_key, row.blob_sha256, row.blob_size)


class UnixTime(FunctionElement[float]):
    """Every stored time comes from the database's clock, so the machines that share it need not agree."""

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
