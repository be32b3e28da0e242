"""The rows that a kernel is learnt on: a bounded sample, with copies merged and the targets on one scale."""

from dataclasses import dataclass, replace

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.modeling.auto.axes import deviations
from ridgeserve.modeling.auto.trust import CLASSES, QUANTITIES, Trust, has_classes
from ridgeserve.modeling.tuning.copies import find_copies, merge_copies
from ridgeserve.numerics.problem import Problem

# Lighter rows count as this share of the heaviest, to keep the blocks well conditioned.
LEAST_WEIGHT = 1e-8


@dataclass(frozen=True, eq=False)
class Sample:
    """Weights have a mean of 1, and `unit` in the problem. Row `origins[i]` there is row `merged[i]` here."""

    features: Floats
    targets: Floats
    weights: Floats
    groups: Indices
    intercept: bool
    trust: Trust
    unit: float
    origins: Indices
    merged: Indices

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
        trust=CLASSES if has_classes(problem) else QUANTITIES,
        unit=float(distinct.weights.mean() * drawn.weights.max()),
        origins=origins,
        merged=merged,
    )


def target_sizes(problem: Problem) -> Floats:
    """Each target's root mean square. Class indicators share one, or a rare class would count most."""
    targets = problem.targets - problem.offset
    both_ways = np.vstack([targets, -targets])
    sizes = deviations(both_ways.reshape(-1, 1) if has_classes(problem) else both_ways)
    return np.where(sizes > 0, sizes, 1.0)
