"""How the service runs. Each field is a flag of `ridgeserve serve` and a RIDGESERVE_<NAME> variable."""

import ipaddress
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import platformdirs

from ridgeserve.errors import UnusableError
from ridgeserve.resources import usable_cores

# The `source_root` of a command that opens the store itself, and so reads whatever its user may.
ANY_SOURCE = "*"
_HOST = r"(?:[a-z0-9._-]+|\[[0-9a-f:.]+])(?::\d+)?"
_LISTS = {
    "allowed_hosts": (_HOST, "models.example.com"),
    "cors_origins": (rf"[a-z][a-z+-]*://{_HOST}/?", "https://app.example.com"),
}


def _about(description: str, least: float | None = None, most: float | None = None) -> dict[str, Any]:
    return {"description": description, "least": least, "most": most}


@dataclass(frozen=True)
class Config:
    home: Path = field(
        default_factory=lambda: platformdirs.user_data_path("ridgeserve", appauthor=False),
        metadata=_about("The folder that holds models and jobs."),
    )
    host: str = field(default="127.0.0.1", metadata=_about("The address to listen on."))
    port: int = field(default=8000, metadata=_about("The port to listen on; 0 picks a free one.", 0, 65535))
    workers: int = field(
        default_factory=usable_cores, metadata=_about("Web worker processes; one for each usable core.", 1)
    )
    threads: int = field(
        default=16, metadata=_about("Requests that each web worker works on at once; half may wait on jobs.", 1)
    )
    worker_class: Literal["auto", "gthread"] = field(
        default="auto", metadata=_about("auto (ridgeserve's own web worker, where gunicorn allows) or gthread.")
    )
    allowed_hosts: str | None = field(
        default=None, metadata=_about("The host names by which clients reach the service, comma-separated.")
    )
    cors_origins: str | None = field(
        default=None, metadata=_about("The origins of other web pages that may call the service, comma-separated.")
    )
    log_level: Literal["info", "warning", "error"] = field(
        default="info", metadata=_about("info (a line for each request), warning or error.")
    )
    client_timeout: float = field(
        default=30.0, metadata=_about("Seconds that a client may stall within a request or its reply.", 0.1)
    )
    max_connections: int = field(
        default=500, metadata=_about("Connections to each web worker; past it, the longest silent one is closed.", 2)
    )
    max_requests_per_second: float | None = field(
        default=None, metadata=_about("Requests a second for each key; else no limit.", 0.001)
    )
    cache_mb: int = field(default=1024, metadata=_about("Megabytes of models that each web worker keeps loaded.", 0))
    memory_limit_mb: int | None = field(
        default=None, metadata=_about("Megabytes that one fit may use; else the container's or the machine's.", 1)
    )
    max_body_mb: int = field(default=1024, metadata=_about("The largest request body, in megabytes.", 1))
    max_rows: int = field(default=50_000_000, metadata=_about("The most rows in one table.", 1))
    max_columns: int = field(default=20_000, metadata=_about("The most columns in one table.", 1))
    max_cells: int = field(default=200_000_000, metadata=_about("The most cells of a table that is read whole.", 1))
    max_json_depth: int = field(default=64, metadata=_about("The deepest nesting of a JSON body.", 8, 500))
    max_candidates: int = field(default=5_000, metadata=_about("The most candidates that a job may list.", 1, 5_000))
    max_queued_jobs: int = field(default=1_000, metadata=_about("The most jobs that may wait for a worker.", 1))
    jobs: int = field(default=1, metadata=_about("Fits that a training worker runs at a time.", 1))
    lease_seconds: float = field(
        default=15.0, metadata=_about("How long a silent worker keeps a job before another may take it.", 0.5, 3600)
    )
    database: str | None = field(
        default=None, metadata=_about("A PostgreSQL URL for the catalogue and jobs; else SQLite in the home.")
    )
    blobs: str | None = field(
        default=None, metadata=_about("s3://bucket/prefix for models and uploads; else a folder in the home.")
    )
    keep_jobs_days: float = field(default=30.0, metadata=_about("How long a finished job stays on record.", 0.001))
    keep_versions: int | None = field(
        default=None, metadata=_about("Keep only this many newest versions of a model, and those with an alias.", 1)
    )
    max_job_seconds: float = field(default=21_600.0, metadata=_about("The longest that one job may run.", 0.1))
    scheduler: str | None = field(
        default=None, metadata=_about("The address of a Dask scheduler, to spread fits over its workers.")
    )
    source_root: str | None = field(
        default=None, metadata=_about("The folder or s3://bucket/prefix whose files a job may name as its `source`.")
    )

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            # It passes every check of a range, and would then switch a limit off.
            if isinstance(value, float) and math.isnan(value):
                raise UnusableError("invalid_setting", f"{_flag(name)} cannot be NaN. Give a number.")
        for name, (pattern, example) in _LISTS.items():
            for entry in self.listed(name):
                if entry != "*" and not re.fullmatch(pattern, entry):
                    message = f"{_flag(name)} cannot hold {entry!r}. Write each like {example}."
                    raise UnusableError("invalid_setting", message)

    def listed(self, name: str) -> list[str]:
        return (getattr(self, name) or "").lower().replace(",", " ").split()

    @property
    def is_local(self) -> bool:
        """Whether only this machine can connect."""
        return is_loopback(self.host)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
