from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from ridgeserve.answers.diagnose import spectrum_report
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.design import linear_spectrum
from ridgeserve.numerics.spectrum import kernel_spectrum
from ridgeserve.training.assessment import residual_report
from tests.methods.problems import kernel, regression
from tests.reference import kernel_matrix
from tests.solvers import primal, ridge

LINEAR = kernel("linear")


def exact_spectrum(problem, chosen):
    return kernel_spectrum(problem, chosen, len(problem), problem.weights.sum())


def test_monte_carlo_confirms_the_errors_of_least_squares_and_of_ridge():
    rng, truth, noise = np.random.default_rng(0), np.array([[1.0], [-0.5], [0.3]]), 0.5
    features = rng.normal(size=(30, 3)) @ np.array([[1, 1, 1], [0, 0.3, 0.3], [0, 0, 0.05]])
    clean = Problem(features, features @ truth + 4, np.ones(30), True)
    spectrum = linear_spectrum(clean, LINEAR)

    def estimates(penalty):
        """Each target is a fresh draw of the noise."""
        draws = (clean.targets + rng.normal(0, noise**0.5, (30, 1000)) for _ in range(12))
        return np.hstack([primal.fit(replace(clean, targets=y), LINEAR, penalty).expansion.alpha for y in draws])

    least_squares, damped, smothered = (estimates(penalty) for penalty in (0.0, 1.0, 1e6))
    errors = [np.square(weights - truth).sum(axis=0).mean() for weights in (least_squares, damped, smothered)]
    report = spectrum_report(spectrum, 1.0, noise)
    assert errors[0] == pytest.approx(report.least_squares_mse, rel=0.04)
    assert damped.var(axis=1).sum() == pytest.approx(report.ridge_variance, rel=0.04)
    assert errors[1] < min(errors[0], errors[2]) / 2

    # Where least squares is already good, a huge λ loses to it.
    steady = replace(clean, features=10 * features, targets=10 * features @ truth + rng.normal(0, 0.7, (30, 500)))
    fits = (primal.fit(steady, LINEAR, penalty).expansion.alpha for penalty in (0.0, 1.0, 1e6))
    none, some, huge = (np.square(weights - truth).sum(axis=0).mean() for weights in fits)
    assert some < none < huge / 3


@pytest.mark.parametrize("intercept", [True, False])
def test_the_figures_follow_their_formulas(intercept):
    problem, penalty = regression(intercept=intercept), 2.0
    center = intercept * np.average(problem.features, axis=0, weights=problem.weights)
    design = (problem.features - center) * np.sqrt(problem.weights)[:, None]
    moments = design.T @ design
    inverse = np.linalg.inv(moments + penalty * np.eye(3))
    bias = penalty * inverse @ primal.fit(problem, LINEAR, penalty).expansion.alpha
    for spectrum in (linear_spectrum(problem, LINEAR), exact_spectrum(problem, LINEAR)):
        report = spectrum_report(spectrum, penalty, 3.0)
        assert report.rank == 3
        assert report.eigenvalues[:3] == pytest.approx(np.linalg.eigvalsh(moments)[::-1])
        assert report.least_squares_mse == pytest.approx(3 * np.linalg.inv(moments).trace())
        assert report.trace_inverse_ridge == pytest.approx(inverse.trace())
        assert report.ridge_variance == pytest.approx(3 * (inverse @ moments @ inverse).trace())
        assert report.ridge_bias_squared == pytest.approx(np.square(bias).sum())
        assert report.effective_dof == pytest.approx((moments @ inverse).trace())
        assert (report.condition, report.condition_ridge) == pytest.approx(np.linalg.cond([moments, inverse]))


def test_a_kernels_effective_dof_is_the_trace_of_its_smoother():
    problem = regression()
    smoother = ridge.fit(replace(problem, targets=np.eye(40)), kernel("rbf"), 0.3).expansion(problem.features)
    report = spectrum_report(exact_spectrum(problem, kernel("rbf")), 0.3, None)
    assert report.effective_dof == pytest.approx(smoother.trace() - 1)


def test_a_sample_estimates_the_largest_eigenvalues_and_the_noise():
    problem = regression(800, intercept=False, weighted=False)
    report = spectrum_report(kernel_spectrum(problem.take(np.arange(400)), kernel("rbf"), 800, 800.0), 0.1, None)
    whole = np.linalg.eigvalsh(kernel_matrix(kernel("rbf"), problem.features, problem.features))[::-1]
    assert report.eigenvalues[:4] == pytest.approx(whole[:4], rel=0.15)
    assert report.noise_variance == pytest.approx(0.3**2, rel=0.2)
    assert report.estimated
    assert "400 of 800 rows" in report.summary


@pytest.mark.parametrize(
    ("problem", "family", "penalty", "words"),
    [
        (replace(regression(), features=np.ones((40, 3))), "linear", 1, "do not vary"),
        (replace(regression(), features=np.ones((40, 3))), "rbf", 1, "do not vary"),
        (regression(1), "rbf", 1, "do not vary"),
        (regression(4, weighted=False), "linear", 0, "give `noise_variance`"),
        (replace(regression(), features=regression().features[:, [0, 1, 1]]), "linear", 0, "2 independent directions"),
        (replace(regression(), features=regression().features * [1, 1, 1e-4]), "linear", 0, "would damp them"),
        (regression(), "sigmoid", 9, "negative eigenvalues"),
        (regression(), "rbf", 0.1, "λ lowers"),
        (regression(), "linear", 50, "λ raises"),
    ],
)
def test_the_summary_says_what_the_spectrum_means(problem, family, penalty, words):
    spectrum = linear_spectrum(problem, LINEAR) if family == "linear" else exact_spectrum(problem, kernel(family))
    assert words in spectrum_report(spectrum, penalty, None).summary


@pytest.mark.parametrize(("law", "name"), [(stats.norm, "gaussian"), (stats.laplace, "laplacian")])
def test_the_residuals_likelihoods_pick_the_right_noise(law, name):
    residuals, counts = law.rvs(scale=7, size=500, random_state=0), 1 + np.arange(500) % 2
    report, repeated = residual_report(residuals[:, None], 1.0 * counts), np.repeat(residuals, counts)
    best = [each.logpdf(repeated, *each.fit(repeated, floc=0)).sum() for each in (stats.norm, stats.laplace)]
    assert [report.gaussian_log_likelihood, report.laplacian_log_likelihood] == pytest.approx(best)
    assert report.better_fit == name
    assert residual_report(np.zeros((3, 1)), np.ones(3)).gaussian_log_likelihood is None
