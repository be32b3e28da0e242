"""How well a candidate does on blocks of rows, which count as independent, and the Newton steps that improve it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ridgeserve.arrays import Floats, Indices
from ridgeserve.training.learning.blocks import Block
from ridgeserve.training.learning.candidates import Candidate
from ridgeserve.training.learning.solving import solve

# No logarithm moves further in one step.
LONGEST_MOVE = 2.0
# A step that promises less than this much log likelihood, and this much a row, is not worth taking.
LEAST_GAIN, LEAST_GAIN_A_ROW = 0.2, 5e-4


class Evaluated(NamedTuple):
    """`loss` is in nats, prior included, and ∞ where K is singular. `information` stands in for the data's share of
    its second derivatives. `errors` are weighted squared leave-one-out residuals, in the order of the blocks' rows.
    """

    candidate: Candidate
    loss: float
    errors: Floats
    gradient: Floats
    information: Floats

    @property
    def error(self) -> float:
        return float(self.errors.mean())

    @property
    def curvature(self) -> Floats:
        return self.information + np.diag(self.candidate.spreads**-2.0)

    @property
    def freedom(self) -> float:
        """The effective number of parameters: each counts as far as the rows, and not its prior, have settled it."""
        return float(np.clip(np.trace(np.linalg.lstsq(self.curvature, self.information)[0]), 0, len(self.gradient)))

    @property
    def negative_log_evidence(self) -> float:
        """The negative log evidence, by Laplace's approximation: the loss, and a charge for what had to be tuned."""
        spreads = self.candidate.spreads
        return self.loss + float(np.linalg.slogdet(self.curvature * spreads * spreads[:, None])[1]) / 2


@dataclass(frozen=True, eq=False)
class Objective:
    """The loss is the negative log marginal likelihood of a Gaussian process. With an `anchor`, it is the
    leave-one-out error instead, and the prior is centred on the anchor. `tick` is told the rows of each block solved.
    """

    blocks: Sequence[Block]
    tick: Callable[[int], None]
    anchor: Evaluated | None = None

    @cached_property
    def rows(self) -> Indices:
        return np.concatenate([block.rows for block in self.blocks])

    @np.errstate(all="ignore")
    def evaluate(self, candidate: Candidate, *, derive: bool = False) -> Evaluated:
        """The gradient and the information, which take most of the time, are only filled in with `derive`."""
        offsets = candidate.vector - (self.anchor.candidate.vector if self.anchor else 0)
        gradient, information = offsets / candidate.spreads**2, np.zeros((len(offsets),) * 2)
        loss, errors = float(gradient @ offsets) / 2, []
        unit = self.anchor.error if self.anchor else None
        for block in self.blocks:
            if (solved := solve(block, candidate)) is None:
                loss = np.inf
                break
            self.tick(len(block))
            errors.append(solved.errors)
            loss += (solved.deviance if unit is None else errors[-1].sum() / unit) / 2
            if derive:
                slopes = solved.deviance_slopes() if unit is None else solved.error_slopes(unit)
                first, second = solved.derivatives(slopes)
                gradient += first
                information += second
        if not np.isfinite(loss + gradient.sum() + information.sum() + sum(map(np.sum, errors))):
            nothing = np.zeros_like(information)
            return Evaluated(candidate, np.inf, np.full(len(self.rows), np.inf), nothing[0], nothing)
        return Evaluated(candidate, loss, np.concatenate(errors), gradient, information)


def descend(objective: Objective, candidate: Candidate, steps: int) -> Evaluated:
    best, damping = objective.evaluate(candidate, derive=True), 1.0
    for left in reversed(range(steps)):
        curvature = best.curvature
        move = _move(curvature, best.gradient, damping)
        promised = -float(move @ (best.gradient + curvature @ move / 2))
        if promised < LEAST_GAIN + LEAST_GAIN_A_ROW * len(objective.rows):
            break
        tried = objective.evaluate(best.candidate.at(best.candidate.vector + move), derive=left > 0)
        kept = (best.loss - tried.loss) / promised
        damping = damping / 4 if kept > 0.8 else damping if kept > 0.5 else max(damping, 0.5) * (3 if kept > 0 else 8)
        if kept > 0:
            best = tried if left else tried._replace(information=best.information)
    return best


def _move(curvature: Floats, gradient: Floats, damping: float) -> Floats:
    """Parameters that would overshoot are damped harder, so that they do not hold the others back."""
    dampings = damping * (1 + 0.003 * curvature.diagonal())
    for _ in range(6):
        try:
            move = -linalg.cho_solve(linalg.cho_factor(curvature + np.diag(dampings)), gradient)
        except linalg.LinAlgError:  # rounding in single precision
            dampings, move = 10 * dampings + 1e-4 * curvature.diagonal(), 0 * gradient
            continue
        excess = np.abs(move) / LONGEST_MOVE
        if excess.max() <= 1:
            break
        dampings = np.where(excess > 1, 2 * excess * (dampings + 1), dampings)
    return move / max(np.abs(move).max() / LONGEST_MOVE, 1.0)
