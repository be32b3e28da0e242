"""What one serving process holds, and the one way in which it predicts."""

from collections.abc import Callable

from ridgeserve.config import Config
from ridgeserve.modeling.prediction import predict
from ridgeserve.modeling.reports import Prediction
from ridgeserve.modeling.spec import PredictOptions
from ridgeserve.operations.cache import ModelCache, Served
from ridgeserve.operations.storage import open_store, translated
from ridgeserve.tables import Table

PLAIN = PredictOptions()


class Service:
    """Each of `observers` is told of every prediction."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.store = open_store(config)
        self.models = ModelCache(self.store, config.cache_mb * 2**20)
        self.observers: list[Callable[[Prediction], None]] = []

    def predict(self, served: Served, table: Table, options: PredictOptions = PLAIN) -> Prediction:
        skip = options.on_error == "skip"
        prediction = predict(
            served.model, table, interval=options.interval, std=options.std, keep=options.keep, skip=skip
        )
        prediction.model, prediction.version = served.name, served.version
        for observe in self.observers:
            observe(prediction)
        return prediction

    def check_ready(self) -> None:
        with translated():
            self.store.ping()
