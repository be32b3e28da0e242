"""Two real `ridgeserve serve`, each with a home and a training worker of its own, on one PostgreSQL and one bucket."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from sqlalchemy import make_url

from ridgeserve.config import Config
from tests.services import COMMAND, Served, clean_environment, eventually, in_process, ok, refused
from tests.shared_state.relay import Relay, relayed
from tests.store.places import needs_servers, new_place

pytestmark = needs_servers


def line(slope):
    data = {"X": [[0], [1], [2]], "y": [0, slope, 2 * slope]}
    return data | {"kernel": "linear", "lambda": 1e-9, "cv": "none"}


def train(http, name, slope, wait=100):
    return http.post(f"/models/{name}/train?wait={wait}", json=line(slope))


def slope_of(http, reference):
    return round(ok(http.post(f"/models/{reference}/predict", json={"X": [[1]]}))["predictions"][0])


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Started together on an empty database, so that both try to migrate it."""
    with ExitStack() as stack:
        place = stack.enter_context(new_place("shared", tmp_path_factory.mktemp("unused")))
        behind, relay = stack.enter_context(relayed(place))
        variables = {"RIDGESERVE_DATABASE": behind.database, "RIDGESERVE_BLOBS": behind.blobs}
        homes = [tmp_path_factory.mktemp("replica") for _ in range(2)]
        with ThreadPoolExecutor() as pool:
            starts = [
                pool.submit(lambda home: stack.enter_context(Served(home, "--workers", 1, **variables)), home)
                for home in homes
            ]
        yield place, relay, [start.result() for start in starts]


def test_each_job_runs_once_and_every_replica_serves_it(cluster):
    place, _, replicas = cluster
    clients = [replica.http for replica in replicas]
    jobs = [train(clients[slope % 2], "many", slope, wait=0).json()["id"] for slope in range(1, 7)]
    results = [eventually(lambda job=job: ok(clients[0].get(f"/jobs/{job}"))["result"], 120) for job in jobs]
    assert sorted(result["version"] for result in results) == [1, 2, 3, 4, 5, 6]
    for http in clients:
        assert [slope_of(http, f"many@{result['version']}") for result in results] == [1, 2, 3, 4, 5, 6]
    with place.open() as store:
        assert [store.jobs.get(job).attempts for job in jobs] == [1] * 6


def test_a_promotion_reaches_the_other_replica_within_a_second(cluster):
    here, there = (replica.http for replica in cluster[2])
    for slope in (1, 2):
        ok(train(here, "promoted", slope))
    for version in (1, 2, 1):
        assert slope_of(here, "promoted") == slope_of(there, "promoted") != version
        ok(here.put("/models/promoted/aliases/prod", json={"version": version}))
        promised = time.monotonic() + 1
        assert slope_of(here, "promoted") == version
        # Asking all the while keeps the other's cache as fresh, and so as stubborn, as it can be.
        while time.monotonic() < promised:
            slope_of(there, "promoted")
        assert slope_of(there, "promoted") == version


@pytest.mark.parametrize("outage", ["down", "frozen"])
def test_loaded_models_outlast_the_database(cluster, outage):
    place, relay, replicas = cluster
    clients = [replica.http for replica in replicas]
    ok(train(clients[0], outage, 3))
    assert [slope_of(http, outage) for http in clients] == [3, 3]
    relay.state = outage
    try:
        time.sleep(1)
        for http in clients:
            refused(http.put(f"/models/{outage}/aliases/prod", json={"version": 1}), 503, "database")
            assert slope_of(http, outage) == 3
            refused(train(http, outage, 4), 503, "database")
            assert [http.get(probe).status_code for probe in ("/health", "/ready")] == [200, 503]
    finally:
        relay.state = "up"
    for http in clients:
        eventually(lambda http=http: http.get("/ready").status_code == 200)
    assert ok(train(clients[1], outage, 5))["result"]["version"] == 2
    eventually(lambda: slope_of(clients[0], outage) == 5)
    for replica in replicas:
        assert "restarting" not in replica.log
        assert make_url(place.database).password not in replica.log


def test_loaded_models_outlast_the_bucket(place, monkeypatch):
    endpoint = make_url(os.environ["AWS_ENDPOINT_URL"])
    doubling = {"kernel": "linear", "points": [[1]], "alpha": [2], "intercept": 0}
    with Relay(endpoint.host, endpoint.port) as relay, monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relay.port}")
        with in_process(Config(**place._asdict()), worker=False) as api:
            for name in ("loaded", "unloaded"):
                ok(api.post(f"/models/{name}/import", json=doubling), 201)
            assert slope_of(api, "loaded") == 2
            relay.state = "down"
            refused(train(api, "loaded", 3), 503, "bucket")
            refused(api.post("/models/unloaded/predict", json={"X": [[1]]}), 503, "bucket")
            refused(api.get("/ready"), 503)
            assert slope_of(api, "loaded") == 2
            relay.state = "up"
            assert slope_of(api, "unloaded") == 2


@pytest.mark.parametrize("with_bucket", [True, False])
def test_copy_store_moves_a_home_to_the_servers(place, with_bucket):
    place = place if with_bucket else place._replace(blobs=None)
    with in_process(Config(home=place.home)) as embedded:
        ok(train(embedded, "moved", 7))
        subprocess.run([*COMMAND, "copy-store", *place.flags], env=clean_environment(), check=True)
        assert slope_of(embedded, "moved") == 7
    with in_process(Config(**place._asdict())) as shared:
        assert slope_of(shared, "moved") == 7
        assert ok(train(shared, "moved", 8))["result"]["version"] == 2
