"""The rows that a kernel is learnt on: a bounded sample, with copies merged and the targets on one scale."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.problem import Problem
from ridgeserve.training.copies import find_copies, merge_copies
from ridgeserve.training.learning.axes import deviations

# Lighter rows count as this share of the heaviest, to keep the blocks well conditioned.
LEAST_WEIGHT = 1e-8


class Priors(NamedTuple):
    """`least_noise` is a share of the targets' variance, and `freedom` multiplies the spread of every axis's priors.

    Validation may lower the learnt λ to `least_penalty_share` of it. An even mean of the finalists is let off
    `even_bonus` of its squared error. With `seeks_detail`, a fine term is tried and a large table's kernel polished;
    classes gained nothing by either.
    """

    least_noise: float
    freedom: float
    least_penalty_share: float
    even_bonus: float
    seeks_detail: bool


# A λ far below the one learnt can only look better through rows that are nearly copies of each other.
QUANTITIES = Priors(0.0, 1.0, 1 / 30, 0.0, seeks_detail=True)
# Classes would pass for a noiseless step, and be parted with no margin by warps that follow a few rows.
CLASSES = Priors(0.1, 0.45, 1 / 3, 0.05, seeks_detail=False)


def has_classes(problem: Problem) -> bool:
    return bool((np.abs(problem.targets) == 1).all())


@dataclass(frozen=True, eq=False)
class Sample:
    """Weights have a mean of 1, and `unit` in the problem."""

    features: Floats
    targets: Floats
    weights: Floats
    groups: Indices
    intercept: bool
    priors: Priors
    unit: float

    def __len__(self) -> int:
        return len(self.features)


def draw_sample(
    problem: Problem, levels: tuple[int, ...], groups: Indices | None, most: int, random: np.random.Generator
) -> Sample:
    """Copies become one row of their mean weight: left apart, they would pass for proof that there is no noise."""
    origins = np.sort(random.choice(len(problem), min(most, len(problem)), replace=False))
    drawn = problem.take(origins)
    shares = np.maximum(drawn.weights / drawn.weights.max(), LEAST_WEIGHT)
    copies = find_copies(drawn, levels)
    merged = np.arange(len(drawn)) if copies is None else copies
    targets = (drawn.targets - drawn.offset) / target_sizes(drawn)
    distinct = merge_copies(replace(drawn, targets=targets, weights=shares), merged)
    weights = distinct.weights / np.bincount(merged)
    first = origins[np.unique(merged, return_index=True)[1]]
    return Sample(
        features=distinct.features,
        targets=distinct.targets,
        weights=weights / weights.mean(),
        groups=first if groups is None else groups[first],
        intercept=problem.intercept,
        priors=CLASSES if has_classes(problem) else QUANTITIES,
        unit=float(distinct.weights.mean() * drawn.weights.max()),
    )


def target_sizes(problem: Problem) -> Floats:
    """Each target's root mean square. Class indicators share one, or a rare class would count most."""
    targets = problem.targets - problem.offset
    both_ways = np.vstack([targets, -targets])
    sizes = deviations(both_ways.reshape(-1, 1) if has_classes(problem) else both_ways)
    return np.where(sizes > 0, sizes, 1.0)
