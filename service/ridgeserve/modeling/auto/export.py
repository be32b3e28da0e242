"""From a candidate to the kernel that `numerics` evaluates."""

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.modeling.auto.candidates import LINEAR, Candidate, Part
from ridgeserve.modeling.auto.pairs import SMOOTHNESS
from ridgeserve.numerics.kernels import Kernel, Term
from ridgeserve.numerics.warp import Warp

# How far a tail goes, in ranges of its feature.
TAIL = 100.0


def to_kernel(candidate: Candidate, levels: tuple[int, ...], intercept: bool) -> Kernel:
    """Scaled to a first term of weight 1."""
    unit = candidate.parts[0].weight
    terms = tuple(_term(part, part.weight / unit, len(levels), intercept) for part in candidate.parts)
    return Kernel(terms, levels)


def _term(part: Part, weight: float, width: int, intercept: bool) -> Term:
    scales, knots, values = np.zeros(width), [np.empty(0)] * width, [np.empty(0)] * width
    for axis in (*part.tuned, *part.others):
        feature, scale = axis.feature, part.scale_of(axis)
        if axis.coded:
            scales[feature] = scale
        elif part.warps(axis):
            lengths = part.lengths(axis) / scale
            scales[feature], knots[feature], values[feature] = scale, axis.knots, np.append(0.0, np.cumsum(lengths))
            if axis.ranked:
                knots[feature], values[feature] = _with_tails(knots[feature], values[feature])
        elif part.family == LINEAR and not intercept:
            scales[feature] = scale / axis.reach
        else:
            scales[feature] = scale / axis.deviation
            if part.family == LINEAR and abs(center := axis.column.mean()) > 3 * axis.deviation:
                # Far from 0, the products would drown the other terms in rounding.
                knots[feature] = axis.knots[[0, -1]]
                values[feature] = knots[feature] - center
    warp = Warp(tuple(knots), tuple(values)) if any(map(len, knots)) else None
    if part.family in SMOOTHNESS:
        return Term("matern", nu=SMOOTHNESS[part.family], weight=weight, scales=scales, warp=warp)
    return Term(part.family, weight=weight, scales=scales, warp=warp)


def _with_tails(knots: Floats, values: Floats) -> tuple[Floats, Floats]:
    """A skewed feature's new rows often pass its range, and a warp's mean slope would throw them far out."""
    span = knots[-1] - knots[0]
    low, high = TAIL * np.minimum(span * (np.diff(values) / np.diff(knots))[[0, -1]], values[-1] - values[0])
    return (
        np.concatenate([[knots[0] - TAIL * span], knots, [knots[-1] + TAIL * span]]),
        np.concatenate([[values[0] - low], values, [values[-1] + high]]),
    )
