"""Looking after a store as a whole: cleaning, copying, backing up and verifying it."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ridgeserve.config import Config
from ridgeserve.errors import NotFoundError, UnusableError
from ridgeserve.operations.storage import open_store, translated
from ridgeserve_store import Blob, Corrupt, Missing, Store, Version, backups, has_embedded_store

Json = dict[str, Any]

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


def copy_store(config: Config) -> Json:
    """From the embedded store in the home, which is left as it is, to `config.database` and `config.blobs`."""
    if config.database is None:
        raise UnusableError("no_destination", "Name the destination with --database, and with --blobs for S3.")
    embedded = replace(config, database=None, blobs=None)
    with _existing(embedded) as source, closing(open_store(config)) as destination:
        return asdict(backups.copy_store(source, destination))


def back_up(config: Config, path: Path) -> Json:
    with _existing(config) as store:
        return asdict(backups.write_backup(store, path))


def restore(config: Config, path: Path) -> Json:
    with translated(), closing(open_store(config)) as store:
        return asdict(backups.restore_backup(store, path))


def verify(config: Config, repair_from: Path | None = None) -> Json:
    """Check every version. With a backup, first put back the files that are gone or damaged."""
    report: Json = {"versions": 0, "problems": []} | ({} if repair_from is None else {"repaired": []})
    intact: set[Blob] = set()
    with _existing(config) as store:
        for version in _every_version(store):
            named = {"model": version.name, "version": version.number}
            # A version may be deleted while this runs.
            with suppress(Missing):
                problem = _problem(store, version, intact)
                if problem and repair_from and _repair(store, repair_from, version):
                    problem = _problem(store, store.catalog.resolve(version.name, version.number), intact)
                    report["repaired"] += [] if problem else [named]
                report["versions"] += 1
                report["problems"] += [named | problem] if problem else []
    return report


def _every_version(store: Store) -> Iterator[Version]:
    for entry in store.catalog.models():
        with suppress(Missing):
            yield from store.catalog.versions(entry.name)


def _repair(store: Store, backup: Path, version: Version) -> bool:
    blobs = {version.blob, *(part.blob for part in store.catalog.table(version.name, version.number))}
    return sum(backups.repair_blob(store, backup, blob) for blob in blobs if not _is_intact(store, blob)) > 0


def _is_intact(store: Store, blob: Blob) -> bool:
    with suppress(Corrupt), store.blobs.open(blob):
        return True
    return False


def _problem(store: Store, version: Version, intact: set[Blob]) -> Json | None:
    """`intact` gathers the parts of training tables that have been checked, as versions share them."""
    # Imported here so that a backup does not wait for SciPy.
    from ridgeserve.model import artifact

    try:
        with store.blobs.open(version.blob) as file:
            try:
                artifact.load(file)
            except Exception as error:
                return {"code": "unloadable", "message": f"The file is intact, but does not load: {error!r}."}
        for part in store.catalog.table(version.name, version.number):
            if part.blob not in intact:
                with store.blobs.open(part.blob):
                    intact.add(part.blob)
    except Corrupt as error:
        store.catalog.locate(version.name, version.number)
        return {"code": error.code, "message": error.message}
    return None


@contextmanager
def _existing(config: Config) -> Iterator[Store]:
    """Opening a mistyped home would make an empty store, and report it sound."""
    if config.database is None and not has_embedded_store(config.home):
        raise NotFoundError("store_not_found", f"There is no store in {config.home}. Give its folder as --home.")
    with translated(), closing(open_store(config)) as store:
        yield store
