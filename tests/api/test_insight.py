"""What a model says of itself and of its predictions."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge

from tests.services import PENGUINS, ok, refused


def codes(reply):
    return [note["code"] for note in reply["notes"]]


def wavy(rows, seed, noise=0.3):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, 2))
    return {"X": X.tolist(), "y": (np.sin(2 * X[:, 0]) + X[:, 1] + noise * random.normal(size=rows)).tolist()}


def trained(api, **sent):
    return ok(api.post("/models/m/train", **sent))["result"]


@pytest.mark.parametrize("settings", [{"effort": "fast"}, {"gamma": 0.5, "lambda": 0.1, "cv": "none"}])
def test_intervals_and_the_reported_error_hold_on_new_rows(api, settings):
    model, new = trained(api, json=wavy(400, 0) | settings), wavy(3_000, 1)
    reply, y = ok(api.post("/models/m/predict?interval=0.9", json={"X": new["X"]})), np.array(new["y"])
    assert 0.86 < np.mean((reply["lower"] <= y) & (y <= reply["upper"])) < 0.94
    figures = ok(api.post("/models/m/evaluate", json=new))
    assert figures["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, reply["predictions"]))
    assert figures["mae"] == pytest.approx(metrics.mean_absolute_error(y, reply["predictions"]))
    assert figures["r2"] == pytest.approx(metrics.r2_score(y, reply["predictions"]))
    if "cv" not in settings:
        assert model["metrics"]["rmse"] == pytest.approx(figures["rmse"], rel=0.15)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [3, 10, 7], ["10", "9"], [0.5, 1.5]])
def test_labels_come_back_as_given_with_probabilities(api, labels):
    body = {"X": [row % len(labels) + row / 1000 for row in range(60)], "y": (labels * 30)[:60], "gamma": 1}
    assert trained(api, json=body | {"task": "classification"})["classes"] == sorted(labels)
    reply = ok(api.post("/models/m/predict", json={"X": list(range(len(labels)))}))
    assert list(map(repr, reply["predictions"])) == list(map(repr, labels))
    np.testing.assert_allclose(np.sum(reply["probabilities"], axis=1), 1)
    assert np.max(reply["probabilities"], axis=1).min() > 0.8
    as_file = "x0,y\n" + "".join(f"{x},{label}\n" for x, label in enumerate([*labels, *labels[:1]]))
    assert ok(api.post("/models/m/evaluate", content=as_file))["error_rate"] == pytest.approx(1 / (len(labels) + 1))
    refused(api.post("/models/m/predict?interval=0.5", json={"X": [0]}), 422, "probabilities")


def test_a_table_of_mixed_types_is_classified_with_no_settings(api):
    model = trained(api, content=PENGUINS.read_bytes())
    assert model["metrics"]["error_rate"] < 0.04
    reply = ok(api.post("/models/m/predict", json=model["example"]))
    assert reply["predictions"][0] in model["classes"] == ["Adelie", "Chinstrap", "Gentoo"]
    strangers = {"rows": [model["example"]["rows"][0] | {"species": "Emperor"}]}
    assert codes(ok(api.post("/models/m/evaluate", json=strangers))) == ["unknown_class"]


@pytest.mark.parametrize("kernel", [{"gamma": 0.2}, {"kernel": "linear"}])
def test_an_explanation_adds_up_and_points_to_the_rows_as_sent(api, kernel):
    frame = pd.read_csv(PENGUINS)
    model = trained(api, params={"target": "body_mass_g", "lambda": 1, **kernel}, content=PENGUINS.read_bytes())
    assert model["rows"] == 342
    (found,) = ok(api.post("/models/m/explain?top=400", json=model["example"]))["explanations"]
    prediction = ok(api.post("/models/m/predict", json=model["example"]))["predictions"][0]
    contributions = [point["contribution"] for point in found["points"]]
    assert found["intercept"] + sum(contributions) == pytest.approx(prediction)
    assert found["baseline"] + sum(found["features"].values()) == pytest.approx(prediction)
    assert contributions == sorted(contributions, key=abs, reverse=True)
    for point in found["points"]:
        row = frame.iloc[point["index"]]
        assert (point["target"], point["values"]["island"]) == (row["body_mass_g"], row["island"])
        assert point["values"]["bill_length_mm"] == row["bill_length_mm"]


def test_a_linear_model_is_explained_by_the_dual_coefficients(api):
    data = wavy(20, 0)
    trained(api, json=data | {"kernel": "linear", "lambda": 2, "standardize": False, "intercept": False})
    points = ok(api.post("/models/m/explain?top=20", json={"X": [1, 1]}))["explanations"][0]["points"]
    expected = KernelRidge(alpha=2).fit(data["X"], data["y"]).dual_coef_
    assert {point["index"]: point["alpha"] for point in points} == pytest.approx(dict(enumerate(expected)))


def test_a_new_version_is_compared_with_the_serving_one(api):
    assert codes(trained(api, json=wavy(200, 0) | {"gamma": 0.5})) == []
    assert codes(trained(api, json=wavy(200, 1) | {"gamma": 0.5})) == []
    narrower = wavy(200, 2)
    narrower["X"] = [row[:1] for row in narrower["X"]]
    assert codes(trained(api, json=narrower | {"gamma": 0.5})) == ["columns_changed", "worse_than_serving"]


def test_a_change_late_in_time_is_reported(api):
    days, noise = pd.date_range("2020-01-01", periods=200), np.random.default_rng(0).normal(size=200)
    frame = pd.DataFrame({"day": days, "sales": noise + 30 * np.maximum(np.arange(200) - 160, 0) / 40})
    model = trained(api, params={"kernel": "rbf"}, content=frame.to_csv(index=False))
    assert model["metrics"]["latest_fifth"]["rows"] == 40
    assert model["metrics"]["latest_fifth"]["rmse"] > 5 * model["metrics"]["rmse"]
    assert "worse_on_latest" in codes(model)


def test_a_column_that_gives_the_target_away_is_noted(api):
    data = wavy(200, 0)
    data["X"] = [[*row, 3 * y + 1] for row, y in zip(data["X"], data["y"], strict=True)]
    model = trained(api, json=data | {"kernel": "linear"})
    assert codes(model).count("target_leak") == 1
    assert model["importances"]["x2"] > 0.99


def test_diagnostics_find_outliers_and_suggest_the_absolute_loss(api):
    data = wavy(200, 0)
    for row in (7, 99, 150):
        data["y"][row] += 20
    trained(api, json=data | {"gamma": 0.5, "lambda": 1})
    report = ok(api.get("/models/m/diagnostics"))
    assert {row["index"] for row in report["worst_rows"][:3]} == {7, 99, 150}
    assert report["laplacian_log_likelihood"] > report["gaussian_log_likelihood"]
    assert "absolute" in report["notes"][0]["message"]


@pytest.mark.parametrize(("kernel", "width"), [({"kernel": "rbf", "gamma": 0.5}, 2), ({"kernel": "linear"}, 30)])
def test_a_nystrom_model_has_the_spectrum_of_its_centres_span(api, kernel, width):
    features = np.random.default_rng(0).normal(size=(120, width))
    settings = {"solver": "nystrom", "centers": 10, "lambda": 0.01, "standardize": False, "intercept": False, **kernel}
    trained(api, json={"X": features.tolist(), "y": np.sin(features[:, 0]).tolist(), **settings})
    centers = ok(api.get("/models/m/export"))["points"]
    mapped = Nystroem(**kernel, n_components=10).fit(centers).transform(features)
    expected = np.linalg.eigvalsh(mapped.T @ mapped)[::-1]
    report = ok(api.get("/models/m/diagnostics"))
    assert (report["rank"], report["eigenvalues"][:10]) == (10, pytest.approx(expected))
    assert report["effective_dof"] == pytest.approx(np.sum(expected / (expected + 0.01)))


@pytest.mark.parametrize("method", ["logistic", "ridge"])
@pytest.mark.parametrize("count", [2, 4])
def test_a_classifiers_worst_rows_are_its_mistakes(api, method, count):
    classes = np.arange(80) % count
    features = np.eye(count)[classes] * 4 + np.random.default_rng(0).normal(0, 0.3, (80, count))
    classes[[5, 40]] = (classes[[5, 40]] + 1) % count
    settings = {"method": method, "task": "classification", "kernel": "linear", "lambda": 1}
    trained(api, json={"X": features.tolist(), "y": classes.tolist(), **settings})
    assert {row["index"] for row in ok(api.get("/models/m/diagnostics"))["worst_rows"]} == {5, 40}


def test_either_of_two_classes_can_be_explained(api):
    trained(api, json={"X": list(range(8)), "y": ["low"] * 4 + ["high"] * 4, "kernel": "rbf", "gamma": 1, "lambda": 1})
    (score,) = ok(api.post("/models/m/predict", json={"X": [[7]]}))["scores"]
    for output, expected in (("high", -score), ("low", score)):
        (found,) = ok(api.post("/models/m/explain", json={"X": [[7]], "output": output}))["explanations"]
        by_points = found["intercept"] + found["rest"] + sum(p["alpha"] * p["similarity"] for p in found["points"])
        sums = [found["prediction"], by_points, found["baseline"] + found["features"]["x0"]]
        assert (found["label"], found["output"], sums) == ("high", output, pytest.approx([expected] * 3))
