"""Fitting a learnt kernel to Nyström's centres, by cheap trials: a neighbourhood stands for the whole table.

The kernel was learnt on exact fits to a sample. It may be too sharp to reach between the centres, and it misses effects
too local to show in a sample, such as one afternoon at one airport.
"""

from dataclasses import replace

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.folds import distinct_rows, holdout, sample_rows
from ridgeserve.numerics.kernels.families.distances import Matern
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.numerics.kernels.warp import Warp
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.nystrom import Nystrom
from ridgeserve.training.learning.cells import BIN_COUNTS, Cells, best_cells

NEIGHBOURHOODS, SHARE = 3, 0.25
FEWEST_CENTERS = 200
MOST_DOUBLINGS = 3
# Each doubling must cut the squared error by this share.
LEAST_GAIN = 0.01
# A wider kernel leaves more detail to count as noise.
PENALTY_FACTORS = np.geomspace(0.1, 1_000, 7)
TRIAL_CENTERS = 1_000
MOST_OUTPUTS = 4
# The cells must explain this share of the residuals, and their term must then cut the squared error by this share.
LEAST_CELL_GAIN, LEAST_TRIAL_GAIN = 0.03, 0.02
# How far apart neighbouring bins and different categories lie, in length scales.
BIN_DISTANCE, CATEGORY_DISTANCE = 0.8, 0.7
FEWEST_ROWS, MOST_ROWS = 2_000, 300_000
TRIAL_ROWS = 40_000


def widened(rows: Problem, kernel: Kernel, penalty: float, centers: int, seed: int) -> tuple[Kernel, float]:
    """The kernel and λ as they are, unless longer length scales do better on these `trial_rows`."""
    if centers < FEWEST_CENTERS:
        return kernel, penalty
    main, penalties = Kernel(kernel.terms[:1], kernel.levels), penalty * PENALTY_FACTORS
    places = [neighbourhood(rows, main, SHARE, around) for around in range(NEIGHBOURHOODS)]

    def errors(candidate: Kernel) -> Floats:
        return np.sum([trial_errors(near, candidate, penalties, int(SHARE * centers), seed) for near in places], axis=0)

    least = errors(kernel).min()
    for _ in range(MOST_DOUBLINGS):
        found = errors(wider := _doubled(kernel))
        if not found.min() < (1 - LEAST_GAIN) * least:
            break
        kernel, penalty, least = wider, float(penalties[found.argmin()]), found.min()
    return kernel, penalty


def _doubled(kernel: Kernel) -> Kernel:
    terms = (
        replace(term, scales=term.scales / 2) if term.family.by_distance and term.scales is not None else term
        for term in kernel.terms
    )
    return replace(kernel, terms=tuple(terms))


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
    return Term(Matern(), weight=weight, scales=scales, warp=Warp(tuple(knots), tuple(ranks)))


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
