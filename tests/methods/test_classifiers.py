from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from ridgeserve.numerics.expansion import probabilities
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.problem import NoSolutionError, Problem
from ridgeserve.numerics.solvers.perceptron import Perceptron
from ridgeserve.numerics.solvers.piecewise_linear import active_set, libsvm
from tests.methods import problems
from tests.methods.problems import FAMILIES, classification, codes, kernel, labels_of
from tests.reference import kernel_matrix
from tests.solvers import logistic, perceptron, svm

XOR = Problem(np.array([[1.0, 1], [-1, -1], [1, -1], [-1, 1]]), np.array([[1.0], [1], [-1], [-1]]), np.ones(4), False)


@pytest.mark.parametrize(
    ("family", "count", "classes"), [*((family, 80, 2) for family in FAMILIES), ("rbf", 900, 2), ("rbf", 80, 4)]
)
@pytest.mark.parametrize("penalty", [0.1, 2])
def test_svm_scores_match_svc(family, count, classes, penalty):
    problem, chosen = classification(count, classes), kernel(family)
    matrix = kernel_matrix(chosen, problem.features, problem.features)
    peers = [
        SVC(C=1 / penalty, kernel="precomputed", tol=1e-5).fit(matrix, labels, problem.weights)
        for labels in problem.targets.T
    ]
    result = svm.fit(problem, chosen, penalty)
    expected = np.column_stack([peer.decision_function(matrix) for peer in peers])
    np.testing.assert_allclose(result.expansion(problem.features), expected, atol=1e-2)
    assert not result.notes
    if family != "linear":
        assert set(result.rows) == {row for peer in peers for row in peer.support_}


def test_a_large_svm_is_the_same_from_libsvm_and_from_the_active_set_method(monkeypatch):
    problem, chosen = classification(libsvm.FEWEST_ROWS, 3), kernel("rbf")
    assert libsvm.suits(problem, chosen, 0.5)
    assert not libsvm.suits(replace(problem, features=problem.features + 1e9), chosen, 0.5)
    theirs = svm.fit(problem, chosen, 0.5)
    monkeypatch.setattr(libsvm, "FEWEST_ROWS", np.inf)
    ours = svm.fit(problem, chosen, 0.5)
    np.testing.assert_allclose(theirs.expansion(problem.features), ours.expansion(problem.features), atol=2e-3)
    assert len(theirs.rows) == pytest.approx(len(ours.rows), rel=0.01)


@pytest.mark.parametrize("family", ["linear", "rbf"])
def test_svm_without_an_intercept_reaches_the_minimum_of_a_general_solver(family):
    problem = classification(40, intercept=False)
    slopes = np.minimum(problem.targets[:, 0], 0), np.maximum(problem.targets[:, 0], 0)
    reached = problems.kinked_objective(problem, svm.fit(problem, kernel(family), 0.3).expansion, 0.3, *slopes)
    assert reached == pytest.approx(problems.kinked_minimum(problem, kernel(family), 0.3, *slopes), rel=1e-5)


@pytest.mark.parametrize("penalty", [1, 1e-3])
def test_svm_keeps_only_support_vectors_when_the_interior_point_method_takes_over(monkeypatch, penalty):
    problem = classification(150)
    usual = svm.fit(problem, kernel("rbf"), penalty)
    monkeypatch.setattr(active_set, "MOST_STEPS", 1)
    other = svm.fit(problem, kernel("rbf"), penalty)
    np.testing.assert_allclose(other.expansion(problem.features), usual.expansion(problem.features), atol=1e-3)
    assert len(other.rows) <= 1.1 * len(usual.rows) < 100


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("penalty", "intercept"), [(1, True), (0.01, True), (0, True), (1, False)])
def test_linear_logistic_matches_logistic_regression(classes, penalty, intercept):
    problem = classification(120, classes, intercept)
    peer = LogisticRegression(C=1 / penalty if penalty else np.inf, fit_intercept=intercept, tol=1e-11)
    peer.set_params(solver="newton-cg").fit(problem.features, labels_of(problem), problem.weights)
    result = logistic.fit(problem, kernel("linear"), penalty)
    scores = result.expansion(problem.features)
    np.testing.assert_allclose(scores.squeeze(), peer.decision_function(problem.features), atol=1e-5)
    np.testing.assert_allclose(probabilities(scores), peer.predict_proba(problem.features), atol=1e-6)
    assert not result.notes


