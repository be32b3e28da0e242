"""How well a candidate does on blocks of rows, which count as independent, each with its own intercept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.modeling.auto.blocks import Block
from ridgeserve.modeling.auto.candidates import Candidate
from ridgeserve.modeling.auto.solving import solve


class Judged(NamedTuple):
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
    def surprise(self) -> float:
        """The negative log evidence, by Laplace's approximation: the loss, and a charge for what had to be tuned."""
        spreads = self.candidate.spreads
        return self.loss + float(np.linalg.slogdet(self.curvature * spreads * spreads[:, None])[1]) / 2


@dataclass(frozen=True, eq=False)
class Evidence:
    """The loss is the negative log marginal likelihood of a Gaussian process. With an `anchor`, it is the
    leave-one-out error instead, and the prior is centred on the anchor. `tick` is told the rows of each block solved.
    """

    blocks: Sequence[Block]
    tick: Callable[[int], None]
    anchor: Judged | None = None

    @cached_property
    def rows(self) -> Indices:
        return np.concatenate([block.rows for block in self.blocks])

    @np.errstate(all="ignore")
    def judge(self, candidate: Candidate, *, derive: bool = False) -> Judged:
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
            return Judged(candidate, np.inf, np.full(len(self.rows), np.inf), nothing[0], nothing)
        return Judged(candidate, loss, np.concatenate(errors), gradient, information)
