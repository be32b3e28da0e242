import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

from ridgeserve import Client, KernelClassifier, KernelRegressor, UnusableError
from tests.client.proxy import flaky_proxy
from tests.services import PENGUINS

RANDOM = np.random.default_rng(0)
X, NEW, Y = RANDOM.uniform(size=(20, 3)), RANDOM.uniform(size=(5, 3)), RANDOM.normal(size=(20, 2))


@pytest.mark.parametrize(
    "parameters",
    [
        *({"kernel": kernel} for kernel in ("linear", "poly", "rbf", "laplacian", "sigmoid", "cosine")),
        {"kernel": "polynomial", "degree": 2.0, "gamma": 0.7, "coef0": 0},
        {"kernel": "chi2", "gamma": 0.7},
        {"kernel": RBF(0.7)},
        {"kernel": Matern([0.7], nu=2.5)},
    ],
    ids=str,
)
@pytest.mark.parametrize("y", [Y[:, 0], Y], ids=["one", "two"])
def test_kernel_ridge_predicts_the_same(client, name, parameters, y):
    ridge = KernelRidge(**parameters).fit(X, y)
    client.publish(name, ridge)
    np.testing.assert_allclose(client.predict(name, NEW).predictions, ridge.predict(NEW), atol=1e-12)


def test_feature_names_sparse_rows_and_a_searchs_best(client, name):
    frame, new = (pd.DataFrame(rows, columns=["a", "b", "c"]) for rows in (X, NEW))
    search = GridSearchCV(KernelRidge(kernel="rbf"), {"alpha": [0.1, 1]}, cv=2).fit(frame, Y)
    assert client.publish(name, search).features == ["a", "b", "c"]
    np.testing.assert_allclose(client.predict(name, new[["c", "a", "b"]]).predictions, search.predict(new))
    sparse = KernelRidge().fit(scipy.sparse.csr_array(X), Y)
    np.testing.assert_allclose(client.predict(client.publish(name, sparse).ref, NEW).predictions, sparse.predict(NEW))


def test_a_regressor_travels_as_json_and_is_the_model_that_the_service_would_train(served, client, name):
    frame = pd.read_csv(PENGUINS).dropna(subset="body_mass_g")[::6]
    y = frame.pop("body_mass_g")
    regressor = KernelRegressor(std=True, effort="fast").fit(frame, y)
    with flaky_proxy(served.url) as proxy:
        assert Client(proxy.url).publish(name, regressor).target == "body_mass_g"
    assert json.loads(proxy.seen[0].body)["alpha"]
    for ref in f"{name}@1", client.train(name, frame, y, std=True, effort="fast").ref:
        result = client.predict(ref, frame, interval=0.8, std=True)
        np.testing.assert_allclose([result.predictions, result.std], regressor.predict(frame, return_std=True), 1e-6)
        np.testing.assert_allclose([result.lower, result.upper], regressor.predict_interval(frame, 0.8), 1e-6)


def test_a_classifier_keeps_its_labels_and_its_columns_order(client, name):
    classifier = KernelClassifier(gamma=0.5, features=[2, 1, 0]).fit(X, np.resize([30, 4, 100], 20), np.arange(1, 21))
    client.publish(name, classifier)
    result = client.predict(name, NEW)
    assert (result.predictions, result.classes) == (classifier.predict(NEW).tolist(), [4, 30, 100])
    np.testing.assert_allclose(result.probabilities, classifier.predict_proba(NEW))


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (KernelRidge(), "not fitted"),
        (KernelRegressor(), "not fitted"),
        (SVR().fit(X, Y[:, 0]), "SVR cannot be published"),
        (make_pipeline(KernelRidge()).fit(X, Y), "Pipeline cannot be published"),
        (KernelRidge(kernel="precomputed").fit(X @ X.T, Y), "no kernel 'precomputed'"),
        (KernelRidge(kernel=np.dot).fit(X, Y), "no kernel dot"),
        (KernelRidge(kernel=RBF([1, 2, 3])).fit(X, Y), "one length scale"),
        (KernelRidge(kernel="poly", degree=2.5).fit(X, Y), "whole degree"),
    ],
)
def test_what_cannot_be_served_alike_is_refused(client, name, estimator, words):
    with pytest.raises(UnusableError, match=words):
        client.publish(name, estimator)
