"""What the service counts, and the counts in Prometheus's terms."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from ridgeserve.modeling.reports import Prediction
from ridgeserve.operations.tally import Name, Tally
from ridgeserve_store import Store, StoreError

BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 120.0)
# A request's row holds a count for each bound, one for slower requests, and then the seconds.
SECONDS = len(BOUNDS) + 1
ROWS, FAR_ROWS = 0, 1
# Routes and statuses are few. Models are not, so those that come once this little room is left share one name.
KEPT_FOR_REQUESTS = 2048
OTHER_MODELS = "(other)"


class Scrape(list[Metric]):
    def collect(self) -> list[Metric]:
        return self


class Metrics:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally

    def count_request(self, method: str, route: str, status: str, seconds: float) -> None:
        self._tally.add(("request", method, route, status), (bisect_left(BOUNDS, seconds), 1), (SECONDS, seconds))

    def count_prediction(self, prediction: Prediction) -> None:
        name = ("model", prediction.model or OTHER_MODELS)
        if not self._tally.has_room_for(name, KEPT_FOR_REQUESTS):
            name = ("model", OTHER_MODELS)
        rows, far = len(prediction.predictions), 0
        for note in prediction.notes:
            if note.code == "far_from_data":
                far += len(note.rows or ())
            elif note.code == "rows_skipped":
                rows -= len(note.rows or ())
        self._tally.add(name, (ROWS, rows), (FAR_ROWS, far))

    def scrape(self, store: Store, shows_model: Callable[[str], bool]) -> Scrape:
        totals = self._tally.totals()
        requests = {name[1:]: row for name, row in totals.items() if name[0] == "request"}
        models = {name[1:]: row for name, row in totals.items() if name[0] == "model" and shows_model(name[1])}
        try:
            jobs = list(_job_families(store))
        except StoreError:
            jobs = []
        up = GaugeMetricFamily("ridgeserve_database_up", "Whether the database answered this scrape.", bool(jobs))
        return Scrape([*_request_families(requests), *_model_families(models), *jobs, up])


def _request_families(rows: dict[Name, list[float]]) -> Iterator[Metric]:
    counts = CounterMetricFamily("ridgeserve_requests", "Requests answered.", labels=("method", "route", "status"))
    by_route: dict[Name, list[list[float]]] = {}
    for labels, row in rows.items():
        counts.add_metric(labels, sum(row[:SECONDS]))
        by_route.setdefault(labels[:2], []).append(row)
    durations = HistogramMetricFamily(
        "ridgeserve_request_duration_seconds", "Time until the reply was ready.", labels=("method", "route")
    )
    for labels, parts in by_route.items():
        row = [sum(column) for column in zip(*parts, strict=True)]
        buckets = zip([*map(str, BOUNDS), "+Inf"], accumulate(row[:SECONDS]), strict=True)
        durations.add_metric(labels, list(buckets), row[SECONDS])
    yield from (counts, durations)


def _model_families(rows: dict[Name, list[float]]) -> Iterator[Metric]:
    for place, name, about in [
        (ROWS, "ridgeserve_predicted_rows", "Rows predicted."),
        (FAR_ROWS, "ridgeserve_far_rows", "Predicted rows that were far from the model's training data."),
    ]:
        family = CounterMetricFamily(name, about, labels=("model",))
        for labels, row in rows.items():
            family.add_metric(labels, row[place])
        yield family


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
