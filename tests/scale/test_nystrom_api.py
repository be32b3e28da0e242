"""What an exact fit offers, asked of a Nyström fit through HTTP."""

import numpy as np
import pytest
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from ridgeserve.config import Config
from ridgeserve.settings.spec import parse_spec
from ridgeserve.tables import from_matrix
from ridgeserve.training import train
from tests.services import PENGUINS, eventually, in_process, ok, refused

NOISE = 0.1
FIXED = {"gamma": 0.5, "lambda": 0.1, "standardize": False}


def draw(rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2 / 2 + random.normal(0, NOISE, rows)


X, Y = draw(1_200)
NEW_X, NEW_Y = draw(1_000, seed=1)


def body(X=X, y=Y, **settings):
    return {"X": X.tolist(), "y": y.tolist(), **settings}


def fit(api, request):
    return ok(api.post("/models/m/train?wait=300", json=request))["result"]


def predict(api, **options):
    return ok(api.post("/models/m/predict", json={"X": NEW_X.tolist(), **options}))


def rmse(api):
    return np.sqrt(np.mean((predict(api)["predictions"] - NEW_Y) ** 2))


def centers_of(api):
    (explained,) = ok(api.post("/models/m/explain", json={"X": [[0, 0, 0]], "top": 10_000}))["explanations"]
    return [point["index"] for point in explained["points"]]


def on_centers(centers, penalty, intercept=True):
    """scikit-learn's Nyström ridge, with its centres given instead of drawn."""
    features = Nystroem(gamma=FIXED["gamma"], n_components=len(centers)).fit(X[centers])
    return features.transform, Ridge(penalty, fit_intercept=intercept)


def note_of(model):
    return next((note["message"] for note in model["notes"] if note["code"] == "nystrom"), None)


@pytest.mark.parametrize("intercept", [True, False])
def test_weights_and_two_targets_equal_scikit_learn_on_the_same_centres(api, intercept):
    targets, weights = np.column_stack([Y, 100 + X[:, 2]]), np.linspace(0.5, 2, len(X))
    model = fit(api, body(y=targets, weights=weights.tolist(), intercept=intercept, centers=60, **FIXED))
    assert (model["rows"], model["points"], note_of(model)) == (1_200, 60, None)
    assert (model["settings"]["solver"], model["settings"]["centers"]) == ("nystrom", 60)
    transform, ridge = on_centers(centers_of(api), FIXED["lambda"], intercept)
    expected = ridge.fit(transform(X), targets, weights).predict(transform(NEW_X))
    np.testing.assert_allclose(predict(api)["predictions"], expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("copies", [1, 3], ids=["every row", "every distinct row"])
def test_with_every_row_a_centre_it_is_exact(api, copies):
    rows, targets = np.tile(X[:100], (copies, 1)), Y[: 100 * copies]
    fit(api, body(rows, targets, solver="nystrom", centers=100, intercept=False, **FIXED))
    expected = KernelRidge(kernel="rbf", gamma=0.5, alpha=0.1).fit(rows, targets).predict(NEW_X)
    np.testing.assert_allclose(predict(api)["predictions"], expected, rtol=0, atol=1e-8)


def test_cv_scores_equal_refits_and_its_settings_give_the_winner(api):
    penalties = [1e-3, 1.0, 100.0]
    request = body(**FIXED | {"lambda": penalties}, centers=60, folds=3, shuffle=False)
    report = ok(api.post("/cv", json=request))["result"]
    model = fit(api, body(**report["settings"]))
    assert (model["points"], model["settings"]["lambda"]) == (60, report["best"]["lambda"])
    errors = np.empty((3, len(penalties)))
    for fold, test in enumerate(np.split(np.arange(len(X)), 3)):
        known = np.delete(np.arange(len(X)), test)
        fit(api, body(X[known], Y[known], centers=60, cv="none", **FIXED))
        for index, penalty in enumerate(penalties):
            transform, ridge = on_centers(known[centers_of(api)], penalty)
            predicted = ridge.fit(transform(X[known]), Y[known]).predict(transform(X[test]))
            errors[fold, index] = np.mean((predicted - Y[test]) ** 2)
    assert [candidate["mse"] for candidate in report["candidates"]] == pytest.approx(errors.mean(axis=0), rel=1e-7)


@pytest.mark.parametrize("order", [{"shuffle": False}, {"time": list(range(len(X)))}], ids=["unshuffled", "by time"])
def test_rows_held_out_for_being_last_still_give_the_model_centres(api, order):
    fit(api, body(centers=60, cv="holdout", test_size=0.25, **FIXED, **order))
    assert max(centers_of(api)) >= 0.75 * len(X)


@pytest.mark.parametrize(
    "validation",
    [{}, {"cv": "holdout"}, {"groups": [row % 40 for row in range(1_200)]}, {"time": list(range(1_200))}],
    ids=["loo", "holdout", "groups", "time"],
)
def test_intervals_hold_their_level_under_any_validation(api, validation):
    fit(api, body(gamma=0.3, centers=100, **validation))
    reply = predict(api, interval=0.9)
    assert 0.86 < np.mean((reply["lower"] <= NEW_Y) & (reply["upper"] >= NEW_Y)) < 0.98
    assert np.median(np.subtract(reply["upper"], reply["lower"])) < 6 * NOISE


def test_an_explanation_names_training_rows_and_adds_up(api):
    fit(api, body(centers=60, **FIXED))
    (row,) = ok(api.post("/models/m/explain", json={"X": NEW_X[:1].tolist()}))["explanations"]
    total = row["intercept"] + row["rest"] + sum(point["contribution"] for point in row["points"])
    assert total == pytest.approx(predict(api)["predictions"][0])
    for point in row["points"]:
        assert point["target"] == Y[point["index"]]
        assert point["similarity"] == pytest.approx(rbf_kernel(X[[point["index"]]], NEW_X[:1], 0.5).item())


def test_diagnostics_and_export_work(api):
    fit(api, body(centers=100, **FIXED))
    assert 10 < ok(api.get("/models/m/diagnostics"))["effective_dof"] < len(X)
    before = predict(api)["predictions"]
    ok(api.post("/models/m/import", content=api.get("/models/m/export").content), 201)
    assert predict(api)["predictions"] == before


def test_the_kernel_is_learnt(api):
    model = fit(api, body(X[:500], Y[:500], centers=60, effort="fast"))
    assert (model["settings"]["kernel"], model["points"]) == ("auto", 60)
    assert model["importances"]["x2"] < 0.02
    assert rmse(api) < 1.3 * NOISE


def test_it_classifies_a_table_with_text_and_gaps(api):
    ok(api.post("/models/m/train?target=species&kernel=rbf&centers=40", content=PENGUINS.read_bytes()))
    reply = ok(api.post("/models/m/predict?keep=species", content=PENGUINS.read_bytes()))
    assert np.mean(np.equal(reply["predictions"], reply["keep"]["species"])) > 0.97
    np.testing.assert_allclose(np.sum(reply["probabilities"], axis=1), 1)


def test_progress_moves_within_a_pass():
    seen = []
    spec = parse_spec({"target": "y", "centers": 20, "cv": "none", **FIXED})
    train(from_matrix(X).with_column("y", Y), spec, lambda stage, fraction: seen.append((fraction, stage)))
    assert [fraction for fraction, _ in seen] == sorted(fraction for fraction, _ in seen)
    assert len({fraction for fraction, stage in seen if stage == "fitting"}) > 10


def test_a_fit_can_be_cancelled(served):
    request = body(*draw(20_000), centers=2_000, gamma=np.geomspace(0.1, 1, 100).tolist(), **{"lambda": 1})
    job = ok(served.http.post("/models/cancelled-nystrom/train?wait=0", json=request), 202)["id"]
    eventually(lambda: ok(served.http.get(f"/jobs/{job}"))["progress"]["stage"] == "validating", 300)
    assert ok(served.http.delete(f"/jobs/{job}"))["status"] == "cancelled"
    refused(served.http.get("/models/cancelled-nystrom"), 404)


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        *(({"method": method}, "method: ridge") for method in ("absolute", "svm", "perceptron")),
        ({"std": True}, "interval"),
        ({"kernel": "sigmoid"}, "another `kernel`"),
    ],
    ids=str,
)
def test_what_cannot_scale_is_refused_before_it_is_queued(api, settings, remedy):
    refused(api.post("/models/m/train", json=body(solver="nystrom", **settings)), 422, "nystrom", remedy)
    assert ok(api.get("/jobs"))["jobs"] == []


def test_auto_moves_to_nystrom_for_memory_and_the_rest_refuse(tmp_path):
    rows, targets = draw(6_000)
    with in_process(Config(home=tmp_path, memory_limit_mb=230)) as api:
        model = fit(api, body(rows, targets, **FIXED))
        assert "memory" in note_of(model)
        assert f"{model['points']:,} centres" in note_of(model)
        assert rmse(api) < 1.1 * NOISE
        for settings, remedy in (
            ({"solver": "exact"}, "solver: nystrom"),
            ({"method": "absolute"}, "method: ridge"),
            ({"centers": 3_000}, "lower `centers`"),
        ):
            refused(api.post("/models/m/train", json=body(rows, targets, **FIXED, **settings)), 422, "MB", remedy)


def test_auto_moves_to_nystrom_for_time(api):
    model = fit(api, body(*draw(8_100), gamma=0.1, effort="fast"))
    assert "time" in note_of(model)
    assert (model["rows"], model["settings"]["solver"]) == (8_100, "nystrom")
    assert rmse(api) < 1.1 * NOISE
