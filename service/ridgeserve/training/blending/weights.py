"""The weights of a blend's terms, from their held-out scores."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from ridgeserve.arrays import Floats
from ridgeserve.numerics.folds import sample_rows
from ridgeserve.training.blending.members import Task

# In nats for each term: a Dirichlet prior, which keeps weights near equal unless the rows say otherwise.
EVENNESS = 2.0
# Log odds may all be stretched, under a Gaussian prior of this spread on the logarithm of the factor.
STRETCH_SPREAD = 0.22
LEAST_SHARE = 0.07
MOST_VALUES = 100_000


def blend_weights(task: Task, scores: list[Floats], flattery: float) -> Floats:
    """`scores` are each term's, as rows × folds × outputs. The first term was tuned on these rows, which has lowered
    its loss by `flattery` nats. It is always kept; any other gets 0 if it adds little.
    """
    if not (taught := np.flatnonzero(task.is_taught)).size:
        return np.full(len(scores), 1 / len(scores))
    drawn = taught[sample_rows(len(taught), MOST_VALUES // task.problem.targets.shape[1], task.seed)]
    rows, folds = (each[drawn] for each in task.held_out)
    held_out = np.clip([task.standard(each[rows, folds]) for each in scores], -15, 15 if task.logistic else 1e6)
    targets, shares = task.standard(task.problem.targets[rows]), task.problem.weights[rows, None]
    shares = shares * (shares.sum() / np.square(shares / shares.max()).sum() / shares.max() ** 2)
    if not task.logistic:
        noise = np.average(np.square(held_out - targets).mean(axis=2), axis=1, weights=shares[:, 0]).min()
        shares /= max(noise, 1e-30) * targets.shape[1]
    flattery *= len(rows) / len(task.problem)
    kept, weights = np.arange(len(scores)), np.zeros(len(scores))
    while True:
        found = _likeliest(task, held_out[kept], targets, shares, flattery)
        if len(kept) == 1 or found[1:].min() >= LEAST_SHARE * found.sum():
            weights[kept] = found
            return weights
        kept = np.delete(kept, 1 + found[1:].argmin())


def _likeliest(task: Task, scores: Floats, targets: Floats, shares: Floats, flattery: float) -> Floats:
    count = len(scores)

    def objective(logs: Floats) -> tuple[float, Floats]:
        weights, stretch = softmax(logs[1:]), np.exp(logs[0] * task.logistic)
        blended = stretch * np.tensordot(weights, scores, 1)
        slopes = stretch * np.tensordot(scores, shares * task.loss.gradient(blended, targets), 2)
        by_stretch = task.logistic * slopes @ weights + logs[0] / STRETCH_SPREAD**2
        slopes[0] += flattery
        priors = (logs[0] / STRETCH_SPREAD) ** 2 / 2 - EVENNESS * np.log(weights).sum() + flattery * weights[0]
        by_weights = weights * (slopes - slopes @ weights) + EVENNESS * (count * weights - 1)
        return float((shares * task.loss.values(blended, targets)).sum() + priors), np.append(by_stretch, by_weights)

    bounds = [(-1.0, 1.0), *[(-20.0, 20.0)] * count]
    logs = minimize(objective, np.zeros(count + 1), jac=True, bounds=bounds, options={"maxiter": 60}).x
    return softmax(logs[1:]) * np.exp(logs[0] * task.logistic)
