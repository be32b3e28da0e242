"""Cheap trials of a kernel for Nyström: a neighbourhood with its share of the centres stands for the whole."""

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.modeling.insight.sampling import sample_rows
from ridgeserve.numerics.centers import distinct_rows
from ridgeserve.numerics.folds import holdout
from ridgeserve.numerics.gram import Gram
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.nystrom import Nystrom

FEWEST_ROWS, MOST_ROWS = 2_000, 300_000
TRIAL_ROWS = 40_000


def trial_rows(problem: Problem, centers: int, seed: int) -> Problem | None:
    """Up to `MOST_ROWS` in random order, or None if too few. Copies go, as a held-out one would be known already."""
    rows = problem.take(sample_rows(len(problem), MOST_ROWS, seed))
    rows = rows.take(np.sort(distinct_rows(rows.features)[0]))
    return rows if len(rows) >= max(FEWEST_ROWS, centers + 1) else None


def neighbourhood(problem: Problem, kernel: Kernel, share: float, around: int = 0) -> Problem:
    """That share of the rows, nearest to row `around`, thinned to `TRIAL_ROWS`."""
    closeness = Gram(kernel, problem.features[[around]]).block(problem.features)[:, 0]
    nearest = np.argsort(-closeness, kind="stable")[: int(share * len(problem))]
    return problem.take(np.sort(nearest)[:TRIAL_ROWS])


@np.errstate(over="ignore", invalid="ignore")
def trial_errors(problem: Problem, kernel: Kernel, penalties: Floats, centers: int, seed: int) -> Floats:
    """For each λ, the weighted sum of squared errors on a held-out quarter."""
    folds = holdout(np.arange(len(problem)), 0.25, seed)
    (trial,) = Nystrom(centers, seed).validate(problem, kernel, penalties, folds)
    held_out = problem.take(trial.fold.test)
    return np.square(trial.predicted - held_out.targets).sum(axis=2) @ held_out.weights
