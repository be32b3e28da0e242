"""The rows that a kernel is learnt on: a bounded sample, with copies merged and the targets on one scale."""

from dataclasses import dataclass

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.modeling.auto.axes import deviations
from ridgeserve.numerics.problem import Problem


@dataclass(frozen=True, eq=False)
class Sample:
    """Weights have a mean of 1, and are the problem's over `unit`. The problem's row `origins[i]` is in row `merged[i]`."""

    features: Floats
    targets: Floats
    weights: Floats
    groups: Indices
    intercept: bool
    unit: float
    origins: Indices
    merged: Indices

    def __len__(self) -> int:
        return len(self.features)


def draw_sample(problem: Problem, groups: Indices | None, most: int, random: np.random.Generator) -> Sample:
    origins = np.sort(random.choice(len(problem), min(most, len(problem)), replace=False))
    drawn = problem.take(origins)
    _, first, merged = np.unique(drawn.features, axis=0, return_index=True, return_inverse=True)
    shares = np.maximum(drawn.weights / drawn.weights.max(), 1e-12)
    totals = np.bincount(merged, shares)
    targets = np.column_stack([np.bincount(merged, shares * column) / totals for column in _even_targets(drawn).T])
    weights = totals / np.bincount(merged)
    unit = float(weights.mean() * drawn.weights.max())
    own_groups = np.arange(len(first)) if groups is None else groups[origins[first]]
    return Sample(
        drawn.features[first], targets, weights / weights.mean(), own_groups, problem.intercept, unit, origins, merged
    )


def _even_targets(problem: Problem) -> Floats:
    """Each target with a mean square of 1. Class indicators keep their sizes, or a rare class would count most."""
    targets = problem.targets - problem.offset
    if (np.abs(problem.targets) == 1).all():
        return targets
    sizes = deviations(np.vstack([targets, -targets]))
    return targets / np.where(sizes > 0, sizes, 1.0)
