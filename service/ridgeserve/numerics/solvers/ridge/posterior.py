"""Building a `Posterior`. The prior variance s² maximises the likelihood, restricted if there is an intercept."""

import numpy as np
from scipy.linalg import lapack

from ridgeserve.arrays import EPSILON, Floats
from ridgeserve.errors import UnusableError
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.posterior import Posterior, observations
from ridgeserve.numerics.problem import Problem, overflow_error
from ridgeserve.numerics.solvers.design import Design
from ridgeserve.numerics.solvers.system import System


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def fit_posterior(problem: Problem, kernel: Kernel, penalty: float) -> Posterior:
    """Where λ is too small to make the system regular, the least λ that does stands in for the limit."""
    freedom = observations(problem.weights) - problem.intercept
    if freedom <= 0:
        raise UnusableError(
            "too_few_rows", "`std` cannot estimate a variance from one row. Send more rows, or leave `std` out."
        )
    posterior = (_linear if kernel.is_plain_linear else _dual)(problem, kernel, penalty, freedom)
    if not np.isfinite(posterior.prior_variance.sum() + posterior.factor.sum() + posterior.intercept_variance):
        raise overflow_error(kernel)
    return posterior


def _linear(problem: Problem, kernel: Kernel, penalty: float, freedom: float) -> Posterior:
    design = Design(problem, kernel)
    left, values, right = design.svd
    eigenvalues = np.square(values)
    if penalty == 0 and freedom > len(values):
        freedom -= len(values)  # the weights' prior is then as flat as the intercept's
    penalty = max(penalty, EPSILON * (eigenvalues[-1] if len(values) else 1.0))
    misfit = (1 / (eigenvalues + penalty)) @ np.square(left.T @ design.projected) + design.unexplained() / penalty
    shrinkage = penalty / (eigenvalues + penalty)
    if not len(values):
        # Constant features. An empty matrix would lose its shape in JSON.
        right, shrinkage = np.eye(design.width, 1), np.ones(1)
    intercept_variance = float(problem.intercept * penalty / problem.weights.sum())
    return Posterior(misfit / freedom, np.ascontiguousarray(right.T), intercept_variance, design.center, shrinkage)


def _dual(problem: Problem, kernel: Kernel, penalty: float, freedom: float) -> Posterior:
    system = System(problem, kernel)
    if system.lowest_eigenvalue() < -system.floor:
        raise UnusableError(
            "indefinite_kernel",
            f"The {kernel.name} kernel has a negative eigenvalue on these rows, so it is no covariance and `std` "
            "has no meaning. Choose another `kernel`, such as rbf, or leave `std` out.",
        )
    factor = _inverse_factor(system, penalty)
    whitened, constant = factor @ system.targets, factor @ system.roots
    intercept_variance = float(problem.intercept / (constant @ constant))
    whitened -= np.outer(constant, intercept_variance * constant @ whitened)
    factor *= system.roots
    return Posterior(np.square(whitened).sum(axis=0) / freedom, factor, intercept_variance)


def _inverse_factor(system: System, penalty: float) -> Floats:
    for raised in (0, 2, 200):
        factor = system.cholesky(penalty + raised * (system.floor or EPSILON))
        if factor is not None:
            factor = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
            for column in range(len(factor)):
                factor[:column, column] = 0.0
            return factor
    raise overflow_error(system.gram.kernel)
