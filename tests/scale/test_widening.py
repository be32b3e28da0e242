import numpy as np

from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.nystrom import Nystrom
from ridgeserve.training.learning.centers import widened

CENTERS, PENALTY = 240, 0.01


def waves(rows, seed):
    random = np.random.default_rng(seed)
    features = random.uniform(-2, 2, (rows, 3))
    targets = np.sin(2 * features).prod(axis=1, keepdims=True) + random.normal(0, 0.05, (rows, 1))
    return Problem(features, targets, np.ones(rows), True)


def rbf(scale):
    return Kernel((named_term("rbf", scales=np.full(3, scale)),), (0,) * 3)


def test_a_kernel_too_sharp_for_its_centres_is_widened_and_predicts_new_rows_better():
    known, new, sharp = waves(4_000, 0), waves(1_000, 1), rbf(4.0)
    before, after = (
        np.mean((Nystrom(CENTERS, 0).fit(known, *settings).expansion(new.features) - new.targets) ** 2)
        for settings in ((sharp, PENALTY), widened(known, sharp, PENALTY, CENTERS, seed=0))
    )
    assert after < before / 5


def test_a_kernel_that_is_wide_enough_stays_as_it_is():
    kernel = rbf(0.25)
    assert widened(waves(4_000, 0), kernel, PENALTY, CENTERS, seed=0) == (kernel, PENALTY)
