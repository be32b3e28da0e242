"""A kernel being learnt: its terms, and one vector of logarithms for all that can change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.kernels.families.base import Family
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.numerics.kernels.warp import Warp
from ridgeserve.training.learning.axes import Axis

# The Gaussian prior on the logarithm of a weight, a noise variance or a term's common scale.
LEVEL_SPREAD = 4.0
TYPICAL_NOISE = 0.1
# λ stays above this share of K's diagonal, clear of its rounding.
LEAST_NOISE = 1e-11
# How far a tail goes, in ranges of its feature.
TAIL = 100.0


@dataclass(frozen=True, eq=False)
class Part:
    """One term. `levels` are the logarithms of its weight and of a scale common to its axes.

    An axis in `tuned` makes its first moves by the amounts given there; those in `others` only follow the scale.
    """

    family: Family
    levels: Floats
    tuned: Mapping[Axis, Floats]
    others: tuple[Axis, ...]
    typical_scale: float

    @classmethod
    def start(cls, family: Family, tuned: Sequence[Axis], others: Sequence[Axis] = ()) -> Self:
        width = max(sum(axis.share or 1 for axis in (*tuned, *others)), 1)
        scale = 0.5 / width if family.measure.power == 1 else 0.4 / width**0.5
        return cls(family, np.zeros(2), {axis: np.zeros(1) for axis in tuned}, tuple(others), scale)

    @property
    def weight(self) -> float:
        return _exp(self.levels[0])

    @property
    def scale(self) -> float:
        return self.typical_scale * _exp(self.levels[1])

    @property
    def power(self) -> int:
        """What is summed over the axes grows with this power of their scales."""
        return self.family.measure.power

    def scale_of(self, axis: Axis) -> float:
        return self.scale * _exp(self.tuned[axis][0]) if axis in self.tuned else self.scale

    def warps(self, axis: Axis) -> bool:
        return axis.ranked or len(self.tuned.get(axis, ())) > 1

    def lengths(self, axis: Axis) -> Floats:
        """Of the axis's segments, with every scale applied."""
        return self.scale * axis.lengths(self.tuned.get(axis, np.zeros(1)))

    def weighted(self, share: float) -> Self:
        return replace(self, levels=self.levels + np.array([np.log(share), 0]))

    def with_moves(self, counts: Mapping[Axis, int]) -> Self:
        """These axes get at most so many moves each: 1 for no warp, and 0 to leave the term."""
        tuned = {}
        for axis, amounts in self.tuned.items():
            if count := min(counts.get(axis, len(amounts)), len(axis.moves[1])):
                tuned[axis] = np.append(amounts, np.zeros(count))[:count]
        return replace(self, tuned=tuned)


@dataclass(frozen=True, eq=False)
class Candidate:
    """`noise` has the logarithms of λ and of the variance that a group's rows share, over TYPICAL_NOISE."""

    parts: tuple[Part, ...]
    noise: Floats

    @cached_property
    def vector(self) -> Floats:
        return np.concatenate([self.noise, *(v for part in self.parts for v in (part.levels, *part.tuned.values()))])

    @cached_property
    def spreads(self) -> Floats:
        """Of the prior on `vector`, which is centred on 0."""
        spreads = np.full(len(self.vector), LEVEL_SPREAD)
        for _, axis, places in self.places():
            if axis:
                spreads[places] = axis.moves[1][: len(places)]
        return spreads

    @property
    def variances(self) -> tuple[float, float]:
        """λ, and the variance within a group."""
        own, shared = (TYPICAL_NOISE * _exp(value) for value in self.noise)
        return own + LEAST_NOISE * sum(part.weight for part in self.parts), shared

    def with_moves(self, counts: Mapping[Part, Mapping[Axis, int]]) -> Self:
        return replace(self, parts=tuple(part.with_moves(counts.get(part, {})) for part in self.parts))

    def places(self) -> Iterator[tuple[Part, Axis | None, Indices]]:
        """Where `vector` holds each part's levels, and then the amounts of each of its axes."""
        start = len(self.noise)
        for part in self.parts:
            for axis, values in ((None, part.levels), *part.tuned.items()):
                yield part, axis, start + np.arange(len(values))
                start += len(values)

    def at(self, vector: Floats) -> Self:
        values = {(part, axis): vector[places] for part, axis, places in self.places()}
        parts = (
            replace(part, levels=values[part, None], tuned={axis: values[part, axis] for axis in part.tuned})
            for part in self.parts
        )
        return type(self)(tuple(parts), vector[: len(self.noise)])


def _exp(value: float) -> float:
    return float(np.exp(min(max(value, -40), 25)))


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
                knots[feature], values[feature] = with_tails(knots[feature], values[feature])
        elif part.family.additive and not intercept:
            scales[feature] = scale / axis.reach
        else:
            scales[feature] = scale / axis.deviation
            if part.family.additive and abs(center := axis.column.mean()) > 3 * axis.deviation:
                # Far from 0, the products would drown the other terms in rounding.
                knots[feature] = axis.knots[[0, -1]]
                values[feature] = knots[feature] - center
    warp = Warp(tuple(knots), tuple(values)) if any(map(len, knots)) else None
    return Term(part.family, weight=weight, scales=scales, warp=warp)


def with_tails(knots: Floats, values: Floats) -> tuple[Floats, Floats]:
    """A skewed feature's new rows often pass its range, and a warp's mean slope would throw them far out."""
    span = knots[-1] - knots[0]
    low, high = TAIL * np.minimum(span * (np.diff(values) / np.diff(knots))[[0, -1]], values[-1] - values[0])
    return (
        np.concatenate([[knots[0] - TAIL * span], knots, [knots[-1] + TAIL * span]]),
        np.concatenate([[values[0] - low], values, [values[-1] + high]]),
    )
