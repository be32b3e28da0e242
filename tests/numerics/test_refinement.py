import numpy as np
import pytest

from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.ridge import refinement
from ridgeserve.numerics.solvers.system import System
from tests.reference import kernel_matrix, ridge_predictions
from tests.solvers import ridge


def system_of(family, gamma, weight=1.0, unit=1.0):
    rng = np.random.default_rng(0)
    targets = np.column_stack([unit * rng.normal(size=300), np.zeros(300)])
    problem = Problem(rng.normal(size=(300, 3)), targets, weight * rng.uniform(0.1, 5, 300), True)
    return System(problem, Kernel((named_term(family, gamma),), (0, 0, 0)))


@pytest.mark.parametrize(("family", "gamma"), [("rbf", 0.01), ("rbf", 50), ("matern", 1)])
@pytest.mark.parametrize(("weight", "unit"), [(1, 1), (1e60, 1e-100), (1e-60, 1e100)])
def test_a_single_precision_factor_gives_the_double_precision_solution(family, gamma, weight, unit):
    system, penalty = system_of(family, gamma, weight, unit), 0.01 * weight
    features, sides = system.problem.features, system.with_constant()
    matrix = kernel_matrix(system.gram.kernel, features, features) * np.outer(system.roots, system.roots)
    expected = np.linalg.solve(matrix + penalty * np.eye(300), sides)
    errors = np.abs(refinement.solve(system, penalty, sides) - expected)
    assert (errors <= 1e-9 * np.abs(expected).max(axis=0)).all()


def test_a_system_too_ill_conditioned_for_it_is_factorised_again(monkeypatch):
    system = system_of("rbf", 0.5)
    assert refinement.solve(system, 1e-7, system.with_constant()) is None
    monkeypatch.setattr(refinement, "suits", lambda *_: True)
    problem, kernel = system.problem, system.gram.kernel
    for penalty in (1e-7, 0.1):
        expected = ridge_predictions(problem, kernel, penalty, problem.features)
        np.testing.assert_allclose(ridge.fit(problem, kernel, penalty).expansion(problem.features), expected, atol=1e-4)