@pytest.mark.parametrize(("family", "count"), [*((family, 60) for family in FAMILIES), ("laplacian", 600)])
@pytest.mark.parametrize(("classes", "intercept"), [(2, True), (2, False), (4, True)])
def test_kernel_logistic_has_no_gradient_left(family, count, classes, intercept):
    """At the minimum f = K·w(y − p)/λ, and with an intercept Σ w(y − p) = 0."""
    problem, chosen = classification(count, classes, intercept), kernel(family)
    result = logistic.fit(problem, chosen, 0.1)
    scores = result.expansion(problem.features)
    pulls = problem.weights[:, None] * ((problem.targets > 0) - (softmax(scores, 1) if classes > 2 else expit(scores)))
    expected = kernel_matrix(chosen, problem.features, problem.features) @ pulls / 0.1
    np.testing.assert_allclose(scores - result.expansion.intercept, expected, atol=1e-3)
    np.testing.assert_allclose(intercept * pulls.sum(axis=0), 0, atol=1e-5)
    assert not result.notes


def test_logistic_gives_no_chance_to_a_class_that_a_fold_has_not_seen():
    problem = classification(45, 3)
    fold = Fold(np.flatnonzero(labels_of(problem) < 2), np.flatnonzero(labels_of(problem) == 2))
    (trial,) = logistic.validate(problem, kernel("rbf"), np.array([0.1]), [fold])
    assert probabilities(trial.predicted)[..., 2].max() < 1e-12


def test_probabilities_survive_huge_scores():
    assert probabilities(np.array([[1e308], [-1e308], [0]])).tolist() == [[0, 1], [1, 0], [0.5, 0.5]]
    assert probabilities(np.array([[1e308, -1e308, 0]])).tolist() == [[1, 0, 0]]


@pytest.mark.parametrize(("solver", "family"), [(svm, "rbf"), (logistic, "rbf"), (logistic, "linear")])
def test_a_zero_penalty_is_refused_where_it_leaves_no_minimum(solver, family):
    problem = classification()
    separable = replace(problem, targets=np.sign(problem.features[:, :1] - 1))
    with pytest.raises(NoSolutionError, match="`lambda` above 0"):
        solver.fit(separable, kernel(family), 0.0)
    (trial,) = solver.validate(separable, kernel(family), np.array([0, 1.0]), [Fold(np.arange(40), np.arange(40, 60))])
    assert np.isfinite(trial.predicted).all(axis=(1, 2)).tolist() == [False, True]


@pytest.mark.parametrize("intercept", [True, False])
def test_the_perceptrons_coefficients_count_its_mistakes(intercept):
    problem, chosen = classification(intercept=intercept, weighted=False), kernel("rbf", gamma=3)
    result = perceptron.fit(problem, chosen, 0.0)
    order = np.lexsort(problem.features.T[::-1])[np.random.default_rng(0).permutation(len(problem))]
    matrix, labels = kernel_matrix(chosen, problem.features, problem.features) + intercept, problem.targets[:, 0]
    mistakes = np.zeros(len(problem))
    for row in np.tile(order, perceptron.max_epochs):
        mistakes[row] += labels[row] * (matrix[row] @ (mistakes * labels)) <= 0
    assert mistakes.max() > 1
    assert set(result.rows) == set(np.flatnonzero(mistakes))
    np.testing.assert_array_equal(result.expansion.alpha[:, 0], (mistakes * labels)[result.rows])
    np.testing.assert_array_equal(np.sign(result.expansion(problem.features)), problem.targets)
    assert not result.notes


def test_the_perceptron_is_the_same_whatever_the_order_of_the_rows():
    problem = classification(100, 3)
    by_class = problem.take(labels_of(problem).argsort())
    first, second = (Perceptron(5).fit(each, kernel("linear"), 0.0) for each in (problem, by_class))
    np.testing.assert_array_equal(first.expansion(problem.features), second.expansion(problem.features))


def test_the_perceptron_says_when_it_cannot_separate_the_classes():
    assert codes(perceptron.fit(XOR, kernel("polynomial", 2, degree=2), 0.0)) == []
    (note,) = Perceptron(7).fit(XOR, kernel("linear", 2), 0.0).notes
    assert (note.code, "after 7 passes" in note.message) == ("not_converged", True)
