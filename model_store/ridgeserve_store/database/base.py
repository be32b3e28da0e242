"""Transactions, with the same guarantees on SQLite and on PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError, StatementError

from ridgeserve_store.database import migrations
from ridgeserve_store.database.revision import Revision, locked
from ridgeserve_store.errors import StoreError, not_storable, using_disk


class Database(ABC):
    def __init__(self, engine: Engine, home: Path, place: str) -> None:
        self.place = place
        self._engine = engine
        self._home = home
        with using_disk(home), locked(home):
            self.revision = Revision(home / "revision")
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent snapshot, which neither waits for writers nor holds them up."""
        with self._connect() as connection:
            self._begin_reading(connection)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Writers take turns from their first statement, so what one has read stays true until it commits."""
        with self._connect() as connection:
            self._begin_writing(connection)
            yield connection
            connection.commit()

    @contextmanager
    def changing_catalog(self) -> Iterator[Connection]:
        """A write that also ends the trust of every process with this home in what it has cached."""
        with self.writing() as connection:
            yield connection
            with using_disk(self._home), self.revision.changing():
                connection.commit()

    def ping(self) -> None:
        with self.reading() as connection:
            migrations.stored_revision(connection)

    def close(self) -> None:
        self._engine.dispose()
        self.revision.close()

    @abstractmethod
    def _begin_reading(self, connection: Connection) -> None: ...

    @abstractmethod
    def _begin_writing(self, connection: Connection) -> None: ...

    @abstractmethod
    def _failure(self, error: BaseException) -> StoreError:
        """The driver's error, with a remedy."""

    def _prepare(self) -> None:
        with self.reading() as connection:
            current = migrations.stored_revision(connection) == migrations.HEAD
        if not current:
            with self.writing() as connection:
                migrations.upgrade(connection)

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            raise self._failure(error.orig or error) from error
        except (StatementError, UnicodeEncodeError) as error:
            raise not_storable(error.orig if isinstance(error, StatementError) else error) from error
