"""The methods as a user meets them."""

import csv
import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from tests.methods.problems import classification, labels_of, regression
from tests.services import PENGUINS, ok, refused

DATA = Path(__file__).with_name("data")
CERTIFIED = json.loads((DATA / "certified.json").read_text())


def train(api, **body):
    return ok(api.post("/models/m/train", json=body))["result"]


def predict(api, name="m", **body):
    return ok(api.post(f"/models/{name}/predict", json=body))


def arrays(method):
    problem = regression(45) if method in ("ridge", "absolute") else classification(45, 3)
    targets = problem.targets[:, 0] if method in ("ridge", "absolute") else labels_of(problem)
    return {"X": problem.features.tolist(), "y": targets.tolist(), "method": method}


@pytest.mark.parametrize("name", CERTIFIED)
@pytest.mark.parametrize("standardize", [True, False])
def test_linear_weights_match_nist_to_ten_digits(api, name, standardize):
    certified, lines = CERTIFIED[name], (DATA / f"{name}.csv").read_text().splitlines()
    rows = [{column: float(cell) for column, cell in row.items()} for row in csv.DictReader(lines)]
    if name == "pontius":
        rows = [row | {"load^2": row["load"] ** 2} for row in rows]
    train(api, rows=rows, target=certified["target"], kernel="linear", standardize=standardize, **{"lambda": 0})
    report = ok(api.get("/models/m/diagnostics"))
    found = {"intercept": report["intercept"], **report["weights"]}
    assert found == pytest.approx(certified["coefficients"], rel=1e-10, abs=0)
    assert report["noise_variance"] ** 0.5 == pytest.approx(certified["residual_sd"], rel=1e-10, abs=0)


def test_gross_outliers_sway_absolute_far_less_than_ridge_and_diagnostics_point_to_them(api):
    rng = np.random.default_rng(0)
    features, rows = rng.uniform(-2, 2, (150, 2)), rng.uniform(-2, 2, (300, 2))
    clean, truth = (np.sin(2 * x[:, 0]) + x[:, 1] ** 2 / 2 for x in (features, rows))
    targets = clean + rng.normal(0, 0.1, 150)
    targets[:15] += rng.choice([-1, 1], 15) * rng.uniform(10, 20, 15)
    errors = {}
    for method in ("absolute", "ridge"):
        train(api, X=features.tolist(), y=targets.tolist(), method=method)
        errors[method] = np.sqrt(np.mean(np.square(predict(api, X=rows.tolist())["predictions"] - truth)))
    assert errors["absolute"] <= errors["ridge"] / 2
    report = ok(api.get("/models/m/diagnostics"))
    assert any("absolute" in note["message"] for note in report["notes"])
    assert max(row["index"] for row in report["worst_rows"]) < 15


def test_a_quantile_has_that_share_of_new_targets_below_it(api):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 3, 1300)
    y = np.sin(x) + 0.3 * x * rng.normal(size=1300)
    train(api, X=x[:300].tolist(), y=y[:300].tolist(), method="absolute", quantile=0.9, gamma=0.3)
    assert np.mean(y[300:] < predict(api, X=x[300:].tolist())["predictions"]) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("method", ["svm", "logistic", "perceptron"])
def test_a_classifier_with_no_other_settings_tells_penguins_apart(api, method):
    header, *lines = PENGUINS.read_text().splitlines()
    seen, new = ("\n".join([header, *lines[first::3]]) for first in (0, 1))
    ok(api.post(f"/models/m/train?target=species&method={method}", content=seen))
    labels = ok(api.post("/models/m/predict", content=new))["predictions"]
    assert np.mean(np.array(labels) == [row["species"] for row in csv.DictReader(new.splitlines())]) > 0.93


@pytest.mark.parametrize("method", ["ridge", "absolute", "svm", "logistic", "perceptron"])
@pytest.mark.parametrize("kernel", [{"kernel": "linear"}, {"gamma": 0.5}], ids=["linear", "rbf"])
def test_every_method_exports_imports_explains_and_has_diagnostics(api, method, kernel):
    options, rows = {"std": True} if method == "ridge" else {}, [[0.3, 1.1, 0.9], [1.5, 0.2, 1.8]]
    train(api, **arrays(method), **kernel, **options, **({} if method == "perceptron" else {"lambda": 0.3}))
    ok(api.post("/models/copy/import", json=ok(api.get("/models/m/export"))), 201)
    reply = predict(api, X=rows, **options)
    # BLAS may round the product with the copy's factor differently in the last bit.
    deviations = {"std": pytest.approx(reply["std"], rel=1e-12)} if options else {}
    assert predict(api, "copy", X=rows, **options) == reply | {"model": "copy"} | deviations
    assert ("probabilities" in reply) == (method == "logistic")

    values = np.max(reply["scores"], axis=1) if "scores" in reply else reply["predictions"]
    explanations = ok(api.post("/models/m/explain", json={"X": rows, "top": 45}))["explanations"]
    sums = [each["intercept"] + sum(point["contribution"] for point in each["points"]) for each in explanations]
    assert sums == pytest.approx(values, abs=1e-6)
    assert ok(api.get("/models/copy/diagnostics"))["rank"] >= 3


@pytest.mark.parametrize(
    ("method", "settings", "words"),
    [
        ("svm", {"task": "regression"}, "ridge or absolute"),
        ("absolute", {"task": "classification"}, "ridge or svm or logistic or perceptron"),
        ("svm", {"cv": "loo"}, "kfold or holdout"),
        ("svm", {"lambda": 0}, "above 0"),
        ("logistic", {"lambda": 0, "gamma": 1}, "above 0"),
        ("svm", {"solver": "nystrom"}, "ridge"),
        ("absolute", {"std": True}, "ridge"),
        ("ridge", {"quantile": 0.9}, "absolute"),
        ("perceptron", {"lambda": 1}, "ridge or absolute or svm or logistic"),
        ("svm", {"max_epochs": 5}, "perceptron"),
    ],
)
def test_a_combination_that_is_not_supported_names_what_is(api, method, settings, words):
    refused(api.post("/models/m/train", json=arrays(method) | {"kernel": "rbf"} | settings), 422, words)


def test_std_needs_a_model_that_was_trained_with_it(api):
    train(api, **arrays("ridge"), gamma=0.5)
    refused(api.post("/models/m/predict", json={"X": [[1, 1, 1]], "std": True}), 422, "`std: true`")
    model = train(api, **arrays("ridge"), gamma=0.5, std=True, intercept=False)
    near, far = predict(api, X=[[1, 1, 1], [99, 99, 99]], std=True)["std"]
    assert near < far == pytest.approx(model["prior_variance"] ** 0.5)


def test_the_example_shows_overfitting(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "overfitting.py"), run_name="__main__")
    exact, damped = ([float(cell) for cell in line.split()[1:]] for line in capsys.readouterr().out.splitlines()[-2:])
    assert exact[0] < 0.001
    assert exact[1] > 3 * damped[1]
    assert max(damped) < 0.25
