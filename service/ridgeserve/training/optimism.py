"""Out-of-sample predictions, corrected for how much tuning on the same rows flatters them."""

from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.problem import Problem
from ridgeserve.training.learning.sample import target_sizes
from ridgeserve.training.tuning.choice import Choice, Validation

RESAMPLES = 200
MOST_RIVALS = 200


class Unseen(NamedTuple):
    """`predicted` are the outputs for `rows` of fits that did not see them; `corrected` are those made no better
    than new rows' would be. `extra_error_rate` is what choosing among candidates hides of a classifier's errors.
    """

    rows: Indices
    predicted: Floats
    corrected: Floats
    extra_error_rate: float = 0.0


def corrected_for_tuning(choice: Choice, validation: Validation, problem: Problem) -> Unseen:
    rows, predicted = validation.scorer.held_out, validation.predicted
    error = _relative_error(problem, rows, predicted)
    scoring = validation.scorer.target.usual_figures(choice.plan.method)[-1]
    stretch = np.ones(len(problem))
    if learnt := choice.winner.learnt:
        stretch[learnt.tuned_on] = _stretch(error, *learnt.optimism)
    seen, unseen = _selection_losses(validation, problem.weights[rows], choice.plan.spec.seed)
    if scoring != "error_rate" and unseen > seen > 0:
        error *= float(np.square(stretch[rows]).mean())
        stretch *= _stretch(error, (unseen / seen) ** (1 if scoring == "mse" else 2))
    corrected = predicted + (stretch[rows, None] - 1) * (predicted - problem.targets[rows])
    return Unseen(rows, predicted, corrected, max(unseen - seen, 0.0) if scoring == "error_rate" else 0.0)


def _relative_error(problem: Problem, rows: Indices, predicted: Floats) -> float:
    """The mean squared error, as a share of the targets' variance."""
    errors = np.square((predicted - problem.targets[rows]) / target_sizes(problem)).mean(axis=1)
    return float(np.average(errors, weights=problem.weights[rows]))


def _stretch(error: float, factor: float, excess: float = 1.0) -> float:
    """What multiplies `error` by the factor, but adds no more to it than `excess`, or than the targets' variance.

    A factor that was measured on a few errors near 0 would blow larger ones up.
    """
    return float(np.sqrt(min(factor, 1 + min(excess, 1.0) / error))) if error else 1.0


def _selection_losses(validation: Validation, weights: Floats, seed: int) -> tuple[float, float]:
    """The loss of the winner, and of whichever wins on a resample, both on the rows that the resample left out."""
    scores = sorted((score for sweep in validation.sweeps for score in sweep.scores), key=lambda score: score.value)
    losses = np.array([score.losses for score in [validation.best, *scores[:MOST_RIVALS]]])
    weights = weights[validation.scorer.kept]
    weights = weights / weights.max()
    counts = np.random.default_rng(seed).poisson(1.0, (RESAMPLES, len(weights)))
    left_out = (counts == 0) * weights
    if not left_out.any():
        return 0.0, 0.0
    left_out /= left_out.sum()
    winners = ((counts * weights) @ losses.T).argmin(axis=1)
    return float((left_out @ losses[0]).sum()), float(np.vdot(left_out, losses[winners]))
