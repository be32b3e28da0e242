"""Model versions, aliases, a job queue, keys and blobs. The store knows bytes and JSON, and nothing of models."""

from ridgeserve_store.blobs import open_blobs
from ridgeserve_store.blobs.base import Blobs
from ridgeserve_store.errors import Conflict, Corrupt, LeaseLost, Missing, QueueFull, StoreError, Unavailable
from ridgeserve_store.records import MAX_ATTEMPTS, Blob, Job, JobTotal, Key, Lease, ModelEntry, Part, Summary, Version
from ridgeserve_store.store import Store, has_embedded_store

__all__ = [
    "MAX_ATTEMPTS",
    "Blob",
    "Blobs",
    "Conflict",
    "Corrupt",
    "Job",
    "JobTotal",
    "Key",
    "Lease",
    "LeaseLost",
    "Missing",
    "ModelEntry",
    "Part",
    "QueueFull",
    "Store",
    "StoreError",
    "Summary",
    "Unavailable",
    "Version",
    "has_embedded_store",
    "open_blobs",
]
