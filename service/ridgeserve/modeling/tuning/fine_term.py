"""One more term for a learnt kernel, for effects too local to show in the sample that it was learnt on.

One afternoon at one airport is such an effect: a large table has dozens of its rows, and a sample has none.
"""

from dataclasses import replace

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.modeling.insight.sampling import sample_rows
from ridgeserve.modeling.tuning.cells import BIN_COUNTS, Cells, best_cells
from ridgeserve.numerics.centers import distinct_rows
from ridgeserve.numerics.folds import holdout
from ridgeserve.numerics.gram import Gram
from ridgeserve.numerics.kernels import Kernel, Term
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.nystrom import Nystrom
from ridgeserve.numerics.warp import Warp

FEWEST_ROWS, MOST_ROWS = 2_000, 300_000
TRIAL_ROWS, TRIAL_CENTERS = 40_000, 1_000
MOST_OUTPUTS = 4
# The cells must explain this share of the residuals, and their term must then cut the squared error by this share.
LEAST_CELL_GAIN, LEAST_TRIAL_GAIN = 0.03, 0.02
# How far apart neighbouring bins and different categories lie, in length scales.
BIN_DISTANCE, CATEGORY_DISTANCE = 0.8, 0.7


def with_fine_term(problem: Problem, kernel: Kernel, penalty: float, centers: int, seed: int) -> Kernel:
    """The kernel as it is, unless the term proves its worth. The work does not grow past `MOST_ROWS`."""
    rows = problem.take(sample_rows(len(problem), MOST_ROWS, seed))
    rows = rows.take(np.sort(distinct_rows(rows.features)[0]))  # a copy would share every cell with its twin
    if len(rows) < max(FEWEST_ROWS, centers + 1):
        return kernel
    rough = Nystrom(min(centers, TRIAL_CENTERS), seed).fit(rows.take(slice(TRIAL_ROWS)), kernel, penalty).expansion
    residuals = (rows.targets - rough(rows.features))[:, :MOST_OUTPUTS]
    if not (size := np.abs(residuals).max()):
        return kernel
    residuals *= np.sqrt(rows.weights / rows.weights.max())[:, None] / size
    cells = best_cells(rows.features, kernel.levels, residuals, most_cells=centers)
    if cells.gain < LEAST_CELL_GAIN:
        return kernel
    # λ is the noise on the kernel's scale. The first terms take up a part of the effect, so half will do.
    weight = penalty / float(rows.weights.mean()) * min(cells.gain / (1 - cells.gain), 10.0) / 2
    term = _term(rows.features, kernel.levels, cells, weight)
    finer = replace(kernel, terms=(*kernel.terms, term))
    near = _neighbourhood(rows, Kernel((term,), kernel.levels), min(TRIAL_CENTERS / centers, 1.0))
    before, after = (_trial_error(near, each, penalty, min(centers, TRIAL_CENTERS), seed) for each in (kernel, finer))
    return finer if after < (1 - LEAST_TRIAL_GAIN) * before else kernel


def _term(features: Floats, levels: tuple[int, ...], cells: Cells, weight: float) -> Term:
    """Over the ranks of the cells' features."""
    scales, knots, ranks = np.zeros(len(levels)), [np.empty(0)] * len(levels), [np.empty(0)] * len(levels)
    for feature, bins, _ in cells.cuts:
        scales[feature] = CATEGORY_DISTANCE / 2**0.5 if levels[feature] else BIN_DISTANCE * bins
        if not levels[feature]:
            column = np.sort(features[:, feature])
            own = knots[feature] = np.unique(np.quantile(column, np.linspace(0, 1, BIN_COUNTS[-1] + 1), method="lower"))
            ranks[feature] = (column.searchsorted(own, "left") + column.searchsorted(own, "right")) / (2 * len(column))
    return Term("matern", weight=weight, scales=scales, warp=Warp(tuple(knots), tuple(ranks)))


def _neighbourhood(problem: Problem, kernel: Kernel, share: float) -> Problem:
    """The rows nearest to the first. With that share of the centres, they are fitted as closely as the whole is."""
    closeness = Gram(kernel, problem.features[:1]).block(problem.features)[:, 0]
    nearest = np.argsort(-closeness, kind="stable")[: int(share * len(problem))]
    return problem.take(np.sort(nearest)[:TRIAL_ROWS])


@np.errstate(over="ignore", invalid="ignore")
def _trial_error(problem: Problem, kernel: Kernel, penalty: float, centers: int, seed: int) -> float:
    folds = holdout(np.arange(len(problem)), 0.25, seed)
    (trial,) = Nystrom(centers, seed).validate(problem, kernel, penalty * np.geomspace(0.1, 3, 4), folds)
    held_out = problem.take(trial.fold.test)
    return float((np.square(trial.predicted - held_out.targets).sum(axis=2) @ held_out.weights).min())
