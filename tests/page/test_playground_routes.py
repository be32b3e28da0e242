"""The playground's fits, against plain linear algebra and scikit-learn."""

import itertools

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from tests.services import ok, refused

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-1, 1, 50)
SAMPLES = np.column_stack([X, np.sin(4 * X) + RANDOM.normal(0, 0.2, 50)])
POINTS, TEST = SAMPLES[:20], SAMPLES[20:]
CURVE = {"points": POINTS.tolist(), "test": TEST.tolist()}
PLACES = RANDOM.uniform(-1, 1, (40, 2))
CLASSES = np.where(PLACES[:, 0] + PLACES[:, 1] ** 2 + RANDOM.normal(0, 0.2, 40) > 0.3, 1, -1)
PLANE = {"points": [[*place, side] for place, side in zip(PLACES.tolist(), CLASSES.tolist(), strict=True)]}
KERNELS = ["linear", "polynomial", "rbf"]


def gram(kernel, left, right):
    left, right = (np.reshape(rows, (len(rows), -1)) for rows in (left, right))
    return pairwise_kernels(left, right, kernel, filter_params=True, gamma=2, degree=4, coef0=1)


def bordered(kernel, x, penalty):
    ones = np.ones((len(x), 1))
    return np.block([[gram(kernel, x, x) + penalty * np.eye(len(x)), ones], [ones.T, 0]])


def ridge(kernel, points, penalty):
    x, y = points.T
    *alpha, intercept = np.linalg.solve(bordered(kernel, x, penalty), [*y, 0])
    return np.array(alpha), lambda at: gram(kernel, at, x) @ alpha + intercept


def errors(kernel, penalty):
    def mse(fitted_on, points):
        return np.mean((ridge(kernel, fitted_on, penalty)[1](points[:, 0]) - points[:, 1]) ** 2)

    left_out = np.mean([mse(np.delete(POINTS, row, axis=0), POINTS[[row]]) for row in range(len(POINTS))])
    return {"lambda": penalty, "train": mse(POINTS, POINTS), "cv": left_out, "test": mse(POINTS, TEST)}


def fit(api, route, body, **settings):
    return api.post(f"/playground/{route}", json=body | {"gamma": 2, "degree": 4} | settings)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_curve_its_terms_band_and_errors(api, kernel):
    reply = ok(fit(api, "curve", CURVE, kernel=kernel, **{"lambda": 0.3}))
    (x, y), grid = POINTS.T, np.array(reply["grid"])
    alpha, function = ridge(kernel, POINTS, 0.3)
    assert reply["alpha"] == pytest.approx(alpha)
    assert reply["fit"] == pytest.approx(function(grid))
    assert np.allclose(reply["parts"], alpha[:, None] * gram(kernel, x, grid))
    assert reply["fit"] == pytest.approx(np.sum(reply["parts"], axis=0) + reply["intercept"])
    assert reply["errors"] == pytest.approx(errors(kernel, 0.3))
    assert reply["path"][20] == pytest.approx(errors(kernel, 0.01))
    # Ordinary kriging's variance, at the scale that maximises the restricted likelihood.
    cross = np.vstack([gram(kernel, x, grid), np.ones(len(grid))])
    explained = np.sum(cross * np.linalg.solve(bordered(kernel, x, 0.3), cross), axis=0)
    variance = (y @ alpha) / (len(x) - 1) * (np.diag(gram(kernel, grid, grid)) - explained)
    assert reply["std"] == pytest.approx(np.sqrt(variance), rel=1e-5)


def test_cv_chooses_the_penalty_without_the_test_points(api):
    reply = ok(fit(api, "curve", CURVE))
    assert reply["errors"] == min(reply["path"], key=lambda each: each["cv"])
    assert reply["errors"] == pytest.approx(errors("rbf", reply["errors"]["lambda"]), rel=1e-5)
    assert ok(fit(api, "curve", CURVE, test=[[0, 50]]))["fit"] == reply["fit"]
    assert ok(api.get("/models"))["models"] == ok(api.get("/jobs"))["jobs"] == []


