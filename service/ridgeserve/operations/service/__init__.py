"""What one serving process holds, and the one way in which it predicts."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from ridgeserve.answers.predict import predict_as_asked
from ridgeserve.config import Config
from ridgeserve.model.reports import Prediction
from ridgeserve.operations import limits
from ridgeserve.operations.service.cache import LoadedModel, ModelCache
from ridgeserve.operations.service.keyring import Keyring
from ridgeserve.operations.service.metrics import Metrics
from ridgeserve.operations.service.rates import Rates
from ridgeserve.operations.service.traffic import Traffic
from ridgeserve.operations.storage import open_store, translated
from ridgeserve.resources import usable_cores
from ridgeserve.settings.spec import PredictOptions
from ridgeserve.tables import Table

PLAIN = PredictOptions()
# Batches of this many kernel values take turns on a process's share of the cores, as together they only evict each
# other from the cache. Smaller ones must not wait for them, and larger ones would keep them waiting.
TAKING_TURNS = range(10**6, 3 * 10**7)


class Service:
    """`metrics` and `rates` are given if other processes share them."""

    def __init__(
        self,
        config: Config,
        metrics: Metrics | None = None,
        rates: Rates | None = None,
        is_stopping: Callable[[], bool] = lambda: False,
    ) -> None:
        limits.apply(config)
        self.config = config
        self.store = open_store(config)
        self.models = ModelCache(self.store, config.cache_mb * 2**20)
        self.traffic = Traffic(self.store, self.models)
        with translated():
            self.keyring = Keyring(self.store)
        self.rates = rates or Rates(config.max_requests_per_second)
        self._cores = threading.Semaphore(max(usable_cores() // config.workers, 1))
        self.metrics = metrics or Metrics()
        self.is_stopping = is_stopping
        # Half of the threads stay free for predictions and probes.
        self.job_waiters = threading.Semaphore(config.threads // 2)

    def predict(self, served: LoadedModel, table: Table, options: PredictOptions = PLAIN) -> Prediction:
        takes_turns = table.n_rows * len(served.model.expansion.points) in TAKING_TURNS and not options.std
        with self._cores if takes_turns else nullcontext():
            prediction = predict_as_asked(served.model, table, options, partial(self.traffic.note, served))
        prediction.model, prediction.version = served.name, served.version
        self.metrics.count_prediction(prediction)
        return prediction

    def check_ready(self) -> None:
        with translated():
            self.store.ping()
