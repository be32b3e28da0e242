"""One more term for a learnt kernel, for effects too local to show in the sample that it was learnt on.

One afternoon at one airport is such an effect: a large table has dozens of its rows, and a sample has none.
"""

from dataclasses import replace

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.modeling.tuning.cells import BIN_COUNTS, Cells, best_cells
from ridgeserve.modeling.tuning.local_trials import TRIAL_ROWS, neighbourhood, trial_errors
from ridgeserve.numerics.kernels import Kernel, Term
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.nystrom import Nystrom
from ridgeserve.numerics.warp import Warp

TRIAL_CENTERS = 1_000
MOST_OUTPUTS = 4
# The cells must explain this share of the residuals, and their term must then cut the squared error by this share.
LEAST_CELL_GAIN, LEAST_TRIAL_GAIN = 0.03, 0.02
# How far apart neighbouring bins and different categories lie, in length scales.
BIN_DISTANCE, CATEGORY_DISTANCE = 0.8, 0.7


def with_fine_term(rows: Problem, kernel: Kernel, penalty: float, centers: int, seed: int) -> Kernel:
    """The kernel as it is, unless the term proves its worth on these `trial_rows`."""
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
    near = neighbourhood(rows, Kernel((term,), kernel.levels), min(TRIAL_CENTERS / centers, 1.0))
    penalties, count = penalty * np.geomspace(0.1, 3, 4), min(centers, TRIAL_CENTERS)
    before, after = (trial_errors(near, each, penalties, count, seed).min() for each in (kernel, finer))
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
