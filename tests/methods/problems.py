"""Small seeded problems, and each method's objective computed plainly."""

import numpy as np
from scipy import optimize

from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.problem import Problem
from tests.reference import kernel_matrix

FAMILIES = ["linear", "polynomial", "rbf", "laplacian", "matern", "cosine", "chi2"]


def kernel(family, width=3, gamma=0.7, **parameters):
    return Kernel((named_term(family, gamma, **parameters),), (0,) * width)


def _rows(count, weighted):
    rng = np.random.default_rng(0)
    features = 2 * rng.random((count, 3))
    signal = np.sin(2 * features[:, 0]) + features[:, 1] * features[:, 2] + 0.3 * rng.normal(size=count)
    return features, signal, rng.uniform(0.3, 3, count) if weighted else np.ones(count)


def regression(count=40, intercept=True, weighted=True):
    features, signal, weights = _rows(count, weighted)
    return Problem(features, signal[:, None], weights, intercept)


def classification(count=60, classes=2, intercept=True, weighted=True):
    features, signal, weights = _rows(count, weighted)
    labels = signal.argsort().argsort() * classes // count
    columns = np.arange(classes) if classes > 2 else 1
    return Problem(features, np.where(labels[:, None] == columns, 1.0, -1.0), weights, intercept)


def labels_of(problem):
    return problem.targets.argmax(axis=1) if problem.targets.shape[1] > 1 else problem.targets[:, 0] > 0


def codes(fit):
    return [note.code for note in fit.notes]


def kinked_objective(problem, expansion, penalty, lower, upper):
    across = kernel_matrix(expansion.kernel, problem.features, expansion.points)
    within, alpha = kernel_matrix(expansion.kernel, expansion.points, expansion.points), expansion.alpha[:, 0]
    residuals = problem.targets[:, 0] - across @ alpha - expansion.intercept[0]
    return problem.weights @ np.maximum(lower * residuals, upper * residuals) + penalty * alpha @ within @ alpha / 2


def kinked_minimum(problem, kernel, penalty, lower, upper):
    """By SLSQP on the dual: the largest u·y − uᵀKu/2λ with each uᵢ/wᵢ between the slopes, and Σu = 0 for b."""
    matrix, targets = kernel_matrix(kernel, problem.features, problem.features) / penalty, problem.targets[:, 0]
    result = optimize.minimize(
        lambda u: (u @ matrix @ u / 2 - u @ targets, matrix @ u - targets),
        np.zeros(len(targets)),
        jac=True,
        method="SLSQP",
        bounds=optimize.Bounds(lower * problem.weights, upper * problem.weights),
        constraints=[optimize.LinearConstraint(np.ones(len(targets)), 0, 0)] * problem.intercept,
        options={"ftol": 1e-10, "maxiter": 1000},
    )
    return -result.fun
