"""The rows that each version is asked to predict, summarised away from the requests and added up in the store."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from ridgeserve.answers.drift import Drift, reference_of
from ridgeserve.arrays import Floats
from ridgeserve.errors import RidgeserveError
from ridgeserve.numerics.folds import sample_rows
from ridgeserve.operations.service.cache import LoadedModel, ModelCache
from ridgeserve.operations.storage import translated
from ridgeserve_store import Store, StoreError, Summary

FLUSH_SECONDS = 1.0
# Between two flushes a version's rows are only counted past these, which bounds both memory and work.
MOST_REQUESTS, MOST_ROWS, MOST_VALUES = 1_000, 4_000, 1_000_000
SCRAPED_SECONDS, MOST_SCRAPED = 24 * 3600, 50

log = logging.getLogger(__name__)


@dataclass
class _Pending:
    served: LoadedModel
    room: int
    rows: int = 0
    last_at: float = 0.0
    features: list[Floats] = field(default_factory=list)


class Traffic:
    def __init__(self, store: Store, models: ModelCache) -> None:
        self._store, self._models = store, models
        self._pending: dict[LoadedModel, _Pending] = {}
        self._noting, self._flushing = threading.Lock(), threading.Lock()

    def note(self, served: LoadedModel, features: Floats) -> None:
        if served.model.forecaster:
            return
        with self._noting:
            pending, rows = self._pending.get(served) or self._start(served, features.shape[1]), len(features)
            pending.rows += rows
            pending.last_at = time.monotonic()
            if pending.room > 0 and len(pending.features) < MOST_REQUESTS:
                pending.features.append(features if rows <= pending.room else _some(features, pending.room))
                pending.room -= rows

    def flush(self) -> None:
        """What the store does not take is dropped, since predictions must outlast its outages."""
        with self._flushing:
            with self._noting:
                batch, self._pending = self._pending, {}
            try:
                self._store.monitor.add_traffic([_summary(pending) for pending in batch.values()])
            except StoreError as error:
                log.debug("A summary of traffic was dropped. %s", error)
            with self._noting:
                if not self._pending:
                    atexit.unregister(self.flush)

    def drift(self, served: LoadedModel, since: float) -> Drift:
        reference = reference_of(served.model)
        with translated():
            stored = self._store.monitor.traffic(served.name, served.version, since)
        own = (np.array(numbers) for numbers in stored if len(numbers) == reference.length)
        return reference.drift(sum(own, np.zeros(reference.length)))

    def recent(self, shows_model: Callable[[str], bool]) -> Iterator[tuple[LoadedModel, Drift]]:
        """Over the last day, for the versions that were asked last."""
        since = time.time() - SCRAPED_SECONDS
        for name, number in self._store.monitor.active(since, MOST_SCRAPED):
            with suppress(RidgeserveError):
                if shows_model(name):
                    yield (served := self._models.get(f"{name}@{number}")), self.drift(served, since)

    def _start(self, served: LoadedModel, width: int) -> _Pending:
        if not self._pending:
            timer = threading.Timer(FLUSH_SECONDS, self.flush)
            timer.daemon = True
            timer.start()
            atexit.unregister(self.flush)
            atexit.register(self.flush)
        return self._pending.setdefault(served, _Pending(served, max(min(MOST_ROWS, MOST_VALUES // width), 1)))


def _some(features: Floats, count: int) -> Floats:
    return features[sample_rows(len(features), count, 0)]


def _summary(pending: _Pending) -> Summary:
    name, version, model = pending.served
    numbers = reference_of(model).summary(np.concatenate(pending.features), pending.rows)
    return Summary(name, version, time.monotonic() - pending.last_at, numbers.tolist())
