"""Ridge and its validation through HTTP, against scikit-learn."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneGroupOut, TimeSeriesSplit

from tests.services import ok, refused

RAW = {"standardize": False, "intercept": False}
random = np.random.default_rng(0)
X, QUERIES = random.uniform(0.1, 2, (60, 3)), random.uniform(0.1, 2, (7, 3))
Y = np.column_stack([np.sin(2 * X[:, 0]) + X[:, 1], X[:, 2] ** 2]) + 0.1 * random.normal(size=(60, 2))
WEIGHTS = random.uniform(0.5, 2, 60)
DATA = {"X": X.tolist(), "y": Y[:, 0].tolist()}


def predictions(api, body, rows=QUERIES):
    ok(api.post("/models/m/train", json=body))
    return np.array(ok(api.post("/models/m/predict", json={"X": rows.tolist()}))["predictions"])


@pytest.mark.parametrize(
    "kernel",
    [
        {"kernel": "linear"},
        {"kernel": "poly", "gamma": 0.5, "degree": 2, "coef0": 2},
        {"kernel": "rbf", "gamma": 0.7},
        {"kernel": "laplacian", "gamma": 0.7},
        {"kernel": "cosine"},
        {"kernel": "chi2", "gamma": 0.7},
        {"kernel": "sigmoid", "gamma": 0.01, "coef0": 0.1},
        *({"kernel": "matern", "gamma": 0.7, "nu": nu} for nu in (0.5, 1.5, 2.5)),
    ],
    ids=str,
)
def test_every_kernel_equals_scikit_learn_with_weights_and_two_targets(api, kernel):
    theirs = {"kernel": Matern(1 / 0.7, nu=kernel["nu"])} if "nu" in kernel else kernel
    expected = KernelRidge(alpha=0.3, **theirs).fit(X, Y, WEIGHTS).predict(QUERIES)
    body = {"X": X.tolist(), "y": Y.tolist(), "weights": WEIGHTS.tolist(), "lambda": 0.3, **kernel, **RAW}
    np.testing.assert_allclose(predictions(api, body), expected, rtol=0, atol=1e-8)


def test_a_weight_of_two_is_a_doubled_row(api):
    fixed = {"gamma": 0.5, "lambda": 0.2}
    doubled = {"X": [*DATA["X"], *DATA["X"][:9]], "y": [*DATA["y"], *DATA["y"][:9]]}
    weighted = predictions(api, {**DATA, **fixed, "weights": [2] * 9 + [1] * 51})
    np.testing.assert_allclose(weighted, predictions(api, doubled | fixed), atol=1e-9)


@pytest.mark.parametrize(
    ("settings", "splitter"),
    [
        ({"folds": 7, "shuffle": False}, KFold(7)),
        ({"cv": "kfold", "seed": 3}, KFold(5, shuffle=True, random_state=3)),
        ({"cv": "holdout", "shuffle": False}, [(np.arange(48), np.arange(48, 60))]),
        ({"groups": [row % 5 for row in range(60)]}, list(LeaveOneGroupOut().split(X, groups=np.arange(60) % 5))),
        ({"time": list(range(60))}, TimeSeriesSplit(5)),
    ],
    ids=["contiguous", "shuffled", "holdout", "groups", "time"],
)
def test_scores_equal_refitting_each_fold(api, settings, splitter):
    grid = [{"gamma": [gamma], "alpha": [1, 0.01, 0.1]} for gamma in (1, 0.1)]
    search = GridSearchCV(
        KernelRidge(kernel="rbf"), grid, scoring="neg_mean_squared_error", cv=splitter, return_train_score=True
    ).fit(X, Y[:, 0])
    report = ok(api.post("/cv", json={**DATA, **RAW, **settings, "gamma": [1, 0.1], "lambda": [1, 0.01, 0.1]}))[
        "result"
    ]
    scores = {name: [-candidate[name] for candidate in report["candidates"]] for name in ("mse", "train_mse")}
    np.testing.assert_allclose(scores["mse"], search.cv_results_["mean_test_score"], rtol=1e-8)
    np.testing.assert_allclose(scores["train_mse"], search.cv_results_["mean_train_score"], rtol=1e-8)
    assert {"gamma": report["best"]["gamma"], "alpha": report["best"]["lambda"]} == search.best_params_
    assert ok(api.get("/models")) == {"models": []}


@pytest.mark.parametrize(
    "settings", [{}, {"kernel": "rbf"}, {"kernel": ["linear", "poly"], "degree": [2, 3], "folds": 3}]
)
def test_the_reports_settings_give_the_winner(api, settings):
    report = ok(api.post("/cv", json=DATA | settings))["result"]
    np.testing.assert_allclose(
        predictions(api, DATA | report["settings"]), predictions(api, DATA | settings), atol=1e-9
    )


def test_the_kernel_varies_slowest_and_lambda_fastest(api):
    lists = {"kernel": ["linear", "poly"], "gamma": [1, 2], "degree": [3, 2], "lambda": [5, 1]}
    candidates = ok(api.post("/cv", json=DATA | lists))["result"]["candidates"]
    expected = [(None, None, 5), (None, None, 1), *((g, d, p) for g in (1, 2) for d in (3, 2) for p in (5, 1))]
    assert [(entry.get("gamma"), entry.get("degree"), entry["lambda"]) for entry in candidates] == expected


def test_tuning_widens_its_grid_for_a_function_that_needs_a_sharp_kernel(api):
    x, between = np.linspace(0, 1, 300), np.linspace(0.1, 0.9, 17)[:, None]
    found = predictions(api, {"X": x.tolist(), "y": np.sin(150 * x).tolist(), "kernel": "rbf"}, between)
    np.testing.assert_allclose(found, np.sin(150 * between[:, 0]), atol=0.01)


def test_a_search_skips_an_indefinite_candidate_and_notes_a_best_value_at_the_edge(api):
    body = {"X": [1, 2, 3], "y": [1, 2, 3], "kernel": "sigmoid", "gamma": 1, "coef0": 0, "lambda": [0.01, 5, 9], **RAW}
    report = ok(api.post("/cv", json=body))["result"]
    assert [candidate["lambda"] for candidate in report["candidates"]] == [5, 9]
    assert {"candidates_skipped", "grid_edge"} <= {note["code"] for note in report["notes"]}


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_a_few_rows_train_with_no_settings(api, rows):
    found = predictions(api, {"X": X[:rows].tolist(), "y": [4.0] * rows})
    np.testing.assert_allclose(found, 4)


def test_validation_that_was_asked_for_and_cannot_run_is_refused(api):
    refused(api.post("/cv", json={"X": [1], "y": [1]}), 422, "rows")


def test_tanimoto_on_bits_is_the_jaccard_index(api):
    bits = np.random.default_rng(0).random((70, 12)) < 0.4
    similarity = 1 - cdist(bits, bits[:60], "jaccard")
    peer = KernelRidge(alpha=0.1, kernel="precomputed").fit(similarity[:60], Y[:, 0])
    body = {**DATA, "X": (1 * bits[:60]).tolist(), "kernel": "tanimoto", "lambda": 0.1, "intercept": False}
    np.testing.assert_allclose(predictions(api, body, 1 * bits[60:]), peer.predict(similarity[60:]), atol=1e-9)
