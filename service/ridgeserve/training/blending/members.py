"""What the terms of a blend share while they are fitted: the task, and the form of their results."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices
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

    def standard(self, values: Floats) -> Floats:
        """Targets or scores, on a scale on which the losses of several outputs can be added."""
        return values if self.logistic else (values - self.problem.offset) / self.problem.spreads

    def error(self, scores: Floats) -> float:
        """The mean held-out loss of scores that are rows × folds × outputs."""
        rows = self.held_out[0]
        losses = self.loss.values(self.standard(scores[self.held_out]), self.standard(self.problem.targets[rows]))
        return float(np.average(losses.mean(axis=1), weights=self.problem.weights[rows]))


class Fitted(NamedTuple):
    """`scores` is rows × folds × outputs. `intercept` is a forest's; `penalty` is a kernel's λ."""

    name: str
    scores: Floats
    function: Expansion | Forest
    intercept: Floats | float = 0.0
    penalty: float | None = None
