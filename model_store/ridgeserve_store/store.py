"""One home folder: its blobs, its catalogue and its job queue."""

from pathlib import Path

from ridgeserve_store.blobs import Blobs
from ridgeserve_store.errors import using_disk


class Store:
    """Threads may share one. Each process opens its own, after any fork."""

    def __init__(self, home: Path) -> None:
        # Imported here so that a process that only uses blobs does not pay for SQLAlchemy.
        from ridgeserve_store.catalog import Catalog
        from ridgeserve_store.database import Database
        from ridgeserve_store.jobs import Jobs
        from ridgeserve_store.keys import Keys
        from ridgeserve_store.upkeep import Upkeep

        self.home = home.absolute()
        with using_disk(self.home):
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.blobs = Blobs(self.home / "blobs")
        self._database = Database(self.home)
        self.catalog = Catalog(self._database, self.blobs)
        self.jobs = Jobs(self._database, self.blobs)
        self.keys = Keys(self._database)
        self.upkeep = Upkeep(self._database, self.blobs)
        self.upkeep.claim_blobs()

    def ping(self) -> None:
        """Raise Unavailable unless the database answers and the blob folder is writable."""
        self._database.ping()
        self.blobs.ping()

    def close(self) -> None:
        self._database.close()
