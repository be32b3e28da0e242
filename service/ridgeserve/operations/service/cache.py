"""From a reference to a loaded model, usually without touching the database or the disk."""

import threading
import time
from collections import OrderedDict
from typing import NamedTuple
from weakref import WeakValueDictionary

from ridgeserve.model import artifact
from ridgeserve.model.model import Model
from ridgeserve.operations.catalog import not_found
from ridgeserve.operations.references import parse_reference
from ridgeserve.operations.storage import translated
from ridgeserve_store import Blob, Corrupt, Missing, Store, Unavailable

# A change made on this machine shows at once, and one made on another after at most this long.
FRESH_SECONDS = 0.5
MOST_REFERENCES = 10_000
# A loaded model also holds its points in the form that its kernel needs.
LOADED_SIZE = 1.5


class LoadedModel(NamedTuple):
    name: str
    version: int
    model: Model


class _Resolved(NamedTuple):
    name: str
    version: int
    blob: Blob
    revision: object
    fresh_until: float
    in_outage: bool = False


class ModelCache:
    """Drops the least recently used models past `capacity` bytes, but always keeps the last one."""

    def __init__(self, store: Store, capacity: int) -> None:
        self._store = store
        self._capacity = capacity
        self._resolved: dict[str, _Resolved] = {}
        self._models: OrderedDict[str, tuple[Model, int]] = OrderedDict()
        self._loading: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, reference: str) -> LoadedModel:
        answer, revision = self._resolved.get(reference), self._store.catalog.revision()
        is_fresh = answer and revision is not None and answer.revision == revision
        if answer and is_fresh and time.monotonic() < answer.fresh_until and (model := self._loaded(answer.blob)):
            return LoadedModel(answer.name, answer.version, model)
        with translated():
            return self._fetch(reference)

    def _fetch(self, reference: str) -> LoadedModel:
        vanished = None
        while True:
            answer = self._resolve(reference)
            try:
                return LoadedModel(answer.name, answer.version, self._load(answer.blob))
            except Corrupt as error:
                # The version may have been deleted since it was looked up; then the reference means another.
                if error.code != "blob_missing" or answer.blob == vanished:
                    raise Corrupt(error.code, f"{answer.name}@{answer.version} cannot be loaded. {error}") from None
                vanished = answer.blob

    def _resolve(self, reference: str) -> _Resolved:
        name, selector = parse_reference(reference)
        last, revision, asked_at = self._resolved.get(reference), self._store.catalog.revision(), time.monotonic()
        if last and last.in_outage:
            # One request tries the database again, and the others need not wait for it.
            self._resolved[reference] = last._replace(fresh_until=asked_at + FRESH_SECONDS)
        try:
            answer = _Resolved(name, *self._store.catalog.locate(name, selector), revision, asked_at + FRESH_SECONDS)
        except Missing as missing:
            self._resolved.pop(reference, None)
            raise not_found(self._store, name, missing) from None
        except Unavailable:
            if last is None:
                raise
            answer = last._replace(revision=revision, fresh_until=time.monotonic() + FRESH_SECONDS, in_outage=True)
        if len(self._resolved) >= MOST_REFERENCES:
            self._resolved.clear()
        self._resolved[reference] = answer
        if answer.version not in (selector, last and last.version):
            self._resolved.setdefault(f"{name}@{answer.version}", answer)
        return answer

    def _loaded(self, blob: Blob) -> Model | None:
        with self._lock:
            if blob.key not in self._models:
                return None
            self._models.move_to_end(blob.key)
            return self._models[blob.key][0]

    def _load(self, blob: Blob) -> Model:
        with self._lock:
            one_at_a_time = self._loading.setdefault(blob.key, threading.Semaphore())
        with one_at_a_time:
            model = self._loaded(blob)
            if model is None:
                with self._store.blobs.open(blob) as file:
                    model = artifact.load(file)
                self._keep(blob, model)
            return model

    def _keep(self, blob: Blob, model: Model) -> None:
        with self._lock:
            self._models[blob.key] = (model, int(blob.size * LOADED_SIZE))
            used = sum(size for _, size in self._models.values())
            while used > self._capacity and len(self._models) > 1:
                used -= self._models.popitem(last=False)[1][1]
