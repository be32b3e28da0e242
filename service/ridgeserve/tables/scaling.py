"""Weighted statistics in which a weight of 2 equals a doubled row."""

import math

import numpy as np

from ridgeserve.arrays import Floats


def mean_and_deviation(values: Floats, shares: Floats) -> tuple[float, float]:
    """`shares` are weights that sum to 1. The deviation of a constant is exactly 0."""
    # A power of two rescales exactly, and keeps the squares from overflowing or vanishing.
    exponent = math.frexp(max(-values.min(), values.max()))[1]
    work = np.ldexp(values, -exponent)
    # Measuring from one of the values keeps the digits in which timestamps differ.
    anchor = float(work[shares.argmax()])
    work -= anchor
    shift = float(shares @ work)
    work -= shift
    work *= work
    return math.ldexp(anchor + shift, exponent), math.ldexp(math.sqrt(shares @ work), exponent)


def weighted_median(values: Floats, weights: Floats) -> float:
    """Of the values that are not NaN; 0 if there are none."""
    counted = ~np.isnan(values) & (weights > 0)
    if not counted.any():
        return 0.0
    values, weights = values[counted], weights[counted]
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    lower, upper = np.searchsorted(reached, reached[-1] / 2 * np.array([1 - 1e-10, 1 + 1e-10]))
    return float(values[order[lower]] / 2 + values[order[upper]] / 2)
