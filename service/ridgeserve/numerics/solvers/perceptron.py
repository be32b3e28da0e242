"""The kernel perceptron: go through the rows in order, and at each mistake add the row's label to its α and to b.

A row of weight w is shown up to w times in a row, so |αᵢ| counts the mistakes made on it. Classes that cannot be
separated never settle, so then the result is the state that had the fewest training errors.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.notes import Note
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.iterative import checked, kernel_matrix, sweep, without_idle_points
from ridgeserve.numerics.kernels import Kernel
from ridgeserve.numerics.problem import Fit, Problem, Trial

MATRICES = 1.1
DEFAULT_MAX_EPOCHS = 100


class _State(NamedTuple):
    errors: float
    alpha: Floats


@np.errstate(all="ignore")
def fit(problem: Problem, kernel: Kernel, penalty: float, *, max_epochs: int = DEFAULT_MAX_EPOCHS) -> Fit:
    matrix = kernel_matrix(problem, kernel)
    alpha, intercept, errors = _train_all(matrix, problem, problem.weights, max_epochs)
    notes = (_not_converged_note(max_epochs),) if errors else ()
    result = Fit(Expansion(kernel, problem.features, alpha, intercept), np.arange(len(problem)), notes)
    return without_idle_points(checked(result, converged=True))


def validate(
    problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold], *, max_epochs: int = DEFAULT_MAX_EPOCHS
) -> Iterator[Trial]:
    matrix = kernel_matrix(problem, kernel)

    def outputs(weights: Floats) -> Floats:
        alpha, intercept, _ = _train_all(matrix, problem, weights, max_epochs)
        return matrix @ alpha + intercept

    yield from sweep(problem, penalties, folds, lambda weights: lambda _, same=outputs(weights): same)


def _train_all(matrix: Floats, problem: Problem, weights: Floats, max_epochs: int) -> tuple[Floats, Floats, float]:
    states = [_train(matrix, labels, weights, problem.intercept, max_epochs) for labels in problem.targets.T]
    alpha = np.column_stack([state.alpha for state in states])
    return alpha, problem.intercept * alpha.sum(axis=0), sum(state.errors for state in states)


def _train(matrix: Floats, labels: Floats, weights: Floats, intercept: bool, max_epochs: int) -> _State:
    alpha, scores = np.zeros(len(labels)), np.zeros(len(labels))
    wrong = weights > 0
    best = _State(np.inf, alpha)
    row, epoch = 0, 0
    while best.errors:
        if not wrong[row:].any():
            row, epoch = 0, epoch + 1
            if epoch >= max_epochs:
                break
        row += int(wrong[row:].argmax())
        gain = matrix[row, row] + intercept
        needed = -labels[row] * scores[row] // gain + 1 if gain > 0 else np.inf
        step = labels[row] * min(needed, weights[row])
        alpha[row] += step
        scores += step * (matrix[row] + intercept)
        wrong = (labels * scores <= 0) & (weights > 0)
        errors = weights @ wrong
        if errors < best.errors:
            best = _State(errors, alpha.copy())
        row += 1
    return best


def _not_converged_note(max_epochs: int) -> Note:
    return Note(
        "not_converged",
        f"The perceptron still made mistakes after {max_epochs:,} passes, so this is the state that made the fewest. "
        "Raise `max_epochs` or choose a more flexible `kernel`; if the classes overlap, use `method` svm or logistic.",
    )
