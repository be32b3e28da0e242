"""Keeping the store from growing for ever."""

import logging

from ridgeserve.config import Config
from ridgeserve.operations.storage import translated
from ridgeserve_store import Store

SECONDS_A_DAY = 24 * 3600

log = logging.getLogger(__name__)


def clean_up(store: Store, config: Config) -> None:
    """Safe to repeat, and to run in several workers at once. May raise UnavailableError."""
    with translated():
        store.upkeep.forget_dead_workers()
        jobs = store.upkeep.prune_jobs(config.keep_jobs_days * SECONDS_A_DAY)
        files = store.upkeep.sweep_blobs()
        versions = [] if config.keep_versions is None else store.upkeep.prune_versions(config.keep_versions)
        for name, number in versions:
            log.info("Deleted %s@%s, which has no alias and is beyond --keep-versions.", name, number)
    if jobs or files:
        log.info("Cleaned up %s old jobs and %s unused files.", jobs, files)
