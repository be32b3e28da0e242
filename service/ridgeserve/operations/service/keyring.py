"""The keys as one process knows them, so that checking one costs no query and outlasts the database."""

import threading
import time
from typing import NamedTuple

from ridgeserve.operations.keys import digest_of
from ridgeserve_store import Store, StoreError

# A change made through this home shows at once, and one made elsewhere after at most this long.
FRESH_SECONDS = 0.9
WAIT_SECONDS = 1.0


class Caller(NamedTuple):
    """The holder of a live key. An empty `models` means all; `number` is the same in every process."""

    id: str
    role: str
    models: frozenset[str]
    number: int


class KeySnapshot(NamedTuple):
    """Revoked keys count as `in_use`, so that revoking the last one does not open the service."""

    in_use: bool
    callers: dict[str, Caller]
    revision: object
    fresh_until: float

    def caller(self, secret: str) -> Caller | None:
        return self.callers.get(digest_of(secret))


class Keyring:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._reading = threading.Lock()
        self._in_outage = False
        self._known = self._read()

    def current(self) -> KeySnapshot:
        if self._is_stale():
            # In an outage one request tries the database again, and the others need not wait for it.
            if self._reading.acquire(timeout=0 if self._in_outage else WAIT_SECONDS):
                try:
                    if self._is_stale():
                        self._refresh()
                finally:
                    self._reading.release()
            else:
                self._in_outage = True
        return self._known

    def keep_fresh(self) -> None:
        """For a thread of its own. Without it, an idle process could meet an outage with keys long revoked."""
        while True:
            time.sleep(FRESH_SECONDS / 2)
            with self._reading:
                self._refresh()

    def _is_stale(self) -> bool:
        known, revision = self._known, self._store.catalog.revision()
        return revision is None or revision != known.revision or time.monotonic() > known.fresh_until

    def _refresh(self) -> None:
        revision = self._store.catalog.revision()
        try:
            self._known, self._in_outage = self._read(), False
        except StoreError:
            self._known = self._known._replace(revision=revision, fresh_until=time.monotonic() + FRESH_SECONDS)
            self._in_outage = True

    def _read(self) -> KeySnapshot:
        revision, asked_at = self._store.catalog.revision(), time.monotonic()
        keys = self._store.keys.all()
        callers = {
            key.digest: Caller(key.id, key.role, frozenset(key.models), number)
            for number, key in enumerate(keys, start=1)
            if key.revoked_at is None
        }
        return KeySnapshot(bool(keys), callers, revision, asked_at + FRESH_SECONDS)
