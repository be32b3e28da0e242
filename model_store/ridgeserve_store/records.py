"""The plain values that the store hands out. Times are seconds since the Unix epoch."""

from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]

# A version number, an alias, or None for what a bare name means.
Selector = int | str | None

MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class Blob:
    key: str
    sha256: str
    size: int


@dataclass(frozen=True)
class Part:
    """One upload in a version's training table, and the request that says how to read it."""

    blob: Blob
    request: Json


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    blob: Blob
    info: Json
    created_at: float
    aliases: tuple[str, ...]


@dataclass(frozen=True)
class Summary:
    """Of some of a version's traffic, which ended `age` seconds ago. Summaries add up number by number."""

    name: str
    number: int
    age: float
    numbers: list[float]


@dataclass(frozen=True)
class ModelEntry:
    name: str
    versions: tuple[int, ...]
    aliases: dict[str, int]
    serving: Version


@dataclass(frozen=True)
class Job:
    id: str
    kind: str
    model: str | None
    request: Json
    upload: Blob | None
    status: Status
    stage: str
    fraction: float
    attempts: int
    result: Json | None
    error: Json | None
    created_at: float
    started_at: float | None
    finished_at: float | None


@dataclass(frozen=True)
class JobTotal:
    """Every job of one kind that ever ended with one status, and the seconds that their last attempts ran."""

    kind: str
    status: Status
    count: int
    seconds: float


@dataclass(frozen=True)
class Key:
    """An API key. The store holds only its digest."""

    id: str
    digest: str
    role: str
    models: tuple[str, ...]
    label: str
    created_at: float
    revoked_at: float | None


@dataclass(frozen=True)
class Lease:
    """The right to run a job. It holds until the job ends, is released, or is claimed again after expiry."""

    job: Job
    token: str
