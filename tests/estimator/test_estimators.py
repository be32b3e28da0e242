import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ridgeserve import KernelClassifier, KernelRegressor

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3))
Y = np.column_stack([np.sin(X[:, 0]), X[:, 1] * X[:, 2]]) + 0.1 * RANDOM.normal(size=(60, 2))
LABELS = np.where(Y[:, 0] > 0, "up", "down")
WEIGHTS = RANDOM.uniform(0.5, 2, 60)
PLAIN = {"gamma": 0.3, "standardize": False, "intercept": False}


@pytest.mark.parametrize("y", [Y[:, 0], Y[:, :1], Y], ids=["flat", "column", "two"])
def test_it_equals_kernel_ridge(y):
    ours = KernelRegressor(penalty=0.2, **PLAIN).fit(X, y, WEIGHTS)
    theirs = KernelRidge(kernel="rbf", gamma=0.3, alpha=0.2).fit(X, y, WEIGHTS)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-10, strict=True)
    assert [bound.shape for bound in ours.predict_interval(X)] == [y.shape] * 2


def test_a_grid_search_over_a_pipeline_scores_as_with_kernel_ridge():
    def scores(estimator, parameter):
        pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), estimator)
        return GridSearchCV(pipeline, {parameter: [0.01, 1]}, cv=3).fit(X, Y).cv_results_["mean_test_score"]

    ours = scores(KernelRegressor(cv="none", **PLAIN), "kernelregressor__penalty")
    np.testing.assert_allclose(ours, scores(KernelRidge(kernel="rbf", gamma=0.3), "kernelridge__alpha"))


@pytest.mark.parametrize(
    ("cv", "groups"), [(KFold(4, shuffle=True, random_state=3), None), (GroupKFold(3), np.arange(60) % 7), (3, None)]
)
def test_its_own_search_uses_the_folds_that_it_is_given(cv, groups):
    fitted = KernelRegressor(penalty=np.array([0.05, 5]), cv=cv, shuffle=False, **PLAIN).fit(X, Y, groups=groups)
    peer = KernelRidge(kernel="rbf", gamma=0.3, alpha=0.05)
    expected = -cross_val_score(peer, X, Y, cv=cv, groups=groups, scoring="neg_mean_squared_error").mean()
    assert (fitted.settings_["penalty"], fitted.cv_report_["best"]["mse"]) == (0.05, pytest.approx(expected))


def test_std_is_the_gaussian_processs():
    fitted = KernelRegressor(penalty=0.2, std=True, **PLAIN).fit(X[:50], Y[:50, 0])
    gram = np.exp(-0.3 * np.square(X[:, None] - X[:50]).sum(axis=2))
    variance = 1 - np.sum(gram[50:] * np.linalg.solve(gram[:50] + 0.2 * np.eye(50), gram[50:].T).T, axis=1)
    ratio = fitted.predict(X[50:], return_std=True)[1] / np.sqrt(variance)
    np.testing.assert_allclose(ratio, ratio[0])


def test_a_frame_with_categories_dates_and_gaps():
    random = np.random.default_rng(1)
    days, shop = random.integers(400, size=90), random.choice([30, 10, 20], 90)
    frame = pd.DataFrame(
        {
            "shop": pd.Categorical(shop),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D"),
            "noise": np.where(random.random(90) < 0.2, np.nan, random.normal(size=90)),
            "kind": random.choice(np.array(["a", "b", None]), 90),
        }
    )
    y = 2.0 * (shop == 20) + days / 100
    fitted = pickle.loads(pickle.dumps(KernelRegressor(effort="fast").fit(frame[:70], y[:70])))
    assert fitted.score(frame[70:], y[70:]) > 0.99
    assert set(fitted.feature_names_in_[np.argsort(fitted.feature_importances_)[-2:]]) == {"shop", "day"}
    assert "missing_values" in [note.code for note in fitted.notes_]
    np.testing.assert_array_equal(fitted.predict(pl.from_pandas(frame.astype({"shop": int}))), fitted.predict(frame))
    with pytest.warns(UserWarning) as caught:  # noqa: PT030
        fitted.predict(frame[:1].assign(shop=40))
    assert "unseen_category" in str(caught[0].message)


def test_the_svm_equals_scikit_learns():
    ours = KernelClassifier(method="svm", gamma=0.3, penalty=0.5, standardize=False, cv="none").fit(X, LABELS)
    theirs = SVC(gamma=0.3, C=2, tol=1e-8).fit(X, LABELS)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)


def test_probabilities_exist_where_the_method_has_them():
    methods = ("ridge", "logistic", "svm", "perceptron")
    assert [hasattr(KernelClassifier(method=method), "predict_proba") for method in methods] == [1, 1, 0, 0]
    assert not hasattr(KernelClassifier(cv="none"), "predict_proba")
    fitted = KernelClassifier(method="logistic", gamma=0.3, penalty=0.5, cv="none").fit(X, LABELS)
    np.testing.assert_allclose(fitted.predict_proba(X)[:, 1], 1 / (1 + np.exp(-fitted.decision_function(X))))


@pytest.mark.parametrize(
    "y", [Y[:, 0] > 0, pd.Categorical(LABELS), pl.Series(LABELS), np.where(Y[:, 0] > 0, "10", "9")]
)
def test_labels_keep_their_type(y):
    fitted = KernelClassifier(gamma=3, penalty=1e-6).fit(X, y)
    assert [(type(label), label) for label in fitted.predict(X).tolist()] == [
        (type(v), v) for v in np.array(y).tolist()
    ]


def test_a_class_of_weight_zero_is_never_predicted():
    y = np.resize(["a", "b", "c"], 60)
    fitted = KernelClassifier(gamma=3, penalty=1e-6).fit(X, y, sample_weight=y != "a")
    assert fitted.classes_.tolist() == ["b", "c"]
    np.testing.assert_array_equal(fitted.predict(X[y != "a"]), y[y != "a"])


def test_stopping_short_warns():
    with pytest.warns(ConvergenceWarning):
        KernelClassifier(method="perceptron", kernel="linear", max_epochs=1, cv="none").fit(X, Y[:, 1] > 0)


@pytest.mark.parametrize(
    ("parameters", "fit", "words"),
    [
        ({"penalty": -1}, {}, "`penalty` cannot be -1"),
        ({"kernel": "linear", "gamma": 1}, {}, "`gamma` has no effect"),
        ({"method": "svm"}, {}, "only classification"),
        ({"cv": TimeSeriesSplit()}, {}, "name a `time` column"),
        ({"categorical": [3]}, {}, "no column at position 3"),
        ({}, {"sample_weight": -WEIGHTS}, "`sample_weight`, row 1"),
        ({}, {"X": np.where(X > 2, np.inf, X)}, "inf"),
        ({}, {"y": Y[:5]}, "60 rows and y has 5"),
    ],
)
def test_a_fit_that_fails_says_why_and_leaves_no_model(parameters, fit, words):
    estimator = KernelRegressor(gamma=1, penalty=1).fit(X, Y).set_params(**parameters)
    with pytest.raises(ValueError, match=words):
        estimator.fit(**{"X": X, "y": Y} | fit)
    with pytest.raises(NotFittedError):
        estimator.predict(X)
