from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import QuantileRegressor

from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.piecewise_linear import Quantile, active_set
from tests.methods.problems import FAMILIES, codes, kernel, kinked_minimum, kinked_objective, regression
from tests.solvers import absolute


def assert_minimal(problem, chosen, penalty, quantile):
    result, slopes = Quantile(quantile).fit(problem, chosen, penalty), (2 * quantile - 2, 2 * quantile)
    reached = kinked_objective(problem, result.expansion, penalty, *slopes)
    assert reached == pytest.approx(kinked_minimum(problem, chosen, penalty, *slopes), rel=1e-5)
    assert not result.notes


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("penalty", "quantile", "intercept"), [(1, 0.5, True), (0.1, 0.9, True), (0.3, 0.2, False)])
def test_it_reaches_the_minimum_of_a_general_solver(family, penalty, quantile, intercept):
    assert_minimal(regression(intercept=intercept), kernel(family), penalty, quantile)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_interior_point_method_takes_over_from_an_active_set_that_does_not_settle(monkeypatch, intercept):
    monkeypatch.setattr(active_set, "MOST_STEPS", 1)
    assert_minimal(regression(intercept=intercept), kernel("rbf"), 0.1, 0.7)


@pytest.mark.parametrize("quantile", [0.1, 0.5])
def test_with_no_penalty_it_is_linear_quantile_regression(quantile):
    problem = regression(200)
    peer = QuantileRegressor(quantile=quantile, alpha=0).fit(problem.features, problem.targets[:, 0], problem.weights)
    expansion = Quantile(quantile).fit(problem, kernel("linear"), 0.0).expansion
    np.testing.assert_allclose(expansion(problem.features)[:, 0], peer.predict(problem.features), atol=1e-5)


def test_with_no_penalty_a_kernel_interpolates():
    problem = regression(15)
    np.testing.assert_allclose(absolute.fit(problem, kernel("rbf"), 0.0).expansion(problem.features), problem.targets)


@pytest.mark.parametrize("family", ["linear", "rbf"])
def test_neither_the_size_of_an_outlier_nor_the_targets_level_and_unit_matter(family):
    problem = regression()

    def outputs(outlier, level=0.0, unit=1.0):
        targets = problem.targets.copy()
        targets[:3] = outlier
        moved = replace(problem, targets=level + unit * targets)
        return (absolute.fit(moved, kernel(family), 0.3 / unit).expansion(problem.features) - level) / unit

    for other in (outputs(1e12), outputs(100, level=1e8), outputs(100, unit=1e-20), outputs(100, unit=1e20)):
        np.testing.assert_allclose(other, outputs(100), atol=1e-4)


def test_a_tiny_penalty_with_uneven_weights_still_interpolates():
    rng = np.random.default_rng(0)
    problem = replace(regression(12), weights=10 ** rng.uniform(-4, 4, 12))
    problem = replace(problem, targets=np.maximum(problem.targets - 1, 0) ** 3)
    result = absolute.fit(problem, kernel("laplacian"), 1e-8)
    np.testing.assert_allclose(result.expansion(problem.features), problem.targets, atol=1e-7)


def test_several_targets_are_fitted_apart():
    problem = regression()
    columns = [problem.targets, 1e3 * np.cos(problem.targets)]
    together = absolute.fit(replace(problem, targets=np.hstack(columns)), kernel("rbf"), 0.1).expansion
    apart = [absolute.fit(replace(problem, targets=column), kernel("rbf"), 0.1).expansion for column in columns]
    np.testing.assert_allclose(together(problem.features), np.hstack([one(problem.features) for one in apart]))


@pytest.mark.parametrize("family", ["linear", "rbf"])
def test_constant_features_give_the_weighted_median(family):
    problem = Problem(np.ones((4, 3)), np.array([[1.0], [2.0], [7.0], [50.0]]), np.array([1, 1, 2, 1.0]), True)
    result = absolute.fit(problem, kernel(family), 1.0)
    assert (result.expansion(np.ones((1, 3))).item(), codes(result)) == (pytest.approx(7), [])
