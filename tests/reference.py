"""Slow, plain versions of the mathematics, built on scikit-learn and dense NumPy, to test against."""

import numpy as np
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import pairwise


def one_hot(rows, levels):
    columns = [rows[:, [j]] == np.arange(count) if count else rows[:, [j]] for j, count in enumerate(levels)]
    return np.hstack(columns).astype(float)


def kernel_matrix(kernel, rows, points):
    return sum(term.weight * _term_matrix(term, kernel.levels, rows, points) for term in kernel.terms)


def _term_matrix(term, levels, rows, points):
    scales = np.ones(len(levels)) if term.scales is None else term.scales
    scales = np.repeat(scales, np.maximum(levels, 1))
    rows, points = one_hot(rows, levels) * scales, one_hot(points, levels) * scales
    if term.family.name == "matern":
        return Matern(1 / term.family.gamma, nu=term.family.nu)(rows, points)
    if term.family.name == "tanimoto":
        return np.array([[x @ z / (x @ x + z @ z - x @ z or 1) for z in points] for x in rows])
    return pairwise.pairwise_kernels(rows, points, metric=term.family.name, **term.family.parameters)


def ridge_predictions(problem, kernel, penalty, rows):
    """Solve the bordered system [[K + λW⁻¹, 1], [1ᵀ, 0]] as it stands."""
    count = len(problem)
    matrix = kernel_matrix(kernel, problem.features, problem.features) + np.diag(penalty / problem.weights)
    across, targets = kernel_matrix(kernel, rows, problem.features), problem.targets
    if problem.intercept:
        matrix = np.block([[matrix, np.ones((count, 1))], [np.ones((1, count)), np.zeros((1, 1))]])
        across = np.column_stack([across, np.ones(len(rows))])
        targets = np.vstack([targets, np.zeros(targets.shape[1])])
    return across @ np.linalg.solve(matrix, targets)
