"""Choosing the rows that serve as Nyström's centres."""

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.folds import distinct_rows
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.centers import Centers
from ridgeserve.numerics.solvers.nystrom.direct import CenterBasis, Moments, block_sums

FIRST_SHARE = 0.25
CANDIDATES_A_CENTER = 8
# Only with this many rows to a centre do the candidates' targets have a say. They are then too few of the rows to
# flatter leave-one-out, and their fits cost little beside a pass over all rows.
LEAST_ROWS_A_CENTER_TO_AIM = 40
AIMED_ROUNDS, AIMED_SHARE = 2, 0.2
# As a share of the kernel's diagonal.
NEGLIGIBLE = 1e-9


def choose_centers(problem: Problem, kernel: Kernel, count: int, seed: int) -> Indices:
    """At most `count` distinct rows, ascending: some drawn by weight, more by how badly those represent them, and on
    a long table the last by how much they would explain of what the others leave.
    """
    first, numbers = distinct_rows(problem.features)
    if len(first) <= count:
        return np.sort(first)
    random, in_order = np.random.default_rng(seed), np.argsort(first)
    weights = problem.weights / problem.weights.max()
    totals = np.bincount(numbers, weights).astype(np.float64)
    drawn = in_order[_draw(totals[in_order], CANDIDATES_A_CENTER * count, random)]
    rows, chosen = problem.features[first[drawn]], np.arange(max(int(FIRST_SHARE * count), 1))
    aimed = int(AIMED_SHARE * count) if len(first) >= LEAST_ROWS_A_CENTER_TO_AIM * count else 0

    whitened, _ = CenterBasis.of(Centers.factored(kernel, rows, chosen), spread=1.0)
    missed = whitened.missed(rows)
    chosen = _extended(chosen, missed, count - AIMED_ROUNDS * aimed - len(chosen), random)
    if aimed:
        sums = np.column_stack([np.bincount(numbers, weights * target)[drawn] for target in problem.targets.T])
        candidates = Problem(rows, sums / totals[drawn, None] - problem.offset, np.ones(len(rows)), problem.intercept)
        for part in np.array_split(random.permutation(len(rows)), AIMED_ROUNDS):
            odds = np.zeros(len(rows))
            odds[part] = _gains(candidates.take(part), kernel, rows[chosen], missed[part])
            odds[chosen] = 0.0
            chosen = _extended(chosen, np.square(odds / (odds.max() or 1.0)), aimed, random)
    return np.sort(first[drawn[chosen]])


@np.errstate(all="ignore")
def _gains(pilot: Problem, kernel: Kernel, centers: Floats, missed: Floats) -> Floats:
    """For each row, roughly what its k(x, ·) would take from the squared residuals of a fit on the centres."""
    basis, norms = CenterBasis.of(Centers.factored(kernel, centers, np.arange(len(centers))))
    gram = Gram(kernel, pilot.features)
    sums, diagonal = block_sums(basis, pilot, np.ones(len(pilot), bool)), gram.diagonal(pilot.features)
    if not np.isfinite(sums).all():  # the fit itself will report the overflow
        return missed
    penalty = np.array([NEGLIGIBLE * diagonal.sum()])
    coefficients, shifts, _ = Moments(sums, norms, pilot.intercept, 0.0).solve(penalty)
    residuals = pilot.targets - shifts[0] - Gram(kernel, basis.points).dot(pilot.features, basis.alpha(coefficients[0]))
    # A row's own residual is left out, or noise alone would make it a centre.
    likeness = gram.dot(pilot.features, residuals) - diagonal[:, None] * residuals
    gains = np.nan_to_num(np.square(likeness).sum(axis=1) / missed, posinf=0.0)
    gains[missed <= NEGLIGIBLE * diagonal] = 0.0
    return gains


def _extended(chosen: Indices, odds: Floats, count: int, random: np.random.Generator) -> Indices:
    others = np.delete(np.arange(len(odds)), chosen)
    return np.concatenate([chosen, others[_draw(odds[others], count, random)]])


def _draw(odds: Floats, count: int, random: np.random.Generator) -> Indices:
    """Without replacement, in the order drawn. Unlike `Generator.choice`, this takes odds of 0, last."""
    return np.argsort(-odds / random.exponential(size=len(odds)), kind="stable")[:count]
