"""Which axes of a wide table get scales of their own."""

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.modeling.auto.axes import Axis

BINS = 6


def screen(axes: tuple[Axis, ...], targets: Floats, most: int) -> tuple[tuple[Axis, ...], tuple[Axis, ...]]:
    """The axes that alone tell most about the targets, and the others."""
    if len(axes) <= most:
        return axes, ()
    centered = targets - targets.mean(axis=0)
    ranked = sorted(axes, key=lambda axis: -_explained(axis, centered))
    return tuple(ranked[:most]), tuple(ranked[most:])


def _explained(axis: Axis, centered: Floats) -> float:
    """The sum of squares between the axis's bins, beyond what chance would give."""
    bins = axis.column
    if not axis.coded:
        edges = np.quantile(axis.column, np.arange(1, BINS) / BINS)
        bins = np.sign(axis.column[:, None] - edges).sum(axis=1)  # a value on an edge, often 0, has a bin to itself
    _, members, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), centered.shape[1]))
    np.add.at(sums, members, centered)
    return float(np.square(sums).sum(axis=1) @ (1 / sizes) - (len(sizes) - 1) * np.square(centered).sum() / len(bins))
