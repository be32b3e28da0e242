import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from ridgeserve.numerics.folds import Fold, kfold
from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.problem import NoSolutionError, Problem
from ridgeserve.numerics.solvers import refit
from ridgeserve.numerics.solvers.ridge.banded import WIDTH
from tests.reference import ridge_predictions
from tests.solvers import primal, ridge

LEVELS = (0, 0, 3)
RBF, LINEAR = Kernel((named_term("rbf", 0.5),), LEVELS), Kernel((named_term("linear"),), LEVELS)
SOLVERS = [
    pytest.param(ridge.fit, ridge.validate, RBF, id="dual"),
    pytest.param(primal.fit, primal.validate, LINEAR, id="primal"),
]


def make_problem(count=31, intercept=True, weighted=True):
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.normal(size=(count, 2)), np.arange(count) % 3])
    targets = np.column_stack([np.sin(features.sum(axis=1)), 50 + features[:, 0]]) + rng.normal(size=(count, 2))
    return Problem(features, targets, rng.uniform(0.2, 3, count) if weighted else np.ones(count), intercept)


def leave_one_out_folds(count):
    return [Fold(np.delete(np.arange(count), row), np.array([row])) for row in range(count)]


@pytest.mark.parametrize("family", ["linear", "polynomial", "rbf", "laplacian", "cosine", "chi2", "sigmoid"])
def test_predictions_match_kernel_ridge(family):
    rng = np.random.default_rng(1)
    features, rows, targets = rng.random((200, 4)), rng.random((20, 4)), rng.normal(size=(200, 2))
    weights = rng.uniform(0.5, 2, 200)
    gamma = 0.05 if family == "sigmoid" else 0.7
    kernel = Kernel((named_term(family, gamma),), (0,) * 4)
    peer = KernelRidge(alpha=0.5, kernel=family, gamma=gamma).fit(features, targets, weights)
    expansion = ridge.fit(Problem(features, targets, weights, False), kernel, 0.5).expansion
    np.testing.assert_allclose(expansion(rows), peer.predict(rows), rtol=0, atol=1e-9)


@pytest.mark.parametrize(("fit", "validate", "kernel"), SOLVERS)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("penalties", [np.array([0.3, 2.0]), np.geomspace(1e-3, 100, 8)], ids=["few", "many"])
@pytest.mark.parametrize("count", [4, 31])
def test_fits_and_folds_match_the_bordered_system(fit, validate, kernel, intercept, penalties, count):
    problem = make_problem(count, intercept)

    def expected(train, rows):
        part = problem.take(train)
        return np.array([ridge_predictions(part, kernel, p, problem.features[rows]) for p in penalties])

    everything = np.arange(count)
    whole = expected(everything, everything)
    np.testing.assert_allclose(fit(problem, kernel, penalties[0]).expansion(problem.features), whole[0], atol=1e-8)
    for trial in validate(problem, kernel, penalties, kfold(everything, 4, seed=0)):
        np.testing.assert_allclose(trial.predicted, expected(*trial.fold), atol=1e-8)
        np.testing.assert_allclose(trial.fitted, expected(trial.fold.train, trial.fold.train), atol=1e-8)
    (trial,) = validate(problem, kernel, penalties, None)
    held_out = np.concatenate([expected(*fold) for fold in leave_one_out_folds(count)], axis=1)
    np.testing.assert_allclose(trial.predicted, held_out, atol=1e-8)
    np.testing.assert_allclose(trial.fitted, whole, atol=1e-8)


@pytest.mark.parametrize("count", [WIDTH, WIDTH + 1, WIDTH + 2, 2 * WIDTH, 2 * WIDTH + 1, 4 * WIDTH + 9])
def test_a_fold_wider_than_the_band_matches_the_bordered_system(count):
    problem, penalties = make_problem(count + 10), np.geomspace(1e-3, 100, 8)
    fold = Fold(np.arange(count), np.arange(count, count + 10))
    (trial,) = ridge.validate(problem, RBF, penalties, [fold])
    expected = [ridge_predictions(problem.take(fold.train), RBF, p, problem.features[fold.test]) for p in penalties]
    np.testing.assert_allclose(trial.predicted, expected, atol=1e-8)


