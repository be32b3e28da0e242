"""Improves a candidate by L-BFGS, within a fixed number of evaluations so that the time is known ahead."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from ridgeserve.arrays import Floats
from ridgeserve.modeling.auto.candidates import Candidate
from ridgeserve.modeling.auto.evidence import Evidence

UNSOLVABLE = 1e3


def descend(evidence: Evidence, candidate: Candidate, evaluations: int, tick: Callable[[], None]) -> Candidate:
    origin, steps = candidate.vector, _step_sizes(candidate, evidence.rows)
    best, left = candidate.at(origin), evaluations

    def objective(move: Floats) -> tuple[float, Floats]:
        nonlocal best, left
        if not left:
            raise StopIteration
        left -= 1
        tick()
        vector = origin + steps * move
        loss, gradient = evidence(candidate.at(vector))
        if not np.isfinite(loss + gradient.sum()):
            return best.loss + UNSOLVABLE, np.zeros_like(move)
        if loss < best.loss:
            best = candidate.at(vector, loss)
        return loss, steps * gradient

    try:
        minimize(
            objective,
            np.zeros(len(origin)),
            jac=True,
            method="L-BFGS-B",
            options={"maxcor": 30, "ftol": 1e-6, "gtol": 1e-2},
        )
    except StopIteration:
        pass
    return best


def _step_sizes(candidate: Candidate, rows: int) -> Floats:
    """Rough inverse roots of the curvature, which L-BFGS would otherwise spend its evaluations finding."""

    def size(share: float) -> float:
        return (1 + share * rows) ** -0.5

    steps = [np.full(2, size(0.08))]
    for part in candidate.parts:
        own = np.full(len(part), size(0.002))
        own[:2] = size(1.5)
        own[2 : 2 + len(part.active)] = size(0.4 / len(part.active))
        steps.append(own)
    return np.concatenate(steps) / size(0.08)
