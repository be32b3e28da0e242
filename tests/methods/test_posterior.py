from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern

from ridgeserve.errors import UnusableError
from ridgeserve.numerics.solvers.ridge.posterior import fit_posterior
from tests.methods.problems import kernel, regression
from tests.reference import kernel_matrix
from tests.solvers import primal, ridge

ROWS = np.random.default_rng(1).uniform(-1, 3, (30, 3))
PEERS = {"rbf": RBF(1.4**-0.5), "matern": Matern(1 / 0.7), "linear": DotProduct(0, "fixed")}


def deviations(problem, family, penalty, rows=ROWS):
    expansion = (primal if family == "linear" else ridge).fit(problem, kernel(family), penalty).expansion
    posterior = fit_posterior(problem, kernel(family), penalty)
    return posterior.std(expansion, rows)[:, 0], posterior.prior_variance[0]


@pytest.mark.parametrize("family", PEERS)
@pytest.mark.parametrize("count", [2, 300])
@pytest.mark.parametrize("intercept", [False, True])
def test_std_matches_gaussian_process_regressor(family, count, intercept):
    problem = regression(count, intercept)
    std, variance = deviations(problem, family, 0.2)
    # A constant of huge variance stands in for the intercept's flat prior.
    covariance = ConstantKernel(variance) * (PEERS[family] + ConstantKernel(1e7) if intercept else PEERS[family])
    peer = GaussianProcessRegressor(covariance, alpha=variance * 0.2 / problem.weights, optimizer=None)
    expected = peer.fit(problem.features, problem.targets[:, 0]).predict(ROWS, return_std=True)[1]
    np.testing.assert_allclose(std, expected, atol=1e-6)


@pytest.mark.parametrize("family", ["rbf", "linear"])
@pytest.mark.parametrize("intercept", [False, True])
def test_the_prior_variance_maximises_the_likelihood(family, intercept):
    problem = regression(20, intercept, weighted=False)
    # An intercept leaves only the differences between targets to go by.
    contrasts = np.diff(np.eye(20), axis=0) if intercept else np.eye(20)
    matrix = kernel_matrix(kernel(family), problem.features, problem.features) + 0.2 * np.eye(20)
    seen, covariance = contrasts @ problem.targets[:, 0], contrasts @ matrix @ contrasts.T
    best = optimize.minimize_scalar(lambda log: -stats.multivariate_normal.logpdf(seen, cov=np.exp(log) * covariance))
    assert deviations(problem, family, 0.2)[1] == pytest.approx(np.exp(best.x), rel=1e-6)


@pytest.mark.parametrize("family", ["rbf", "linear"])
def test_std_is_in_the_targets_units_and_counts_a_weight_of_two_as_two_rows(family):
    problem, counts = regression(20, weighted=False), 1 + np.arange(20) % 2
    weighted = replace(problem, targets=1e6 + 50 * problem.targets, weights=1.0 * counts)
    doubled = problem.take(np.repeat(np.arange(20), counts))
    np.testing.assert_allclose(deviations(weighted, family, 0.2)[0], 50 * deviations(doubled, family, 0.2)[0])


def test_with_no_penalty_std_is_the_standard_error_of_least_squares():
    problem = regression(30, weighted=False)
    design, rows = (np.column_stack([np.ones(30), features]) for features in (problem.features, ROWS))
    noise = np.linalg.lstsq(design, problem.targets)[1] / (30 - 4)
    expected = np.sqrt(noise * np.vecdot(rows, rows @ np.linalg.inv(design.T @ design)))
    np.testing.assert_allclose(deviations(problem, "linear", 0.0)[0], expected)


def test_with_no_penalty_a_kernel_is_certain_at_its_rows_even_repeated_ones():
    problem = regression(10).take(np.arange(12) % 10)
    assert deviations(problem, "rbf", 0.0, problem.features)[0].max() < 1e-5 < deviations(problem, "rbf", 0.0)[0].min()


@pytest.mark.parametrize(("count", "family", "words"), [(1, "rbf", "more rows"), (30, "sigmoid", "such as rbf")])
def test_std_is_refused_where_it_has_no_meaning(count, family, words):
    with pytest.raises(UnusableError, match=words):
        fit_posterior(regression(count, weighted=False), kernel(family), 1.0)
