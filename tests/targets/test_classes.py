"""Class figures, metrics, thresholds and costs, against scikit-learn."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score

from ridgeserve import KernelClassifier
from ridgeserve.model.target import Classes
from ridgeserve.settings.methods import METHODS
from tests.services import ok

LINEAR = {"kernel": "linear", "standardize": False}


def rows(count, seed=0, shift=-1.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 3))
    return X, (random.random(count) < expit(2 * X[:, 0] - X[:, 1] + shift)).astype(int)


def trained(api, X, y, **settings):
    return ok(api.post("/models/m/train", json={"X": X.tolist(), "y": y.tolist(), **LINEAR, **settings}))["result"]


def expected(y, chosen, chances, weights, positive):
    given = {"sample_weight": weights}
    ranked = (y == positive, chances[:, positive]) if positive is not None else (np.eye(chances.shape[1])[y], chances)
    return {
        "log_loss": metrics.log_loss(y, chances, **given),
        "auc": metrics.roc_auc_score(*ranked, **given),
        "average_precision": metrics.average_precision_score(*ranked, **given),
        "f1": metrics.f1_score(
            y, chosen, **given, **({"average": "macro"} if positive is None else {"pos_label": positive})
        ),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, chosen, **given),
        "accuracy": metrics.accuracy_score(y, chosen, **given),
        "confusion": metrics.confusion_matrix(y, chosen, **given),
    }


@pytest.mark.parametrize(("count", "positive"), [(2, 1), (2, 0), (4, None)])
def test_figures_with_weights_and_ties(count, positive):
    random = np.random.default_rng(0)
    target = Classes(("y",), tuple(range(count)), positive=positive or 0).linked(METHODS["logistic"], None)
    y, weights = random.integers(count, size=300), random.exponential(size=300)
    scores = np.round(target.indicators(y) / 2 + random.normal(size=(300, target.width)))
    chances = target.probabilities(scores)
    np.testing.assert_allclose(chances, softmax(scores if count > 2 else np.hstack([0 * scores, scores]), axis=1))
    found = target.metrics(target.indicators(y), scores, weights)
    for name, value in expected(y, chances.argmax(axis=1), chances, weights, positive).items():
        np.testing.assert_allclose(getattr(found, name), value, err_msg=name)


@pytest.mark.parametrize(
    ("metric", "scorer"),
    [
        ("log_loss", "neg_log_loss"),
        ("auc", "roc_auc"),
        ("average_precision", "average_precision"),
        ("f1", "f1"),
        ("balanced_accuracy", "balanced_accuracy"),
    ],
)
def test_tuning_chooses_by_a_class_metric(api, metric, scorer):
    (X, y), penalties = rows(150), [300, 20, 0.1]
    settings = {"method": "logistic", "lambda": penalties, "folds": 3, "shuffle": False, "metric": metric}
    report = trained(api, X, y, **settings)["cv"]
    peers = [LogisticRegression(C=1 / penalty, tol=1e-10) for penalty in penalties]
    scores = [cross_val_score(peer, X, y, cv=KFold(3), scoring=scorer).mean() for peer in peers]
    assert (report["scoring"], report["settings"]["metric"]) == (metric, metric)
    assert [candidate[metric] for candidate in report["candidates"]] == pytest.approx(np.abs(scores), rel=1e-4)
    assert report["best"]["lambda"] == penalties[np.argmax(scores)]
    assert np.sum(report["best"]["confusion"]) == 150


@pytest.mark.parametrize(("metric", "scorer"), [("rmse", "root_mean_squared_error"), ("mae", "mean_absolute_error")])
def test_tuning_chooses_by_a_metric_of_numbers(api, metric, scorer):
    X, penalties = rows(60)[0], [100, 10, 0.1]
    y = X[:, 0] + np.random.default_rng(1).standard_t(2, 60)
    report = trained(api, X, y, **{"lambda": penalties}, intercept=False, folds=4, shuffle=False, metric=metric)["cv"]
    errors = [-cross_val_score(KernelRidge(alpha), X, y, cv=4, scoring=f"neg_{scorer}").mean() for alpha in penalties]
    assert [candidate[report["scoring"]] for candidate in report["candidates"]] == pytest.approx(errors)
    assert report["best"]["lambda"] == penalties[np.argmin(errors)]


def test_ridge_is_tuned_by_a_log_loss_that_holds_on_new_rows(api):
    model, (X, y) = trained(api, *rows(1500), task="classification"), rows(6000, seed=1)
    new = ok(api.post("/models/m/evaluate", json={"X": X.tolist(), "y": y.tolist()}))
    assert model["cv"]["scoring"] == "log_loss"
    assert [model["cv"]["best"]["log_loss"], model["metrics"]["log_loss"]] == pytest.approx([new["log_loss"]] * 2, 0.08)
    assert trained(api, X[:50], y[:50], task="classification", **{"lambda": [1, 2]})["cv"]["scoring"] == "error_rate"
    assert trained(api, X[:50], y[:50], method="svm")["cv"]["scoring"] == "error_rate"


def test_the_standard_error_of_auc_is_about_the_bootstraps(api):
    X, y = rows(400)
    best = trained(api, X, y, metric="auc", **{"lambda": 1})["cv"]["best"]
    draws = np.random.default_rng(0).integers(400, size=(60, 400))
    spread = np.std([metrics.roc_auc_score(y[drawn], 2 * X[drawn, 0] - X[drawn, 1]) for drawn in draws])
    assert 0.5 < best["std_error"] / spread < 2


@pytest.mark.parametrize("method", ["ridge", "logistic"])
@pytest.mark.parametrize("positive", [0, 1])
def test_costs_set_a_threshold_that_a_request_can_change(api, method, positive):
    (X, y), weights = rows(200), np.arange(200) % 3 + 1
    assert trained(api, X, y, method=method, positive=str(positive), costs=[1, 4])["threshold"] == 0.2
    api.post("/models/copy/import", content=api.get("/models/m/export").content).raise_for_status()
    for query, threshold in (("", 0.2), ("?threshold=0.7", 0.7), ("?threshold=0", 0)):
        reply = ok(api.post(f"/models/copy/predict{query}", json={"X": X.tolist()}))
        chances = np.array(reply["probabilities"])
        chosen = np.where(chances[:, positive] >= threshold, positive, 1 - positive)
        assert reply["predictions"] == chosen.tolist()
        found = ok(
            api.post(f"/models/m/evaluate{query}", json={"X": X.tolist(), "y": y.tolist(), "weights": weights.tolist()})
        )
        for name, value in expected(y, chosen, chances, weights, positive).items():
            np.testing.assert_allclose(found[name], value, err_msg=name)
    held_out = ok(api.get("/models/m/diagnostics"))["held_out"]
    assert held_out["actual"] == y[held_out["index"]].tolist()


def test_a_plain_classifier_keeps_its_layout_and_can_give_labels_only(api):
    X, y = rows(40)
    assert "threshold" not in trained(api, X, y, task="classification")
    assert ok(api.get("/models/m/export"))["outputs"] == {"names": ["y"], "classes": [0, 1]}
    reply = ok(api.post("/models/m/predict?probabilities=false", json={"X": X.tolist()}))
    assert set(reply) == {"model", "version", "predictions", "notes"}
    one_class = ok(api.post("/models/m/evaluate", json={"X": X[:3].tolist(), "y": [1, 1, 1]}))
    assert "auc" not in one_class
    assert "log_loss" in one_class


def test_the_held_out_sample_has_enough_of_a_rare_class_and_stands_for_all(api):
    X, y = rows(8000, shift=-6)
    model = trained(api, X, y, task="classification", **{"lambda": 1})
    sample = ok(api.get("/models/m/diagnostics"))["held_out"]
    assert (len(sample["index"]), sum(sample["actual"])) == (1000, y.sum())
    assert np.bincount(sample["actual"], sample["weights"]) == pytest.approx(np.bincount(y))
    auc = metrics.roc_auc_score(sample["actual"], np.array(sample["probabilities"])[:, 1])
    assert auc == pytest.approx(model["metrics"]["auc"], abs=0.01)


def test_auc_is_pooled_where_a_fold_lacks_a_class(api):
    X = rows(40)[0]
    y = (X[:, 0] > np.sort(X[:, 0])[-4]).astype(int)
    best = trained(api, X, y, method="logistic", metric="auc", folds=10, shuffle=False, **{"lambda": 1})["cv"]["best"]
    scores = cross_val_predict(LogisticRegression(tol=1e-10), X, y, cv=KFold(10), method="decision_function")
    assert best["auc"] == pytest.approx(metrics.roc_auc_score(y, scores))


@pytest.mark.parametrize(
    ("y", "settings", "word"),
    [
        ("ab", {"metric": "mae"}, "regression"),
        ("ab", {"positive": "c"}, "positive"),
        ("ab", {"costs": [1, 0]}, "costs"),
        ("ab", {"costs": [1]}, "costs"),
        ("ab", {"costs": [1, 2], "method": "svm"}, "probabilities"),
        ("ab", {"metric": "log_loss", "method": "perceptron"}, "probabilities"),
        ("abc", {"positive": "a"}, "two classes"),
        ([1, 2, 3], {"metric": "auc"}, "task"),
        ([1, 2, 3], {"costs": [1, 2]}, "task"),
        ("abbbbbbbbbbb", {"metric": "auc", "test_size": 0.2, "shuffle": False}, "both classes"),
    ],
)
def test_settings_that_do_not_fit_the_target_are_refused(api, y, settings, word):
    body = {"X": list(range(12)), "y": (list(y) * 6)[:12], **LINEAR, **settings}
    reply = api.post("/models/m/train", json=body)
    assert reply.status_code == 422
    assert word in reply.json()["error"]["message"]


@pytest.mark.parametrize("settings", [{}, {"task": "classification"}])
def test_a_threshold_needs_two_classes(api, settings):
    trained(api, np.arange(12.0), np.arange(12) % 3, **settings)
    assert api.post("/models/m/predict?threshold=0.5", json={"X": [1]}).json()["error"]["code"] == "unsupported"


def test_the_estimator_predicts_by_its_costs():
    X, y = rows(200)
    fitted = KernelClassifier(kernel="linear", positive="no", costs=(3, 1), metric="f1").fit(
        X, np.array(["no", "yes"])[y]
    )
    np.testing.assert_array_equal(fitted.predict(X) == "no", fitted.predict_proba(X)[:, 0] >= 0.75)
