"""What the terms of a blend share while they are fitted: the task, and the form of their results."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.model.target import chosen_classes
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.folds import Fold
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.losses import LogisticLoss, Loss, SquaredLoss
from ridgeserve.numerics.trees.forest import Forest
from ridgeserve.settings.spec import Effort
from ridgeserve.tables import Encoder


class Inherited(NamedTuple):
    """An earlier blend's terms by name, as it describes them, and the pairs of features that its trees ask about."""

    terms: dict[str, dict[str, Any]]
    pairs: Indices


@dataclass(frozen=True, eq=False)
class Task:
    """With `inherited`, only the terms that it names are fitted, and with its settings."""

    problem: Problem
    encoder: Encoder
    folds: list[Fold]
    logistic: bool
    effort: Effort
    seed: int
    inherited: Inherited | None = None

    @cached_property
    def loss(self) -> Loss:
        return LogisticLoss() if self.logistic else SquaredLoss(np.ones(1))

    @cached_property
    def held_out(self) -> tuple[Indices, Indices]:
        """Indexes rows × folds: each row that is scored, with the fold that scores it."""
        rows = np.concatenate([fold.test for fold in self.folds])
        return rows, np.repeat(np.arange(len(self.folds)), [len(fold.test) for fold in self.folds])

    @cached_property
    def is_taught(self) -> Mask:
        """For each held-out row, whether its fold was fitted to any row of its class. Always so for numbers.

        Other rows have a score near −∞ whatever is tuned, and their loss would decide everything.
        """
        targets, (rows, folds) = self.problem.targets, self.held_out
        if not self.logistic:
            return np.ones(len(rows), bool)
        classes = chosen_classes(targets)
        counts = [np.bincount(classes[fold.train], minlength=targets.shape[1] + 1) for fold in self.folds]
        return np.array(counts)[folds, classes[rows]] > 0

    def standard(self, values: Floats) -> Floats:
        """Targets or scores, on a scale on which the losses of several outputs can be added."""
        return values if self.logistic else (values - self.problem.offset) / self.problem.spreads

    def error(self, scores: Floats) -> float:
        """The mean held-out loss of scores that are rows × folds × outputs."""
        rows, folds = (each[self.is_taught | ~self.is_taught.any()] for each in self.held_out)
        losses = self.loss.values(self.standard(scores[rows, folds]), self.standard(self.problem.targets[rows]))
        return float(np.average(losses.mean(axis=1), weights=self.problem.weights[rows]))


class Fitted(NamedTuple):
    """`scores` is rows × folds × outputs. `intercept` is a forest's; `penalty` is a kernel's λ."""

    name: str
    scores: Floats
    function: Expansion | Forest
    intercept: Floats | float = 0.0
    penalty: float | None = None
