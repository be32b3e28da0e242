"""The SVMs that scikit-learn's libsvm fits faster than the active-set method: large ones with a plain RBF kernel."""

import numpy as np

from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Fit, Problem

# Below this, a fit takes less time than importing scikit-learn.
FEWEST_ROWS = 3_000
# libsvm keeps kernel values in single precision and slows down as C grows.
MOST_C = 1e3
# It takes distances from inner products, which cancel when γ‖x‖² is large.
MOST_SQUARED_REACH = 1e6
TOLERANCE = 1e-4


def suits(problem: Problem, kernel: Kernel, penalty: float) -> bool:
    term, *others = kernel.terms
    plain = term.family.name == "rbf" and term.weight == 1 and term.scales is None and term.warp is None
    if others or not plain or any(kernel.levels) or not problem.intercept or len(problem) < FEWEST_ROWS:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        reach = term.family.factor * np.square(np.abs(problem.features).max(axis=0)).sum()
    return bool(reach <= MOST_SQUARED_REACH and problem.weights.max() <= MOST_C * penalty)


def fit(problem: Problem, kernel: Kernel, penalty: float) -> Fit:
    from sklearn.svm import SVC

    alpha, intercept = np.zeros(problem.targets.shape), np.zeros(problem.targets.shape[1])
    for output, labels in enumerate(problem.targets.T):
        machine = SVC(C=1 / penalty, gamma=kernel.terms[0].family.factor, tol=TOLERANCE)
        machine.fit(problem.features, labels, problem.weights)
        alpha[machine.support_, output], intercept[output] = machine.dual_coef_[0], machine.intercept_[0]
    return Fit(Expansion(kernel, problem.features, alpha, intercept), np.arange(len(problem)))
