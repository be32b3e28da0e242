"""Where `absolute` and `svm` have many minima, and how closely their validation matches a refit."""

import numpy as np
import pytest
from sklearn.model_selection import KFold
from sklearn.svm import SVC

from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.problem import Problem
from tests.solvers import absolute, svm

KERNELS = {family: Kernel((named_term(family, gamma=1.0),), (0, 0)) for family in ("linear", "rbf")}


@pytest.mark.parametrize("family", KERNELS)
@pytest.mark.parametrize("seed", range(4))
def test_an_svm_with_every_row_inside_the_margin_takes_the_intercept_that_libsvm_does(family, seed):
    features, labels = np.random.default_rng(seed).exponential(size=(10, 2)), np.resize([1.0, -1.0], 10)
    fit = svm.fit(Problem(features, labels[:, None], np.ones(10), True), KERNELS[family], 30.0)
    expected = SVC(C=1 / 30, kernel=family, gamma=1.0, tol=1e-9).fit(features, labels).decision_function(features)
    np.testing.assert_allclose(fit.expansion(features)[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("family", KERNELS)
def test_absolute_error_under_a_huge_penalty_gives_the_median(family):
    features, targets = np.random.default_rng(0).normal(size=(6, 2)), np.arange(6.0)[:, None] ** 2
    fit = absolute.fit(Problem(features, targets, np.ones(6), True), KERNELS[family], 1e9)
    np.testing.assert_allclose(fit.expansion(features), np.median(targets), atol=1e-6)


@pytest.mark.parametrize("family", KERNELS)
def test_validation_of_a_small_table_equals_refitting(family):
    rng = np.random.default_rng(1)
    problem = Problem(rng.normal(size=(30, 2)), rng.normal(size=(30, 1)), np.ones(30), True)
    penalties, folds = np.array([0.03, 1.0, 100.0]), [Fold(*split) for split in KFold(3).split(problem.features)]
    for fold, _, predicted in absolute.validate(problem, KERNELS[family], penalties, folds):
        for penalty, outputs in zip(penalties, predicted, strict=True):
            refitted = absolute.fit(problem.take(fold.train), KERNELS[family], penalty).expansion
            np.testing.assert_allclose(outputs, refitted(problem.features[fold.test]), atol=1e-5)
