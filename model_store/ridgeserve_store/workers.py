"""Which workers are alive, so that a queued job can say when nobody is there to run it."""

from sqlalchemy import delete, func, insert, select

from ridgeserve_store.clock import NOW
from ridgeserve_store.database import Database
from ridgeserve_store.tables import workers


class Workers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def announce(self, worker_id: str, seconds: float) -> None:
        """Count this worker as alive for `seconds`, and forget those whose time has run out."""
        with self._database.writing() as connection:
            connection.execute(delete(workers).where((workers.c.id == worker_id) | (workers.c.alive_until <= NOW)))
            connection.execute(insert(workers).values(id=worker_id, alive_until=NOW + seconds))

    def retire(self, worker_id: str) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(workers).filter_by(id=worker_id))

    def live_workers(self) -> int:
        query = select(func.count()).where(workers.c.alive_until > NOW)
        with self._database.reading() as connection:
            return connection.execute(query).scalar_one()
