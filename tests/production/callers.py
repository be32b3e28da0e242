"""Callers of the service with and without keys, and what they send."""

from contextlib import contextmanager

import httpx
from prometheus_client.parser import text_string_to_metric_families

from ridgeserve.config import Config
from ridgeserve.web.app import create_app
from tests.services import ok

EXPANSION = {"kernel": "rbf", "gamma": 1, "points": [[0], [1]], "alpha": [2, -1], "intercept": 0}
ONE_ROW = {"X": [[0.5]]}
TRAINING = {"X": [0, 1, 2, 3, 4, 5], "y": [0, 1, 4, 9, 16, 25], "kernel": "rbf", "gamma": 1, "lambda": 0.1}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def client_of(app):
    return httpx.Client(base_url="http://localhost", transport=httpx.WSGITransport(app))


@contextmanager
def owner_of(home):
    """What a local command is: it needs no key."""
    with client_of(create_app(Config(home=home), trusted=True)) as client:
        yield client


def new_key(client, role, *models):
    return ok(client.post("/keys", json={"role": role, "models": models}), 201)


def scrape(client, **details):
    """Prometheus's own reading of /metrics, as {(name, label values in the order of their names): value}."""
    response = client.get("/metrics", **details)
    assert response.status_code == 200, response.text
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }
