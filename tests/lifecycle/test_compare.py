"""Comparing versions on the same rows, and promoting the better."""

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import roc_auc_score

from tests.lifecycle.rows import RBF, both, codes, trained, wavy
from tests.services import ok, refused

POOR = {"gamma": 0.5, "lambda": 300}


def predictions(api, ref, rows, field="predictions"):
    return np.array(ok(api.post(f"/models/{ref}/predict", json={"X": rows["X"]}))[field])


def serving(api):
    return ok(api.get("/models/m"))["version"]


def test_the_interval_for_a_mean_is_the_paired_t_tests(api):
    for settings in (POOR, {"gamma": 0.5, "lambda": 10}, RBF):
        trained(api, json=wavy(100, 0) | settings)
    rows = wavy(40, 1)
    reply = ok(api.post("/models/m/compare?versions=3,1,2&metric=mae", json=rows))
    test = ttest_rel(*(np.abs(predictions(api, f"m@{version}", rows) - rows["y"]) for version in (2, 3)))
    gap = reply["difference"]
    assert ([each["version"] for each in reply["versions"]], reply["best"], gap["versions"]) == ([3, 1, 2], 3, [3, 2])
    assert (gap["lower"], gap["upper"]) == pytest.approx(tuple(test.confidence_interval()))
    assert reply["versions"][1]["metrics"]["rmse"] == ok(api.post("/models/m@1/evaluate", json=rows))["rmse"]

    assert ok(api.post("/models/m/compare", json=rows))["difference"]["versions"] == [2, 3]
    ok(api.put("/models/m/aliases/prod", json={"version": 1}))
    assert ok(api.post("/models/m/compare", json=wavy(1, 2)))["difference"] | {"mean": 0} == {
        "versions": [1, 3], "mean": 0, "lower": None, "upper": None,
    }  # fmt: skip
    refused(api.post("/models/m/compare?versions=1,prod", json=rows), 422, "two different")
    refused(api.post("/models/m/compare?versions=1,9", json=rows), 404, "no version 9")
    refused(api.post("/models/m/compare?metric=auc", json=rows), 422, "auc")


def test_a_figure_of_which_more_is_better_picks_the_greater(api):
    train, rows = ({"X": each["X"], "y": [y > 0 for y in each["y"]]} for each in (wavy(100, 0), wavy(300, 1)))
    for settings in (RBF, {"kernel": "linear", "features": "x0"}):
        trained(api, json=train | settings)
    reply = ok(api.post("/models/m/compare?metric=auc", json=rows))
    first, second = (roc_auc_score(rows["y"], predictions(api, f"m@{version}", rows, "scores")) for version in (1, 2))
    assert (reply["best"], reply["difference"]["mean"]) == (1, pytest.approx(second - first))
    assert reply["difference"]["upper"] < 0
    trained(api, json=wavy(50, 0) | RBF)
    refused(api.post("/models/m/compare", json=rows), 422, "different things")


def test_only_a_version_that_wins_on_new_rows_is_promoted(api):
    def promotion(rows, settings):
        model = trained(api, json=rows | settings | {"promote": "if_better"})
        assert (model["rows"], "promote" in model["settings"]) == (len(rows["y"]), False)
        return model["promotion"]

    assert promotion(wavy(100, 0), {"gamma": 0.5, "lambda": 20})["promoted"]
    worse = promotion(wavy(200, 1), POOR)
    assert (worse["promoted"], worse["rows"], serving(api)) == (False, 50, 1)
    assert worse["new_figure"] > worse["serving_figure"]
    few = promotion(both(wavy(100, 0), wavy(7, 2)), RBF)
    assert (few["promoted"], "Only 7 rows" in few["reason"], serving(api)) == (False, True, 1)
    other = promotion({"X": list(range(100)), "y": list(range(100))}, RBF)
    assert (other["promoted"], "cannot be compared" in other["reason"]) == (False, True)
    better = promotion(both(wavy(100, 0), wavy(60, 2)), RBF)
    assert (better["promoted"], better["rows"], serving(api)) == (True, 30, 5)


def test_a_model_that_only_memorises_its_rows_is_not_promoted(api):
    trained(api, json=wavy(200, 0) | RBF)
    rows = wavy(100, 1)
    twice = trained(api, json=both(rows, rows) | {"gamma": 1e4, "lambda": 1e-6, "promote": "if_better"})
    assert not twice["promotion"]["promoted"]


def test_worse_than_serving_goes_by_the_same_rows(api):
    trained(api, json=wavy(200, 0) | RBF)
    noisier = trained(api, json=wavy(200, 1, noise=1) | {"gamma": 0.5, "lambda": 1})
    assert codes(noisier) == []
    # Its own error is below that of the noisy table's model, which still predicts these rows better.
    blunt = trained(api, json=wavy(200, 2, noise=0) | {"gamma": 0.5, "lambda": 30})
    assert blunt["metrics"]["rmse"] < noisier["metrics"]["rmse"]
    assert codes(blunt) == ["worse_than_serving"]
    assert "same 200 rows" in blunt["notes"][0]["message"]
