"""The model as a BentoML service. It runs in BentoML's own environment."""

import os

import bentoml
import joblib
import numpy as np

BATCHING = {"batchable": True, "max_batch_size": 16_000} if os.environ["PEER_BATCHING"] else {}


@bentoml.service(workers=2, logging={"access": {"enabled": False}})
class Ridge:
    def __init__(self) -> None:
        self.model = joblib.load(os.environ["PEER_MODEL"])

    @bentoml.api(**BATCHING)
    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict(X)
