"""Numeric targets as they come: wild values, counts and heavy tails."""

import json

import numpy as np
import pytest

from ridgeserve.answers.evaluate import evaluate
from ridgeserve.answers.explain import explain
from ridgeserve.answers.predict import predict
from ridgeserve.errors import UnusableError
from ridgeserve.model.export import export_model, import_model
from ridgeserve.settings.parsing import from_text
from ridgeserve.settings.spec import EvaluateOptions, ExplainOptions, Spec, parse_spec
from ridgeserve.tables import from_matrix
from ridgeserve.training import train

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(2_300, 2)), RANDOM.normal(size=2_300)
NEW = from_matrix(X[300:])


def fit(y, **settings):
    return train(from_matrix(X[:300]).with_column("y", y[:300]), parse_spec({"effort": "fast", **settings}))


def notes(model):
    return {note.code: note for note in model.info.notes}


def test_a_wild_target_is_named_and_does_not_bend_the_fit():
    y = 5 * X[:, 0] + NOISE
    y[17] = 1e5
    model = fit(y)
    assert notes(model)["wild_target"].rows == [17]
    assert np.std(predict(model, NEW).predictions - y[300:]) < 1.1
    for kept in (fit(y, transform="none"), fit(y, kernel="linear")):
        assert (kept.info.rows, notes(kept)["wild_target"].rows) == (300, [17])


@pytest.mark.parametrize("y", [np.exp(2 * NOISE), RANDOM.standard_t(2, 300), (NOISE > 2.2) * np.exp(X[:, 0])])
def test_a_heavy_tail_is_not_taken_for_wild(y):
    assert "wild_target" not in notes(fit(y, kernel="linear"))


def test_counts_are_never_predicted_or_bounded_below_zero():
    y = RANDOM.poisson(np.exp(X[:, 0])).astype(float)
    model, far = fit(y), from_matrix(2 * X[300:])
    answer, unbounded = (predict(each, far, interval=0.9) for each in (model, fit(y, bounds=["", ""])))
    assert "bounded_target" in notes(model)
    assert min(answer.predictions) >= min(answer.lower) == 0 > min(unbounded.lower)
    assert "bounded_target" not in notes(fit(20 + X[:, 0]))


def test_bounds_hold_in_explanations_and_exports():
    model = fit(3 * X[:, 0], kernel="linear", **from_text(Spec, {"bounds": ["-1,.5"]}))
    rows = from_matrix(np.array([[-2.0, 0], [0.1, 0], [2, 0]]))
    for each in (model, import_model(json.loads(export_model(model)))):
        assert predict(each, rows).predictions == pytest.approx([-1, 0.3, 0.5], abs=1e-3)
    explanations = explain(model, rows, ExplainOptions()).explanations
    assert [each.baseline + sum(each.features.values()) for each in explanations] == pytest.approx(
        [-1, 0.3, 0.5], abs=1e-3
    )
    assert "outside_bounds" in notes(model)


def test_a_heavy_tail_is_fitted_by_its_logarithm_and_answers_estimate_the_mean():
    y, mean = np.exp(1.2 * X[:, 0] + 0.7 * NOISE), np.exp(1.2 * X[300:, 0] + 0.7**2 / 2)
    model = fit(y)
    answer = predict(model, NEW, interval=0.9)
    assert model.info.settings["transform"] == "log"
    assert np.median(answer.predictions / mean) == pytest.approx(1, abs=0.12)  # the median would give 0.78
    assert 0.86 < np.mean((answer.lower <= y[300:]) & (y[300:] <= answer.upper)) < 0.94
    assert min(answer.lower) > 0
    rmse = evaluate(model, NEW.with_column("y", y[300:]), EvaluateOptions()).rmse
    assert rmse == pytest.approx(np.mean(np.square(answer.predictions - y[300:])) ** 0.5)
    (each,) = explain(model, NEW.take([0]), ExplainOptions()).explanations
    assert (each.link, np.exp(each.baseline + sum(each.features.values()))) == (
        "log",
        pytest.approx(answer.predictions[0]),
    )
    assert predict(import_model(json.loads(export_model(model))), NEW, interval=0.9) == answer


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"transform": "log"}, "above 0"),
        ({"bounds": [2, 1]}, "least value first"),
        ({"bounds": [0, 1], "task": "classification"}, "regression"),
    ],
)
def test_settings_that_do_not_fit_the_target_are_refused(settings, words):
    with pytest.raises(UnusableError, match=words):
        fit(np.sign(X[:, 0]), **settings)
