import numpy as np
import pytest
from scipy.special import expit, softmax

from ridgeserve.model.calibration import Calibration


def draw(rng, truth):
    return (rng.random((len(truth), 1)) > truth.cumsum(axis=1)).sum(axis=1)


def two_classes(log_odds):
    return lambda scores: np.hstack([expit(-log_odds(scores)), expit(log_odds(scores))])


@pytest.mark.parametrize(
    ("outputs", "truth"),
    [
        (1, two_classes(lambda scores: 3 * scores)),
        (1, two_classes(lambda scores: 0.5 * scores + 2 * scores**3)),
        (1, two_classes(lambda scores: np.where(scores > 0, scores, 6 * scores))),
        (1, two_classes(lambda scores: 0 * scores)),
        (5, lambda scores: softmax(3 * scores, axis=1)),
    ],
    ids=["logistic", "curved", "lopsided", "useless scores", "five classes"],
)
@pytest.mark.parametrize("unit", [1, 1e-6])
def test_the_true_probabilities_are_recovered(outputs, truth, unit):
    rng = np.random.default_rng(0)
    scores, fresh = rng.normal(0, 0.7, (2, 3000, outputs))
    calibration = Calibration.fit(unit * scores, draw(rng, truth(scores)), np.ones(3000), max(outputs, 2))
    assert np.abs(calibration(unit * fresh) - truth(fresh)).mean() < 0.02


def test_a_rare_class_gets_its_own_frequency():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(20_000, 1))
    truth = two_classes(lambda x: 1.5 * x - 4.5)(x)
    labels = draw(rng, truth)
    # Least squares on ±1 puts every score near −1, far from where the classes meet.
    scores = np.polyval(np.polyfit(x[:, 0], 2.0 * labels - 1, 1), x)
    found = Calibration.fit(scores, labels, np.ones(len(x)), 2)(scores)[:, 1]
    for rows in np.array_split(np.argsort(x[:, 0]), 4):
        assert found[rows].mean() == pytest.approx(truth[rows, 1].mean(), abs=0.01)


def test_weights_count_as_repeats():
    scores, labels = np.tile([[1.0], [1.0], [-1.0], [-1.0]], (250, 1)), np.tile([1, 0, 0, 1], 250)
    calibration = Calibration.fit(scores, labels, np.tile([4.0, 1.0], 500), 2)
    np.testing.assert_allclose(calibration(scores[[0, 2]]), [[0.2, 0.8], [0.8, 0.2]], atol=0.01)


def test_a_few_separable_rows_do_not_give_certainty():
    scores = np.repeat([[-1.0], [1.0]], 4, axis=0)
    calibration = Calibration.fit(scores, np.repeat([0, 1], 4), np.ones(8), 2)
    assert calibration(scores)[-1, 1] == pytest.approx(5 / 6, abs=0.01)


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("rows", [1, 50])
def test_the_best_score_is_the_likeliest_class_however_bad_the_model(outputs, rows):
    rng = np.random.default_rng(2)
    scores, classes = rng.normal(size=(rows, outputs)), max(outputs, 2)
    wrong = scores.argmin(axis=1) if outputs > 1 else (scores[:, 0] < 0).astype(int)
    fresh = rng.normal(size=(60, outputs)) * np.repeat([1e-300, 1, 1e300], 20)[:, None]
    found = Calibration.fit(scores, wrong, np.ones(rows), classes)(fresh)
    np.testing.assert_array_equal(found.argmax(axis=1), fresh.argmax(axis=1) if outputs > 1 else fresh[:, 0] > 0)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert (found > 0).all()
