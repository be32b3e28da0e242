"""Learns a kernel for a problem: the sample, the search on it, and the result in the problem's own units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Problem
from ridgeserve.progress import Progress, stepper
from ridgeserve.settings.spec import Effort
from ridgeserve.training.learning.axes import deviations, find_axes, screen, split_vectors
from ridgeserve.training.learning.candidates import Candidate, Part, to_kernel
from ridgeserve.training.learning.sample import draw_sample
from ridgeserve.training.learning.stages import BUDGETS, SMOOTH, Stages

MOST_ROWS = 50_000
MOST_VALUES = 20_000_000
# Past this many axes, the rest share one scale. Fewer will do if trees have ranked them.
MOST_TUNED_AXES, MOST_GAINFUL_AXES = 64, 24
# About how often a row is solved for, by which progress is told.
USUAL_PASSES = 30


class Learnt(NamedTuple):
    """`freedom` is the effective number of parameters that were tuned, and `error` the squared leave-one-out error
    as a share of the targets' variance.
    """

    kernel: Kernel
    penalty: float
    least_penalty: float
    freedom: float
    error: float


def learn_kernel(
    problem: Problem,
    levels: tuple[int, ...],
    *,
    effort: Effort,
    seed: int,
    trends: tuple[int, ...] = (),
    groups: Indices | None = None,
    gains: Floats | None = None,
    vectors: Sequence[Sequence[int]] = (),
    progress: Progress,
) -> Learnt:
    """The features in `trends` are sure of a linear term. Rows with the same value in `groups` are not independent.

    `gains` says how useful each feature is, if that is known. The features of each of `vectors` share one scale.
    """
    budget, random = BUDGETS[effort], np.random.default_rng(seed)
    most = max(min(MOST_ROWS, MOST_VALUES // len(levels)), budget.whole_rows)
    sample = draw_sample(problem, levels, groups, most, random)
    axes = find_axes(sample.features, levels, sample.priors.freedom)
    candidate, freedom, error = Candidate((Part.start(SMOOTH, axes),), np.zeros(2)), 0.0, 1.0
    if axes and deviations(sample.targets).any():
        single, blocks = split_vectors(axes, vectors)
        tuned, others = screen(single, sample.targets, MOST_TUNED_AXES if gains is None else MOST_GAINFUL_AXES, gains)
        stages = Stages(tuned, others + blocks, tuple(axis for axis in tuned if axis.feature in trends), budget)
        tick = stepper(progress, "learning the kernel", budget.steps(USUAL_PASSES) * min(len(sample), budget.rows))
        # The blocks are too small to gain from threads, and with one the result is the same on any number of cores.
        with threadpool_limits(1, "blas"):
            found = stages.run(sample, random, tick)
        candidate, freedom, error = found.candidate, found.freedom, found.error
    kernel, (own, shared) = to_kernel(candidate, levels, problem.intercept), candidate.variances
    unit = sample.unit / candidate.parts[0].weight
    own, shared = unit * (own + sample.priors.least_noise), unit * shared
    # The fit takes rows to be independent, so λ must also hold back what each row shares with its group.
    return Learnt(kernel, own + shared * _group_size(groups), own * sample.priors.least_penalty_share, freedom, error)


def _group_size(groups: Indices | None) -> float:
    """That of a row's group, on average; 0 if every row is alone."""
    if groups is None or (sizes := np.bincount(groups)[groups]).max() == 1:
        return 0.0
    return float(sizes.mean())
