"""A kernel being learnt: its shape, and one vector of logarithms for everything else."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ridgeserve.arrays import Floats, Mask
from ridgeserve.modeling.auto.axes import SEGMENTS, Axes
from ridgeserve.modeling.auto.pairs import SMOOTHNESS
from ridgeserve.numerics.kernels import Kernel, Term
from ridgeserve.numerics.warp import Warp

LINEAR = "linear"
# Standard deviations of the Gaussian priors, on logarithms.
LEVEL_SPREAD = 4.0
SCALE_SPREAD = 1.5
RANK_SPREAD = 0.6
BEND_SPREAD = 0.5
KINK_SPREAD = 0.4
BEND_WIDTH = 0.2
LEAST_NOISE = 1e-11


class Shape(NamedTuple):
    """What a term's parameters come to. `lengths` are scaled, and so are `gaps`, one for each category."""

    weight: float
    scales: Floats
    lengths: Floats
    gaps: Floats


@dataclass(frozen=True, eq=False)
class Part:
    """One term. Its parameters are in units of their prior's spread, so that the prior is ½‖parameters‖².

    In order: the weight, a scale for all axes, each axis's own scale, and then the warp of each numeric axis.
    Only `active` axes count, and only `warped` ones may bend.
    """

    family: str
    parameters: Floats
    active: Mask
    warped: Mask

    def __len__(self) -> int:
        return len(self.parameters)


@dataclass(frozen=True, eq=False)
class Candidate:
    """`noise` is log λ, then the log variance that the rows of one group share."""

    parts: tuple[Part, ...]
    noise: Floats
    loss: float = np.inf

    @property
    def vector(self) -> Floats:
        return np.concatenate([self.noise, *(part.parameters for part in self.parts)])

    def at(self, vector: Floats, loss: float = np.inf) -> Self:
        noise, *pieces = np.split(vector, np.cumsum([len(self.noise), *map(len, self.parts)])[:-1])
        parts = tuple(replace(part, parameters=piece) for part, piece in zip(self.parts, pieces, strict=True))
        return type(self)(parts, noise, loss)


class Space:
    """Translates between parameters and kernels on given axes."""

    def __init__(self, axes: Axes) -> None:
        self.axes = axes
        self._width, self._numeric = len(axes), len(axes.numbers)
        self._basis = np.array([_warp_basis(*pair) for pair in zip(axes.plain, axes.ranked, strict=True)])
        self._basis = self._basis.reshape(self._numeric, SEGMENTS, SEGMENTS + 1)

    def start(self, family: str, weight: float = 0.0) -> Part:
        parameters = np.zeros(2 + self._width + (0 if family == LINEAR else self._numeric * (SEGMENTS + 1)))
        parameters[0] = weight / LEVEL_SPREAD
        return Part(family, parameters, np.ones(self._width, bool), np.zeros(self._numeric, bool))

    def shape(self, part: Part) -> Shape:
        weight, common = LEVEL_SPREAD * part.parameters[:2]
        typical = 0.7 / self._width if part.family == "laplacian" else 0.5 / np.sqrt(self._width)
        logs = common + SCALE_SPREAD * part.parameters[2 : 2 + self._width]
        scales = typical * np.exp(np.clip(logs, -25, 10)) * part.active
        lengths = self.axes.plain * scales[: self._numeric, None]
        if part.warped.any():
            bends = part.parameters[2 + self._width :].reshape(self._numeric, -1, 1)
            lengths *= np.exp(np.clip((self._basis @ bends)[..., 0], -15, 15) * part.warped[:, None])
        gaps = 2 * scales[self._numeric :] ** _power(part.family)
        return Shape(float(np.exp(np.clip(weight, -25, 25))), scales, lengths, gaps)

    def pull_back(self, part: Part, shape: Shape, by_weight: float, by_lengths: Floats, by_gaps: Floats) -> Floats:
        """The gradient by a part's parameters, from those by its shape."""
        by_logs = by_lengths * shape.lengths
        by_scales = np.concatenate([by_logs.sum(axis=1), _power(part.family) * by_gaps * shape.gaps])
        levels = LEVEL_SPREAD * np.array([by_weight * shape.weight, by_scales.sum()])
        by_bends = (by_logs[:, None] @ self._basis)[:, 0] * part.warped[:, None]
        return np.concatenate([levels, SCALE_SPREAD * by_scales, by_bends.ravel()])[: len(part)]

    def kernel(self, candidate: Candidate) -> tuple[Kernel, Floats]:
        """The kernel with a first term of weight 1, and the two noise variances on that scale."""
        shapes = [self.shape(part) for part in candidate.parts]
        terms = [
            replace(self._term(part, shape), weight=shape.weight / shapes[0].weight)
            for part, shape in zip(candidate.parts, shapes, strict=True)
        ]
        return Kernel(tuple(terms), self.axes.levels), variances(candidate, shapes) / shapes[0].weight

    def _term(self, part: Part, shape: Shape) -> Term:
        axes, scales = self.axes, shape.scales.copy()
        if part.family == LINEAR:
            scales[: self._numeric] /= axes.reach
            return Term(LINEAR, scales=axes.spread(scales), warp=self._centering(part))
        warped = part.warped & part.active[: self._numeric]
        own = scales[: self._numeric]
        warp = axes.warp(shape.lengths / np.where(warped, own, 1.0)[:, None], warped)
        own /= np.where(warped, 1.0, axes.deviation)
        if part.family in SMOOTHNESS:
            return Term("matern", nu=SMOOTHNESS[part.family], scales=axes.spread(scales), warp=warp)
        return Term(part.family, scales=axes.spread(scales), warp=warp)

    def _centering(self, part: Part) -> Warp | None:
        """A shift for features far from 0, whose products would drown the other terms in rounding."""
        axes = self.axes
        far = np.flatnonzero((np.abs(axes.center) > axes.reach) & part.active[: self._numeric])
        knots, values = [np.empty(0)] * len(axes.levels), [np.empty(0)] * len(axes.levels)
        for axis in far:
            ends = axes.knots[axis][[0, -1]]
            knots[axes.numbers[axis]], values[axes.numbers[axis]] = ends, ends - axes.center[axis]
        return Warp(tuple(knots), tuple(values)) if len(far) else None


def variances(candidate: Candidate, shapes: list[Shape]) -> Floats:
    """λ and the variance within a group. λ stays clear of the rounding in K."""
    return np.exp(np.clip(candidate.noise, -40, 25)) + np.array([LEAST_NOISE * sum(s.weight for s in shapes), 0])


def _power(family: str) -> int:
    return 1 if family == "laplacian" else 2


def _warp_basis(plain: Floats, ranked: Floats) -> Floats:
    """From a warp's parameters to each segment's log stretch: a pull towards ranks, then smooth bends and kinks."""
    basis = np.zeros((SEGMENTS, SEGMENTS + 1))
    count = np.count_nonzero(plain)
    if count > 1:
        shares = ranked[:count] / ranked.sum()
        middles = np.cumsum(shares) - shares / 2
        smooth = np.exp(-0.5 * np.square((middles[:, None] - middles) / BEND_WIDTH))
        values, vectors = np.linalg.eigh(BEND_SPREAD**2 * smooth + KINK_SPREAD**2 * np.eye(count))
        basis[:count, 0] = RANK_SPREAD * np.log(ranked[:count] / plain[:count])
        basis[:count, 1 : count + 1] = vectors * np.sqrt(values)
        basis[:count, 1:] -= shares @ basis[:count, 1:]
    return basis
