from dataclasses import replace

import numpy as np
import pytest

from tests.methods.problems import kernel, regression
from tests.solvers import primal, ridge


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("count", "penalty"), [(2, 0.0), (2, 0.5), (200, 0.0), (200, 0.5)])
def test_the_primal_solution_equals_the_dual(intercept, count, penalty):
    problem, rows = regression(count, intercept), np.random.default_rng(1).normal(size=(9, 3))
    by_weights, by_rows = (solver.fit(problem, kernel("linear"), penalty).expansion for solver in (primal, ridge))
    np.testing.assert_allclose(by_weights(rows), by_rows(rows), atol=1e-9)


def test_weights_keep_their_digits_far_from_the_origin():
    problem = regression(50)
    features = np.round(problem.features * 1024)
    far = replace(problem, features=features + 1e12, targets=features @ [[2.0], [-3.0], [0.5]])
    np.testing.assert_allclose(primal.fit(far, kernel("linear"), 0.0).expansion.alpha[:, 0], [2, -3, 0.5], rtol=1e-11)
