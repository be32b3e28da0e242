"""What holds for all the iterative methods alike."""

from dataclasses import replace

import numpy as np
import pytest

from ridgeserve.numerics.folds import kfold
from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.problem import NoSolutionError
from ridgeserve.numerics.solvers import refit
from ridgeserve.numerics.solvers.newton import steps as newton
from ridgeserve.numerics.solvers.piecewise_linear import active_set, interior_point
from tests.methods.problems import classification, codes, kernel, regression
from tests.reference import kernel_matrix, one_hot
from tests.solvers import absolute, logistic, perceptron, svm


def each(*solvers):
    return pytest.mark.parametrize("solver", solvers, ids=lambda solver: type(solver).__name__)


every_solver, penalised = each(absolute, svm, logistic, perceptron), each(absolute, svm, logistic)
both_spaces = pytest.mark.parametrize("family", ["linear", "rbf"])


def problem_for(solver, count=45, classes=3, **options):
    return regression(count, **options) if solver is absolute else classification(count, classes, **options)


@every_solver
@both_spaces
def test_a_weight_of_two_is_a_doubled_row(solver, family):
    problem, counts = problem_for(solver, weighted=False), 1 + np.arange(45) % 3 // 2
    doubled = problem.take(np.append(np.arange(45), np.flatnonzero(counts == 2)))
    first, second = (solver.fit(p, kernel(family), 0.3) for p in (replace(problem, weights=1.0 * counts), doubled))
    np.testing.assert_allclose(first.expansion(problem.features), second.expansion(problem.features), atol=1e-4)


@penalised
@both_spaces
def test_validation_equals_refitting_each_fold(solver, family):
    problem, penalties = problem_for(solver), np.array([0.3, 3, 0.03])
    for trial in solver.validate(problem, kernel(family), penalties, kfold(np.arange(45), 3, seed=0)):
        expected = refit(solver.fit, problem, kernel(family), penalties, trial.fold)
        np.testing.assert_allclose(trial.predicted, expected.predicted, atol=0.05)
        np.testing.assert_allclose(trial.fitted, expected.fitted, atol=0.05)


@each(absolute, svm, logistic, perceptron)
def test_validation_does_not_see_the_held_out_targets(solver):
    problem, (*_, fold) = problem_for(solver, classes=2), kfold(np.arange(45), 3, seed=0)
    flipped = replace(problem, targets=problem.targets.copy())
    flipped.targets[fold.test] *= -1
    (first,), (second,) = (solver.validate(p, kernel("rbf"), np.array([0.1]), [fold]) for p in (problem, flipped))
    np.testing.assert_allclose(first.predicted, second.predicted, atol=0.02)


@penalised
@both_spaces
def test_a_category_counts_as_its_one_hot_columns(solver, family):
    problem, levels = problem_for(solver), (0, 0, 3)
    problem.features[:, 2] = np.arange(45) % 3
    expanded = replace(problem, features=one_hot(problem.features, levels))
    coded = solver.fit(problem, Kernel((named_term(family, 0.7),), levels), 0.3).expansion(problem.features)
    np.testing.assert_allclose(
        coded, solver.fit(expanded, kernel(family, 5), 0.3).expansion(expanded.features), 0, 1e-4
    )


@penalised
def test_the_weights_equal_the_solution_over_rows(solver):
    problem = problem_for(solver)
    by_weights, by_rows = (solver.fit(problem, k, 0.3) for k in (kernel("linear"), kernel("linear", scales=np.ones(3))))
    assert (by_weights.rows is None, by_rows.rows is None) == (True, False)
    np.testing.assert_allclose(by_weights.expansion(problem.features), by_rows.expansion(problem.features), atol=1e-3)


@penalised
def test_the_sigmoid_kernel_needs_a_penalty_above_its_negative_eigenvalues(solver):
    problem, sigmoid = problem_for(solver, classes=2), kernel("sigmoid", gamma=0.1, coef0=0.0)
    values, vectors = np.linalg.eigh(kernel_matrix(sigmoid, problem.features, problem.features))
    with pytest.raises(NoSolutionError, match="sigmoid"):
        solver.fit(problem, sigmoid, -values[0] / 2)
    result = solver.fit(problem, sigmoid, -values[0] * 2)
    positive_part = replace(problem, features=vectors * np.sqrt(np.maximum(values, 0)))
    expected = solver.fit(positive_part, kernel("linear", 45), -values[0] * 2).expansion(positive_part.features)
    np.testing.assert_allclose(result.expansion(problem.features), expected, atol=1e-3)
    assert codes(result) == ["negative_eigenvalues"]


@penalised
@both_spaces
def test_a_solver_that_stops_short_says_so(monkeypatch, solver, family):
    for module in (active_set, interior_point, newton):
        monkeypatch.setattr(module, "MOST_STEPS", 2)
    assert codes(solver.fit(problem_for(solver), kernel(family), 0.01)) == ["not_converged"]


@penalised
def test_a_solution_that_is_lost_in_rounding_says_so(solver):
    problem = problem_for(solver)
    far = replace(problem, features=problem.features + 1e3)
    assert codes(solver.fit(far, kernel("polynomial"), 1.0)) == ["not_converged"]


@every_solver
@both_spaces
def test_overflow_is_refused(solver, family):
    problem = problem_for(solver)
    with pytest.raises(NoSolutionError, match="overflows"):
        solver.fit(replace(problem, features=1e200 * problem.features), kernel(family.replace("rbf", "polynomial")), 1)


@every_solver
@pytest.mark.parametrize("family", ["linear", "rbf", "cosine", "sigmoid"])
@pytest.mark.parametrize("intercept", [True, False])
def test_features_that_are_all_zero_give_the_commonest_answer(solver, family, intercept):
    problem = problem_for(solver, 5, 2, intercept=intercept, weighted=False)
    problem = replace(problem, features=np.zeros((5, 3)), targets=np.array([[1.0], [-1], [1], [1], [1]]))
    answer = solver.fit(problem, kernel(family), 1.0).expansion(problem.features[:1]).item()
    can_vary = intercept or family in ("rbf", "sigmoid")
    assert answer > 0 if can_vary else answer == 0


@every_solver
@both_spaces
def test_folds_of_one_row_have_finite_outputs(solver, family):
    trials = solver.validate(problem_for(solver, 2, 2), kernel(family), np.ones(1), kfold(np.arange(2), 2, seed=0))
    assert np.isfinite([trial.predicted for trial in trials]).all()
