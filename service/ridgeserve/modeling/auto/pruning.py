"""Takes out the warps and axes that do not pay for their time in serving."""

import numpy as np

from ridgeserve.modeling.auto.axes import Axis
from ridgeserve.modeling.auto.candidates import Candidate, Part
from ridgeserve.modeling.auto.evidence import Evidence, Judged

# A warp must raise the log evidence by this much, and this much a row.
WARP_PRICE, WARP_PRICE_A_ROW = 1.0, 5e-4
# An axis is idle if its scale is small and the data say next to nothing about it.
IDLE_SCALE, IDLE_INFORMATION = 0.3, 0.1
# The share by which dropping all idle axes may raise the squared error.
IDLE_TOLERANCE = 3e-3


def without_weak_warps(judged: Judged) -> Candidate:
    """By each warp's Bayes factor: the prior's density at no warp over the posterior's (Savage and Dickey)."""
    candidate, price = judged.candidate, WARP_PRICE + WARP_PRICE_A_ROW * len(judged.errors)
    spreads = candidate.spreads
    covariance = np.linalg.inv(judged.curvature * spreads * spreads[:, None])
    counts: dict[Part, dict[Axis, int]] = {part: {} for part in candidate.parts}
    for part, axis, places in candidate.places():
        if axis and len(bends := places[1:]):
            own, amounts = covariance[np.ix_(bends, bends)], candidate.vector[bends] / spreads[bends]
            if (amounts @ np.linalg.solve(own, amounts) + np.linalg.slogdet(own)[1]) / 2 < price:
                counts[part][axis] = 1
    return candidate.with_moves(counts)


def without_idle_axes(evidence: Evidence, judged: Judged) -> Candidate:
    candidate = judged.candidate
    counts: dict[Part, dict[Axis, int]] = {part: {} for part in candidate.parts}
    for part, axis, places in candidate.places():
        if axis and part.scale_of(axis) < IDLE_SCALE and judged.information[places[0], places[0]] < IDLE_INFORMATION:
            counts[part][axis] = 0
    counts = {part: idle for part, idle in counts.items() if 0 < len(idle) < len(part.tuned)}
    if not counts:
        return candidate
    lean = evidence.judge(candidate.with_moves(counts))
    return lean.candidate if lean.error <= judged.error * (1 + IDLE_TOLERANCE) < np.inf else candidate
