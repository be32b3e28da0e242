"""Improves a candidate by damped Newton steps, within a number of them so that the time is known ahead."""

import numpy as np
from scipy import linalg

from ridgeserve.arrays import Floats
from ridgeserve.modeling.auto.candidates import Candidate
from ridgeserve.modeling.auto.evidence import Evidence, Judged

# No logarithm moves further in one step.
LONGEST_MOVE = 2.0
# A step that promises less than this much log likelihood, and this much a row, is not worth taking.
LEAST_GAIN, LEAST_GAIN_A_ROW = 0.2, 5e-4


def descend(evidence: Evidence, candidate: Candidate, steps: int) -> Judged:
    best, damping = evidence.judge(candidate, derive=True), 1.0
    for left in reversed(range(steps)):
        curvature = best.curvature
        move = _move(curvature, best.gradient, damping)
        promised = -float(move @ (best.gradient + curvature @ move / 2))
        if promised < LEAST_GAIN + LEAST_GAIN_A_ROW * len(evidence.rows):
            break
        tried = evidence.judge(best.candidate.at(best.candidate.vector + move), derive=left > 0)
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
