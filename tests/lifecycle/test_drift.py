"""Drift in a file and in live traffic, and recorded evaluations."""

import time

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from ridgeserve.answers.drift import drift_of_tables
from ridgeserve.config import Config
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import from_matrix
from ridgeserve.training import train
from tests.lifecycle.rows import RBF, trained, wavy
from tests.production.callers import bearer, scrape
from tests.services import Served, eventually, in_process, ok, refused

CODED = Spec(gamma=0.1, penalty=0.1, categorical="x3")


def draw(random, rows, correlation=0.7):
    first, second = random.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], rows).T
    return np.column_stack([first, second, random.lognormal(size=rows), random.zipf(1.5, rows) % 100])


def test_alarms_are_rare_without_a_shift_and_sure_with_one():
    random, alarms = np.random.default_rng(0), []
    for _ in range(20):
        X = draw(random, 400)
        model = train(from_matrix(X, options=CODED).with_column("y", X[:, 0] * X[:, 1]), CODED)

        def drift(sample, model=model):
            return drift_of_tables(model, [from_matrix(sample)], skip=False)

        alarms += [drift(draw(random, rows)).drifted for rows in (1, 3, 20, 500, 5_000)]
        shifted = draw(random, 500) + np.array([0, 0.5, 0, 0])
        found = drift(shifted).columns["x1"]
        assert (found.drifted, found.distance) == (True, pytest.approx(ks_2samp(X[:, 1], shifted[:, 1])[0], abs=0.05))
        assert drift(draw(random, 500, correlation=-0.2)).joint.drifted
    assert np.mean(alarms) <= 0.05


def test_each_kind_of_column_can_drift_but_later_dates_raise_no_alarm(api):
    def table(start, **changes):
        random = np.random.default_rng(start)
        columns = {"size": random.choice([0.1, 0.7, 1.3], 300), "town": random.choice(["a", "b"], 300)}
        columns |= {"day": pd.date_range(str(start), periods=300).astype(str), "y": columns["size"]}
        return pd.DataFrame(columns).assign(**changes)

    def drifted(frame):
        reply = ok(api.post("/models/m/drift", content=frame.to_csv(index=False)))
        return reply["drifted"], [name for name, shift in reply["columns"].items() if shift["drifted"]]

    trained(api, params=RBF, content=table(2020).to_csv(index=False))
    assert drifted(table(2021, size=lambda frame: frame["size"].astype("float32").astype(float))) == (False, ["day"])
    assert drifted(table(2020, town=["a", "b", "new"] * 100)) == (True, ["town"])
    assert drifted(table(2020, size=[0.1, 0.7, 1.3, 1e300, None] * 60)) == (True, ["size"])
    assert ok(api.post("/models/m/drift", json={"rows": []}))["rows"] == 0
    refused(api.post("/models/m/drift", json={"rows": [{"size": 1}]}), 422, "town")


def test_traffic_adds_up_over_workers_and_restarts(tmp_path):
    usual, shifted = wavy(150, 1)["X"], (np.array(wavy(300, 2)["X"]) + np.array([0, 1])).tolist()
    with Served(tmp_path) as service:
        trained(service.http, json=wavy(300, 0) | RBF)
        for row in usual:
            ok(service.http.post("/models/m/predict", json={"X": row}, headers={"Connection": "close"}))
    with in_process(Config(home=tmp_path), worker=False) as api, in_process(Config(home=tmp_path), False) as replica:
        live, sent = ok(api.get("/models/m/drift")), ok(api.post("/models/m/drift", json={"X": usual}))
        assert (live["rows"], live["drifted"], live["columns"]) == (150, False, sent["columns"])
        since = time.time()
        ok(replica.post("/v1/models/m:predict", json={"instances": shifted}))
        eventually(lambda: ok(api.get("/models/m/drift"))["rows"] == 450)
        recent = ok(api.get("/models/m/drift", params={"since": since}))
        assert (recent["rows"], [name for name, each in recent["columns"].items() if each["drifted"]]) == (300, ["x1"])
        assert scrape(api)["ridgeserve_drifted", "m", "1"] == 1
        trained_again = ok(api.post("/models/m/import", json={"kernel": "linear", "points": [1], "alpha": [1]}), 201)
        assert ok(api.get(f"/models/m@{trained_again['version']}/drift"))["rows"] == 0
        ok(api.post("/models/m/predict", json={"X": list(range(9_000))}))
        assert ok(api.get("/models/m/drift"))["rows"] == 9_000


def test_evaluations_are_kept_only_when_asked(api):
    model = trained(api, json=wavy(100, 0) | RBF)
    ok(api.post("/models/m/evaluate", json=wavy(5, 1)))
    errors = [ok(api.post("/models/m/evaluate?record=true", json=wavy(50, 2, noise)))["rmse"] for noise in (0.1, 2)]
    api.headers.update(bearer(ok(api.post("/keys", json={"role": "predict"}), 201)["key"]))
    refused(api.post("/models/m/evaluate?record=true", json=wavy(5, 1)), 403, "train role")
    reply = ok(api.get("/models/m/evaluations"))
    assert ([each["rmse"] for each in reply["evaluations"]], reply["promised"]) == (errors, model["metrics"])
