"""Each feature cut into segments. A length for every segment gives the feature both its scale and its warp."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ridgeserve.arrays import Floats

SEGMENTS = 24
# Standard deviations of the Gaussian priors on a segment's log length, by what moves it.
SCALE_SPREAD = 1.5
RANK_SPREAD = 0.6
BEND_SPREAD = 0.5
KINK_SPREAD = 0.4
BEND_WIDTH = 0.2
# A feature is skewed if it correlates less with its own ranks. A normal one has 0.98, an exponential one 0.87.
SKEWED_CORRELATION = 0.94
BINS = 6
VECTOR_COLUMNS = 8


@dataclass(frozen=True, eq=False)
class Axis:
    """A feature that is not constant, and its values in the sample. Only numbers have segments.

    Before any move, a `ranked` axis spaces the values by their ranks, and any other only standardises them.
    `freedom` multiplies the spreads of the priors. An axis of a vector counts for a `share` of a column.
    """

    feature: int
    column: Floats
    coded: bool
    deviation: float
    freedom: float
    ranked: bool = False
    share: float | None = None

    @cached_property
    def unskewed(self) -> "Axis":
        """The axis by ranks if it is skewed, else itself."""
        if self.coded or self.share or len(self.knots) < 3:
            return self
        ranks = np.interp(self.column, self.knots, np.append(0.0, np.cumsum(self._by_rank)))
        skewed = np.corrcoef((self.column - self.knots[0]) / self.deviation, ranks)[0, 1] < SKEWED_CORRELATION
        return replace(self, ranked=True) if skewed else self

    @cached_property
    def reach(self) -> float:
        """How far the values lie from 0, from where a linear term must measure when there is no intercept."""
        return float(np.hypot(self.deviation, self.column.mean()))

    @cached_property
    def knots(self) -> Floats:
        """Every value if there are few. Else quantiles, a little denser in the tails, where values lie far apart."""
        distinct = np.unique(self.column)
        if len(distinct) <= SEGMENTS + 1:
            return distinct
        even = np.linspace(0, 1, SEGMENTS + 1)
        shares = (even + (1 - np.cos(np.pi * even)) / 2) / 2
        return np.unique(np.quantile(np.concatenate([self.column, distinct]), shares, method="nearest"))

    @cached_property
    def _by_value(self) -> Floats:
        return np.diff(self.knots) / self.deviation

    @cached_property
    def _by_rank(self) -> Floats:
        ordered = np.sort(self.column)
        ranks = np.searchsorted(ordered, self.knots, "left") + np.searchsorted(ordered, self.knots, "right")
        return np.diff(ranks) / float(np.interp(ordered, self.knots, ranks).std())

    @cached_property
    def moves(self) -> tuple[Floats, Floats]:
        """The ways to change the log lengths, segments × moves, and the spread of each one's prior.

        The first scales the whole axis, the second pulls it towards ranks, and the rest go from bends to kinks.
        """
        if self.coded or (count := len(self.knots) - 1) == 1:
            return np.ones((1, 1)), np.array([self.freedom * SCALE_SPREAD])
        shares = self._by_rank / self._by_rank.sum()
        middles = np.cumsum(shares) - shares / 2
        smooth = np.exp(-0.5 * np.square((middles[:, None] - middles) / BEND_WIDTH))
        centering = np.eye(count) - shares
        values, vectors = np.linalg.eigh(
            centering @ (BEND_SPREAD**2 * smooth + KINK_SPREAD**2 * np.eye(count)) @ centering.T
        )
        to_ranks = np.log(self._by_rank / self._by_value)
        moves = np.column_stack([np.ones(count), to_ranks, count**0.5 * vectors[:, :0:-1]])
        return moves, self.freedom * np.concatenate([[SCALE_SPREAD, RANK_SPREAD], np.sqrt(values[:0:-1] / count)])

    def lengths(self, amounts: Floats) -> Floats:
        """After the first moves are made by these amounts."""
        start = self._by_rank if self.ranked else self._by_value
        return start * np.exp(np.clip(self.moves[0][:, : len(amounts)] @ amounts, -30, 20))

    def coverage(self, values: Floats) -> Floats:
        """values × segments: how much of each segment lies below the value, less its mean over the values."""
        shares = np.clip((values[:, None] - self.knots[:-1]) / np.diff(self.knots), 0, 1)
        return shares - shares.mean(axis=0)


def find_axes(features: Floats, levels: tuple[int, ...], freedom: float = 1.0) -> tuple[Axis, ...]:
    return tuple(
        Axis(feature, features[:, feature], levels[feature] > 0, deviation, freedom)
        for feature, deviation in enumerate(deviations(features).tolist())
        if deviation > 0
    )


def split_vectors(
    axes: tuple[Axis, ...], vectors: Sequence[Sequence[int]]
) -> tuple[tuple[Axis, ...], tuple[Axis, ...]]:
    """The single axes, and those of vectors. A vector has one unit, in which it weighs as much as a few columns."""
    by_feature, joined = {axis.feature: axis for axis in axes}, []
    for vector in vectors:
        own = [by_feature.pop(feature) for feature in vector if feature in by_feature]
        share = min(VECTOR_COLUMNS / max(len(own), 1), 1.0)
        unit = math.hypot(*(axis.deviation for axis in own)) / max(share * len(own), 1) ** 0.5
        joined += [replace(axis, deviation=unit, share=share) for axis in own]
    return tuple(by_feature.values()), tuple(joined)


def deviations(columns: Floats) -> Floats:
    """Standard deviations whose squares neither overflow nor vanish; exactly 0 for a constant."""
    shifted = columns - columns[0]
    sizes = np.abs(shifted).max(axis=0)
    return sizes * (shifted / np.where(sizes > 0, sizes, 1.0)).std(axis=0)


def screen(
    axes: tuple[Axis, ...], targets: Floats, most: int, gains: Floats | None = None
) -> tuple[tuple[Axis, ...], tuple[Axis, ...]]:
    """The axes of the greatest gains, or else those that alone tell most about the targets; and the others."""
    if len(axes) <= most:
        return axes, ()
    centered = targets - targets.mean(axis=0)
    ranked = sorted(axes, key=lambda axis: -(_explained(axis, centered) if gains is None else gains[axis.feature]))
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
