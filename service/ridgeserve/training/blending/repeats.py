"""The term for repeated rows. Where a table repeats rows with their targets, new rows often repeat one of them too.

Copies are held out together, so no other term learns to rely on them. This one is 0 for any row that is new.
"""

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.expansion import Expansion, probabilities
from ridgeserve.numerics.kernels.families.distances import Laplacian
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.training.blending.members import Task

# Candidates for the variance of what copies share, and the nats that the best must gain.
VARIANCES, LEAST_GAIN = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0), 10.0
# Rows that differ in any feature lie at least this far apart.
APART = 40.0


def repeats_term(task: Task, copies: Indices, held_out: Floats, fitted: Floats) -> Expansion | None:
    """`held_out` are the blend's scores for the rows in `task.held_out`, and `fitted` its final ones for all."""
    problem, (rows, _) = task.problem, task.held_out
    weights = problem.weights[:, None] / problem.weights.mean()
    targets = task.standard(problem.targets)
    amounts = weights * (targets > 0 if task.logistic else targets)
    totals, sums = (
        np.column_stack([np.bincount(copies, own).astype(float) for own in each.T]) for each in (weights, amounts)
    )
    repeated = np.bincount(copies)[copies[rows]] > 1
    rows, scores = rows[repeated], task.standard(held_out[repeated])

    def loss(variance: float) -> float:
        others = totals[copies[rows]] - weights[rows], sums[copies[rows]] - amounts[rows]
        shifts = _shifts(task, scores, *others, variance) if variance else 0.0
        return float(np.sum(weights[rows] * task.loss.values(scores + shifts, targets[rows])))

    before, (after, variance) = loss(0.0), min((loss(each), each) for each in VARIANCES)
    if not before - after > LEAST_GAIN * (1 if task.logistic else 2 * before / max(len(rows), 1)):
        return None
    first, alpha = np.unique(copies, return_index=True)[1], np.zeros_like(fitted)
    alpha[first] = _shifts(task, task.standard(fitted[first]), totals, sums, variance)
    gaps = [np.diff(np.unique(column)).min(initial=1.0) for column in problem.features.T]
    kernel = Kernel((Term(Laplacian(), scales=APART / np.maximum(gaps, 1e-9)),), task.encoder.levels)
    return Expansion(kernel, problem.features, alpha * (1.0 if task.logistic else problem.spreads), 0 * alpha[0])


def _shifts(task: Task, scores: Floats, totals: Floats, sums: Floats, variance: float) -> Floats:
    """The likeliest shift of each score, given the total weight of its copies and the sum of their targets."""
    if not task.logistic:
        return (sums - totals * scores) / (totals + 1 / variance)
    shifts, width = np.zeros_like(scores), scores.shape[1]
    for _ in range(30):
        chances = probabilities(scores + shifts)[:, -width:]
        curvature = totals * chances * (1 - chances) * min(width, 2) + 1 / variance
        shifts += np.clip((sums - totals * chances - shifts / variance) / curvature, -1, 1)
    return shifts
