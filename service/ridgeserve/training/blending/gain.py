"""The gain kernels: distances between ranks, with each feature scaled by how useful the trees found it.

They need no optimiser, so they stay steady where the learnt kernel follows noise.
"""

from dataclasses import replace

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.folds import kfold, sample_rows
from ridgeserve.numerics.kernels.families.base import Family
from ridgeserve.numerics.kernels.families.distances import Laplacian, Matern
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.numerics.kernels.warp import Warp
from ridgeserve.numerics.solvers.newton.crossfit import Crossed, CrossFit
from ridgeserve.training.blending.members import Fitted, Task
from ridgeserve.training.learning.candidates import with_tails

# By name: the family, and how far apart two typical rows lie in it.
GAIN_KERNELS: dict[str, tuple[Family, float]] = {"gain": (Laplacian(), 1.5), "smooth_gain": (Matern(), 0.7)}
# Two different categories lie as far apart as half of the ranks.
CATEGORY_DISTANCE = 0.5
MOST_FEATURES, KNOTS, TYPICAL_ROWS = 100, 64, 2_000
# λ is sought in steps of 3, on a sample if there are more rows than this.
USUAL_PENALTY, MOST_STEPS, PILOT_ROWS, LEAST_GAIN = 0.1, 4, 2_000, 1e-3


def gain_kernel(task: Task, gains: Floats, name: str) -> Kernel:
    (family, reach), levels, features = GAIN_KERNELS[name], task.encoder.levels, task.problem.features
    scales, coded, power = np.sqrt(gains / gains.max()), np.array(levels) > 0, family.measure.power
    scales[np.argsort(-scales, kind="stable")[MOST_FEATURES:]] = 0.0
    scales[coded] *= CATEGORY_DISTANCE / 2 ** (1 / power)
    ranked = [_ranks(column) if scale and not count else (np.empty(0),) * 2
              for column, scale, count in zip(features.T, scales, levels, strict=True)]  # fmt: skip
    warp = Warp(*zip(*ranked, strict=True))
    rows = warp(features[sample_rows(len(features), TYPICAL_ROWS, task.seed)])
    apart = np.where(coded, 2.0 * (rows != np.roll(rows, 1, axis=0)), np.abs(rows - np.roll(rows, 1, axis=0)) ** power)
    typical = float(apart.mean(axis=0)[scales > 0] @ scales[scales > 0] ** power) ** (1 / power)
    return Kernel((Term(family, scales=scales * reach / (typical or 1.0), warp=warp),), levels)


def _ranks(column: Floats) -> tuple[Floats, Floats]:
    ordered = np.sort(column)
    knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, KNOTS + 1).astype(np.intp)])
    ranks = ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")
    return with_tails(knots, (ranks - ranks[0]) / (ranks[-1] - ranks[0]))


def fit_gain_kernel(task: Task, kernel: Kernel, name: str) -> Fitted:
    usual = USUAL_PENALTY * (1 if task.logistic else 3) * float(task.problem.weights.mean())
    penalty, crossed = (
        (task.inherited.terms[name]["lambda"], None) if task.inherited else _tuned_penalty(task, kernel, usual)
    )
    crossed = crossed or CrossFit(task.problem, kernel, task.folds, task.logistic)(penalty)
    return Fitted(name, crossed.scores, crossed.fit.expansion, penalty=penalty)


def _tuned_penalty(task: Task, kernel: Kernel, guess: float) -> tuple[float, Crossed | None]:
    """The λ of least held-out loss, with its fit if that was to all the rows."""
    whole = len(task.problem) <= PILOT_ROWS
    if not whole:
        # Rows of one fold stay together, and with them their groups and copies.
        rows, units = np.sort(sample_rows(len(task.problem), PILOT_ROWS, task.seed)), np.zeros(len(task.problem), int)
        units[task.held_out[0]] = task.held_out[1]
        kept = np.unique(units[rows], return_inverse=True)[1] if len(task.folds) > 2 else np.arange(len(rows))
        task = replace(task, problem=task.problem.take(rows), folds=kfold(kept, min(kept.max() + 1, 5), task.seed))
    solve = CrossFit(task.problem, kernel, task.folds, task.logistic, warm=True)
    best, crossed = guess, solve(guess)
    for ratio in (3.0, 1 / 3):
        for _ in range(MOST_STEPS):
            if not task.error((tried := solve(best * ratio)).scores) < (1 - LEAST_GAIN) * task.error(crossed.scores):
                break
            best, crossed = best * ratio, tried
        if best != guess:
            break
    return best, crossed if whole else None