@pytest.mark.parametrize(("fit", "validate", "kernel"), SOLVERS)
@pytest.mark.parametrize("intercept", [True, False])
def test_validation_at_zero_penalty_with_duplicates_equals_refitting(fit, validate, kernel, intercept):
    problem = make_problem(12, intercept)
    problem.features[:3] = problem.features[3]
    problem.features[:, 2] = [0] * 6 + [1] * 5 + [2]  # the last row alone decides its level's weight
    penalties = np.array([0, 1e-3, 0.01, 0.1, 1, 10])
    (trial,) = validate(problem, kernel, penalties, None)
    refits = [refit(fit, problem, kernel, penalties, fold).predicted for fold in leave_one_out_folds(12)]
    np.testing.assert_allclose(trial.predicted, np.concatenate(refits, axis=1), atol=1e-6)
    for trial in validate(problem, kernel, penalties, kfold(np.arange(12), 3, seed=0)):
        np.testing.assert_allclose(trial.predicted, refit(fit, problem, kernel, penalties, trial.fold).predicted)


@pytest.mark.parametrize("gamma", [0.5, 900.0])
def test_zero_penalty_gives_the_least_norm_coefficients(gamma):
    features, targets = np.array([[0.1], [0.1], [1.3], [2.0]]), np.array([[1.0], [3.0], [5.0], [4.0]])
    result = ridge.fit(Problem(features, targets, np.ones(4), False), Kernel((named_term("rbf", gamma),), (0,)), 0.0)
    matrix = np.exp(-gamma * (features - features.T) ** 2)
    np.testing.assert_allclose(result.expansion.alpha, np.linalg.pinv(matrix) @ targets, atol=1e-9)
    assert [note.code for note in result.notes] == ["least_norm"]


def test_primal_least_squares_is_least_norm_and_ignores_column_units():
    rng = np.random.default_rng(3)
    features, targets = rng.normal(size=(30_000, 3)), rng.normal(size=(30_000, 1))
    kernel = Kernel((named_term("linear"),), (0,) * 4)
    repeated = np.column_stack([features, features[:, 0] + features[:, 1]])
    result = primal.fit(Problem(repeated, targets, np.ones(30_000), False), kernel, 0.0)
    np.testing.assert_allclose(result.expansion.alpha, np.linalg.pinv(repeated, 1e-10) @ targets, atol=1e-12)
    assert [note.code for note in result.notes] == ["least_norm"]

    units = np.array([1e-12, 1.0, 1e12])
    result = primal.fit(Problem(features * units, targets, np.ones(30_000), False), Kernel(kernel.terms, (0,) * 3), 0)
    np.testing.assert_allclose(result.expansion.alpha * units[:, None], np.linalg.lstsq(features, targets)[0])


def test_an_indefinite_matrix_is_refused_and_skipped():
    problem = Problem(np.array([[1.0], [2.0], [3.0]]), np.array([[1.0], [2.0], [3.0]]), np.ones(3), False)
    kernel = Kernel((named_term("sigmoid", 1.0, coef0=0.0),), (0,))
    with pytest.raises(NoSolutionError, match="sigmoid"):
        ridge.fit(problem, kernel, 0.1)
    (trial,) = ridge.validate(problem, kernel, np.array([0.1, 5.0]), None)
    assert np.isfinite(trial.predicted).all(axis=(1, 2)).tolist() == [False, True]


@pytest.mark.parametrize(("fit", "kernel"), [(ridge.fit, named_term("polynomial")), (primal.fit, named_term("linear"))])
def test_overflow_is_refused(fit, kernel):
    problem = Problem(np.array([[1e200], [-2e200]]), np.array([[1.0], [2.0]]), np.ones(2), True)
    with pytest.raises(NoSolutionError, match="overflows"):
        fit(problem, Kernel((kernel,), (0,)), 1.0)
