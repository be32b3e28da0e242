"""The kernel perceptron: go through the rows, and at each mistake add the row's label to its α and to b.

A row of weight w is shown up to w times running, so |αᵢ| counts the mistakes made on it. Classes that cannot be
separated never settle, so then the result is the state that had the fewest training errors.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.notes import Note
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Fit, Problem, Trial
from ridgeserve.numerics.solvers import Solver, Workload
from ridgeserve.numerics.solvers.iterative import Path, checked, kernel_matrix, sweep, without_idle_points


class _State(NamedTuple):
    errors: float
    alpha: Floats


@dataclass(frozen=True)
class Perceptron(Solver):
    max_epochs: int

    def memory(self, kernel: Kernel, workload: Workload) -> float:
        return 8 * 1.1 * workload.rows**2

    @np.errstate(all="ignore")
    def fit(self, problem: Problem, kernel: Kernel, penalty: float) -> Fit:
        epochs = _Epochs(problem, kernel, self.max_epochs)
        alpha, intercept, errors = epochs.train(problem.weights)
        expansion = Expansion(kernel, problem.features[epochs.rows], alpha, intercept)
        notes = (_not_converged_note(self.max_epochs),) if errors else ()
        return without_idle_points(checked(Fit(expansion, epochs.rows, notes), converged=True, unit=np.inf))

    def validate(
        self, problem: Problem, kernel: Kernel, penalties: Floats, folds: Sequence[Fold] | None
    ) -> Iterator[Trial]:
        yield from sweep(problem, penalties, folds, _Epochs(problem, kernel, self.max_epochs).start)


class _Epochs:
    """The distinct `rows` in a shuffled order that depends only on their values.

    In a table's own order, which is often by class, the perceptron would forget one class as it learnt the next.
    """

    def __init__(self, problem: Problem, kernel: Kernel, max_epochs: int) -> None:
        table = np.column_stack([problem.features, problem.targets])
        _, firsts, kinds = np.unique(table, axis=0, return_index=True, return_inverse=True)
        order = np.random.default_rng(0).permutation(len(firsts))
        self.rows, self._places = firsts[order], np.argsort(order)[kinds.ravel()]
        self._problem, self._max_epochs = problem.take(self.rows), max_epochs
        self._matrix = kernel_matrix(self._problem, kernel)

    def train(self, weights: Floats) -> tuple[Floats, Floats, float]:
        """α, b and the weight of the rows that they get wrong."""
        merged, intercept = np.bincount(self._places, weights).astype(float), self._problem.intercept
        states = [_train(self._matrix, y, merged, intercept, self._max_epochs) for y in self._problem.targets.T]
        alpha = np.column_stack([state.alpha for state in states])
        return alpha, intercept * alpha.sum(axis=0), sum(state.errors for state in states)

    def start(self, weights: Floats) -> Path:
        alpha, intercept, _ = self.train(weights)
        outputs = (self._matrix @ alpha + intercept)[self._places]
        return lambda _: outputs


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
        errors = float(weights @ wrong)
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
