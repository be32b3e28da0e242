"""How hard each row is to predict, judged from its neighbours' errors and from how far off they are."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.kernels.families.distances import RBF
from ridgeserve.numerics.kernels.fused import Fused
from ridgeserve.numerics.kernels.gram import TILE_VALUES
from ridgeserve.numerics.kernels.kernel import Kernel

# Stands for a squared distance that overflowed, and for a point that must not be counted.
FARTHEST = 1e300
MOST_POINTS = 2_000
FEWEST_POINTS = 200
MOST_POINT_VALUES = 100_000
NEIGHBOURS = 32
CLOSE_NEIGHBOURS = 4
# Added to both signs, each of mean 1, so that exact neighbours or a repeated row cannot promise an error of 0.
CUSHION = 0.1
CANDIDATE_POWERS = np.array(list(product(np.linspace(0, 1.2, 7), np.linspace(0, 1.5, 7))))
# The log likelihood that a power of 1 must gain. It keeps small tables near a constant width.
POWER_PRICE = 4.0


class Neighbours:
    """The squared distance is the weighted mean of what each term measures before its formula is applied.

    Between close rows that behaves like k(x,x) + k(z,z) − 2k(x,z), but it does not level off further out.
    Inner-product terms count by Euclidean distance, since cosine and sigmoid cannot tell near from far.
    """

    def __init__(self, kernel: Kernel, points: Floats) -> None:
        terms = [term for term in kernel.terms if term.weight] or kernel.terms[:1]
        total = sum(abs(term.weight) for term in terms)
        distances = [
            replace(
                term,
                family=term.family if term.family.by_distance else RBF(),
                weight=abs(term.weight) / total if total else 1.0,
            )
            for term in terms
        ]
        self._fused, self._count = Fused(distances, kernel.levels, points, plain=True), len(points)

    def squared_distances(self, rows: Floats) -> Floats:
        self._fused.fill(total := np.empty((len(rows), self._count)), rows)
        return np.fmin(np.abs(total, out=total), FARTHEST, out=total)

    def nearest(self, rows: Floats, count: int, identities: Indices | None = None) -> tuple[Indices, Floats]:
        """Each row's `count` nearest points and their distances, nearest first.

        With `identities`, the points are the first of the rows, and a row passes over those of its own identity.
        """
        chosen, distances = np.empty((len(rows), count), dtype=np.intp), np.empty((len(rows), count))
        height = max(TILE_VALUES // self._count, 1)
        for top in range(0, len(rows), height):
            band = slice(top, top + height)
            squared = self.squared_distances(rows[band])
            if identities is not None:
                squared[identities[band, None] == identities[: self._count]] = FARTHEST
            lines = np.arange(len(squared))[:, None]
            near = np.argpartition(squared, count - 1, axis=1)[:, :count]
            chosen[band] = near[lines, squared[lines, near].argsort(axis=1)]
            distances[band] = squared[lines, chosen[band]]
        return chosen, np.sqrt(distances)


class Assessment(NamedTuple):
    """`scale` is rows × outputs, in no unit. `remoteness` rises from 0 among the data to 1 far from it."""

    scale: Floats
    remoteness: Floats


@dataclass(frozen=True, eq=False)
class Difficulty:
    """scale(x) = (the neighbours' mean error)^a · (the distance to the closest few)^b.

    `errors` are those of `points`, relative to their mean, and `powers` holds a and b for each output.
    A row is remote in part when no point is within `reach`, and fully from `horizon` further on.
    """

    points: Floats
    errors: Floats
    powers: Floats
    spacing: float
    reach: float
    horizon: float

    def __post_init__(self) -> None:
        if self.points.ndim != 2 or self.errors.ndim != 2 or not len(self.points) == len(self.errors) > 0:
            raise ValueError("points and errors must be matrices with the same number of rows, at least one")
        if self.powers.shape != (self.errors.shape[1], 2):
            raise ValueError("powers must have two values for each output")
        if (self.errors < 0).any() or self.reach < 0 or min(self.spacing, self.horizon) <= 0:
            raise ValueError("errors and reach cannot be negative, and spacing and horizon must be positive")

    @classmethod
    def learn(cls, kernel: Kernel, rows: Floats, errors: Floats, weights: Floats) -> tuple[Self, Floats]:
        """From rows in random order and their absolute errors. Also gives each row's scale, judged without it."""
        kept = max(min(MOST_POINTS, MOST_POINT_VALUES // rows.shape[1]), FEWEST_POINTS)
        points, mean = rows[:kept].copy(), errors.mean(axis=0)
        errors = errors / np.where(mean > 0, mean, 1.0)
        neighbours = Neighbours(kernel, points)
        chosen, distances = neighbours.nearest(rows, _neighbour_count(points), _identities(rows, errors))
        counted = distances < np.sqrt(FARTHEST)
        distances[~counted] = 0.0

        spacing = float(distances[:, :CLOSE_NEIGHBOURS].mean()) or 1.0
        reach = float(np.quantile(distances[:, 0], 0.99, method="higher"))
        horizon = _horizon(kernel, neighbours.squared_distances(points[:32]))
        noise = np.column_stack([_noise(np.where(counted, column[chosen], 1.0)) for column in errors.T])
        sparsity = _sparsity(distances, spacing, reach + horizon)
        powers = np.array([_powers(*pair, sparsity, weights) for pair in zip(errors.T, noise.T, strict=True)])
        learnt = cls(points, errors[:kept].copy(), powers, spacing, reach, horizon)
        return learnt, learnt._scale(noise, sparsity)

    def assess(self, kernel: Kernel, rows: Floats) -> Assessment:
        if kernel not in self._bound:
            self._bound[kernel] = Neighbours(kernel, self.points)
        chosen, distances = self._bound[kernel].nearest(rows, _neighbour_count(self.points))
        noise = _noise(self.errors.T[:, chosen]).T
        sparsity = _sparsity(distances, self.spacing, self.reach + self.horizon)
        beyond = np.minimum(np.maximum(distances[:, 0] - self.reach, 0.0), self.horizon)
        return Assessment(self._scale(noise, sparsity), np.square(beyond / self.horizon))

    @cached_property
    def _bound(self) -> dict[Kernel, Neighbours]:
        return {}

    def _scale(self, noise: Floats, sparsity: Floats) -> Floats:
        return noise ** self.powers[:, 0] * sparsity[:, None] ** self.powers[:, 1]


def _neighbour_count(points: Floats) -> int:
    return max(min(NEIGHBOURS, len(points) // 4), 1)


def _identities(rows: Floats, errors: Floats) -> Indices:
    """Equal for copies of a row. A repeated measurement has its own error, and is a fair neighbour."""
    table = np.ascontiguousarray(np.hstack([rows, errors.round(6)]))
    return np.unique(table.view(f"V{table[0].nbytes}").ravel(), return_inverse=True)[1]


def _noise(errors: Floats) -> Floats:
    """The mean over neighbours, which are the last axis, with nearer ones counting more."""
    shares = np.arange(errors.shape[-1], 0, -1.0)
    return errors @ (shares / shares.sum()) + CUSHION


def _sparsity(distances: Floats, spacing: float, limit: float) -> Floats:
    return np.minimum(distances[:, :CLOSE_NEIGHBOURS].mean(axis=1), limit) / spacing + CUSHION


def _horizon(kernel: Kernel, squared_distances: Floats) -> float:
    """The data's own size, or the kernel's length scale if that is shorter: past it, the model knows nothing."""
    size = float(np.sqrt(squared_distances.mean())) or 1.0
    return min(size, 1.0) if any(term.family.by_distance for term in kernel.terms) else size


def _powers(errors: Floats, noise: Floats, sparsity: Floats, weights: Floats) -> Floats:
    """The most likely powers, if errors follow a Laplace distribution of that scale."""
    if not errors.any():
        return np.zeros(2)
    shares = weights / weights.sum()
    log_scales = CANDIDATE_POWERS @ np.log([noise, sparsity])
    loss = np.log(np.exp(-log_scales) @ (shares * errors)) + log_scales @ shares
    price = POWER_PRICE * CANDIDATE_POWERS.sum(axis=1) * (shares @ shares)
    return CANDIDATE_POWERS[np.argmin(loss + price)]
