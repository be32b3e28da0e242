"""One store: its blobs, its catalogue, its job queue and its keys."""

from pathlib import Path

from ridgeserve_store.blobs import open_blobs
from ridgeserve_store.errors import require_extra, using_disk

DATABASE_FILE = "store.db"


def has_embedded_store(home: Path) -> bool:
    return (home / DATABASE_FILE).is_file()


class Store:
    """Threads may share one. Each process opens its own, after any fork.

    `database` is a postgresql:// URL and `blobs` an s3:// one. What is not given is kept in the home.
    """

    def __init__(self, home: Path, database: str | None = None, blobs: str | None = None) -> None:
        # Imported here so that a process that only uses blobs does not pay for SQLAlchemy.
        from ridgeserve_store.catalog import Catalog
        from ridgeserve_store.database.base import Database
        from ridgeserve_store.database.sqlite import Sqlite
        from ridgeserve_store.jobs.leases import Jobs
        from ridgeserve_store.keys import Keys
        from ridgeserve_store.monitor import Monitor
        from ridgeserve_store.upkeep import Upkeep, claim_blobs

        self.home = home.absolute()
        with using_disk(self.home):
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.blobs = open_blobs(self.home, database, blobs)
        if database is None:
            self.database: Database = Sqlite(self.home / DATABASE_FILE)
        else:
            require_extra("psycopg", "postgres", "--database")
            from ridgeserve_store.database.postgres import Postgres

            self.database = Postgres(database, self.home)
        try:
            claim_blobs(self.database, self.blobs, embedded=database is None and blobs is None)
        except BaseException:
            self.close()
            raise
        self.catalog = Catalog(self.database, self.blobs)
        self.jobs = Jobs(self.database, self.blobs)
        self.keys = Keys(self.database)
        self.monitor = Monitor(self.database)
        self.upkeep = Upkeep(self.database, self.blobs)

    def ping(self) -> None:
        """Raise Unavailable unless the database and the blobs both answer."""
        self.database.ping()
        self.blobs.ping()

    def close(self) -> None:
        self.database.close()