def test_no_penalty_gives_least_squares(api):
    reply = ok(fit(api, "curve", CURVE, kernel="polynomial", **{"lambda": 0}))
    expected = np.poly1d(np.polyfit(*POINTS.T, 4))
    assert reply["fit"] == pytest.approx(expected(reply["grid"]), abs=1e-6)
    assert reply["errors"]["test"] == pytest.approx(np.mean((expected(TEST[:, 0]) - TEST[:, 1]) ** 2))
    assert [note["code"] for note in reply["notes"]] == ["least_norm"]


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_boundaries(api, kernel):
    reply = ok(fit(api, "boundaries", PLANE, kernel=kernel, **{"lambda": 0.5}))
    grid = [(x, y) for y in reply["grid"] for x in reply["grid"]]
    inner, outer = gram(kernel, PLACES, PLACES), gram(kernel, grid, PLACES)
    svm = SVC(kernel="precomputed", C=2, tol=1e-9).fit(inner, CLASSES)
    assert np.allclose(np.ravel(reply["svm"]["scores"]), svm.decision_function(outer), atol=2e-3)
    assert reply["svm"]["support"] == sorted(svm.support_)
    assert reply["svm"]["mistakes"] == np.flatnonzero(svm.predict(inner) != CLASSES).tolist()
    values, vectors = np.linalg.eigh(inner)
    whiten = vectors[:, values > 1e-9] / np.sqrt(values[values > 1e-9])
    logistic = LogisticRegression(C=2, tol=1e-10, solver="newton-cholesky").fit(inner @ whiten, CLASSES)
    assert np.allclose(np.ravel(reply["logistic"]["scores"]), logistic.decision_function(outer @ whiten), atol=2e-3)


def test_the_perceptron_separates_what_can_be_and_says_when_it_cannot(api):
    checks = {"points": [[x, y, x * y] for x in (-1, 1) for y in (-1, 1)]}
    curved, straight = (ok(fit(api, "boundaries", checks, kernel=kernel))["perceptron"] for kernel in ("rbf", "linear"))
    assert (np.sign(curved["scores"])[::48, ::48].tolist(), curved["mistakes"]) == ([[1, -1], [-1, 1]], [])
    assert straight["mistakes"]
    assert [note["code"] for note in straight["notes"]] == ["not_converged"]


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_end_of_the_sliders_gives_numbers(api, kernel):
    heaps = [CURVE["points"], [[0.5, 1]] * 3, [[0, 0], [0, 1], [0, -2]]]
    for points, gamma, penalty in itertools.product(heaps, (1e-3, 1e3), (0, 1e-6, 1e6, None)):
        settings = {"points": points, "kernel": kernel, "gamma": gamma, "degree": 12, "lambda": penalty}
        reply = ok(fit(api, "curve", CURVE, **settings))
        assert None not in reply["fit"] + reply["std"], settings
    heaps = [PLANE["points"], [[0, 0, 1], [0, 0, -1], [0, 0, 1]]]
    for points, gamma, penalty in itertools.product(heaps, (1e-3, 1e3), (1e-3, 1e6)):
        settings = {"points": points, "kernel": kernel, "gamma": gamma, "degree": 12, "lambda": penalty}
        reply = ok(fit(api, "boundaries", PLANE, **settings))
        for boundary in (reply[name] for name in ("perceptron", "svm", "logistic")):
            assert np.isfinite(np.array(boundary["scores"], float)).all(), settings
            assert boundary["scores"] or boundary["notes"], settings


def test_limits_and_bad_input(api):
    assert len(ok(fit(api, "curve", CURVE, points=CURVE["points"] * 10))["parts"]) == 200
    for route, body in (("curve", CURVE), ("boundaries", PLANE)):
        for points in (body["points"][:1] * 201, body["points"][:2]):
            refused(fit(api, route, body, points=points), 422, "3 to 200 points")
        refused(fit(api, route, body, points=body["points"] * 500), 413, "100 kB")
        refused(fit(api, route, body, points=[[1.5, *point[1:]] for point in body["points"]]), 422, "points[0][0]")
        for name, value in {"kernel": "sigmoid", "lambda": -1, "gamma": 0, "degree": 13, "alpha": 1}.items():
            refused(fit(api, route, body, **{name: value}), 422, name)
        refused(api.post(f"/playground/{route}", content=b'{"points": [[NaN'), 400, "JSON")
        refused(api.post(f"/playground/{route}", json=[1]), 422, "object")
    refused(fit(api, "boundaries", {"points": [[0, 0, 1], [0, 1, 1], [1, 0, 1]]}), 422, "one class")
    refused(fit(api, "boundaries", {"points": [[0, 0, 1], [0, 1, 0], [1, 0, 1]]}), 422, "points[1][2]")
