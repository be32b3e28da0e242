"""What the service counts, for Prometheus. Web workers add up their counts by prometheus-client's multiprocess mode."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, values
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

from ridgeserve.model.reports import Prediction
from ridgeserve.operations.service.traffic import Traffic
from ridgeserve_store import Store, StoreError

BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 120.0)
# Routes and statuses are few. Models are not, so those that a process meets after this many share one label.
MOST_MODELS = 2_000
MOST_COLUMNS = 20
OTHER_MODELS = "(other)"
FOLDER_PREFIX = "ridgeserve-metrics-"


class _Scrape(list[Metric]):
    def collect(self) -> list[Metric]:
        return self


class Metrics:
    """`folder` holds the counts of all web workers. Without it, this process counts alone."""

    def __init__(self, folder: Path | None = None) -> None:
        own = CollectorRegistry()
        self._collector = MultiProcessCollector(None, str(folder)) if folder else own
        self._models: set[str] = set()

        # Finding a label's series costs more than adding to it, hence the caches.
        def counter(name: str, about: str, *labels: str) -> Callable[..., Counter]:
            return cache(Counter(name, about, labels, "ridgeserve", registry=own).labels)

        self._requests = counter("requests", "Requests answered.", "method", "route", "status")
        self._rows = counter("predicted_rows", "Rows predicted.", "model")
        self._far_rows = counter("far_rows", "Predicted rows that were far from the model's training data.", "model")
        name, about = "ridgeserve_request_duration_seconds", "Time until the reply was ready."
        self._seconds = cache(Histogram(name, about, ("method", "route"), registry=own, buckets=BOUNDS).labels)

    def count_request(self, method: str, route: str, status: str, seconds: float) -> None:
        self._requests(method, route, status).inc()
        self._seconds(method, route).observe(seconds)

    def count_prediction(self, prediction: Prediction) -> None:
        if prediction.model and len(self._models) < MOST_MODELS:
            self._models.add(prediction.model)
        model = prediction.model if prediction.model in self._models else OTHER_MODELS
        rows, far_rows = len(prediction.predictions), self._far_rows(model)
        for note in prediction.notes:
            if note.code == "far_from_data":
                far_rows.inc(len(note.rows or ()))
            elif note.code == "rows_skipped":
                rows -= len(note.rows or ())
        self._rows(model).inc(rows)

    def scrape(self, store: Store, traffic: Traffic, shows_model: Callable[[str], bool]) -> bytes:
        counts = list(self._collector.collect())
        for family in counts:
            family.samples = [
                each for each in family.samples if "model" not in each.labels or shows_model(each.labels["model"])
            ]
        try:
            stored = [*_job_families(store), *_drift_families(traffic, shows_model)]
        except StoreError:
            stored = []
        up = GaugeMetricFamily("ridgeserve_database_up", "Whether the database answered this scrape.", bool(stored))
        return generate_latest(_Scrape([*counts, *stored, up]))


def claim_folder(parent: Path) -> Path:
    """A new folder for counts, locked while this process or a fork of it lives. Those of killed services go."""
    for old in parent.glob(f"{FOLDER_PREFIX}*"):
        with suppress(OSError):
            # An empty one may be about to be locked.
            if any(old.iterdir()):
                held = _lock(old)
                shutil.rmtree(old, ignore_errors=True)
                os.close(held)
    folder = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX, dir=parent))
    _lock(folder)
    (folder / "claimed").touch()
    return folder


def count_in(folder: Path, worker_number: int) -> Metrics:
    """Files are named by the worker's number and not its pid, so a successor counts on in them, and none pile up."""
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
    values.ValueClass = values.MultiProcessValue(lambda: worker_number)
    return Metrics(folder)


def _lock(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _job_families(store: Store) -> Iterator[Metric]:
    counts = store.jobs.counts()
    yield GaugeMetricFamily("ridgeserve_queued_jobs", "Jobs that wait for a worker.", counts["queued"])
    yield GaugeMetricFamily("ridgeserve_running_jobs", "Jobs that a worker holds.", counts["running"])
    yield GaugeMetricFamily("ridgeserve_live_workers", "Training workers that are alive.", store.jobs.live_workers())
    ended = CounterMetricFamily("ridgeserve_jobs", "Jobs that have ended.", labels=("kind", "status"))
    seconds = CounterMetricFamily("ridgeserve_job_seconds", "Time that ended jobs ran.", labels=("kind", "status"))
    for total in store.jobs.totals():
        ended.add_metric((total.kind, total.status), total.count)
        seconds.add_metric((total.kind, total.status), total.seconds)
    yield from (ended, seconds)


def _drift_families(traffic: Traffic, shows_model: Callable[[str], bool]) -> list[Metric]:
    labels = ("model", "version")
    drifted = GaugeMetricFamily("ridgeserve_drifted", "Whether the last day's rows have drifted.", labels=labels)
    about = "How far a column has moved in the last day's rows."
    distance = GaugeMetricFamily("ridgeserve_drift_distance", about, labels=(*labels, "column"))
    for (name, version, _), drift in traffic.recent(shows_model):
        drifted.add_metric((name, str(version)), drift.drifted)
        for column, shift in islice(drift.columns.items(), MOST_COLUMNS):
            distance.add_metric((name, str(version), column), shift.distance)
    return [drifted, distance]
