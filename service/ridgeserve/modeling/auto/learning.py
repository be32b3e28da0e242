"""Learns a kernel for a problem."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from ridgeserve.arrays import Indices
from ridgeserve.modeling.auto.axes import Axes, deviations
from ridgeserve.modeling.auto.candidates import LINEAR, Candidate, Space
from ridgeserve.modeling.auto.descent import descend
from ridgeserve.modeling.auto.evidence import TYPICAL_NOISE, Block, Evidence
from ridgeserve.modeling.auto.sample import draw_sample
from ridgeserve.numerics.kernels import Kernel, Term
from ridgeserve.numerics.problem import Problem

Effort = Literal["fast", "normal", "best"]


class Learnt(NamedTuple):
    """`optimism` multiplies the squared leave-one-out residuals of the rows in `tuned_on`."""

    kernel: Kernel
    penalty: float
    optimism: float
    tuned_on: Indices
    least_penalty: float


def learn_kernel(
    problem: Problem,
    levels: tuple[int, ...],
    *,
    effort: Effort,
    seed: int,
    trends: tuple[int, ...] = (),
    groups: Indices | None = None,
    progress: Callable[[str, float], None],
) -> Learnt:
    random = np.random.default_rng(seed)
    sample = draw_sample(problem, groups, {"fast": 400, "normal": 800, "best": 1500}[effort], random)
    used = np.flatnonzero(deviations(sample.features))
    if len(sample) < 4 or not deviations(sample.targets).any():
        scales = np.divide(
            len(levels) ** -0.5,
            deviations(sample.features),
            out=np.zeros(len(levels)),
            where=deviations(sample.features) > 0,
        )
        return Learnt(
            Kernel((Term("matern", scales=scales),), levels), sample.unit / 10, 1.0, used[:0], sample.unit / 1e3
        )
    space = Space(Axes(sample.features, levels, used, problem.intercept))

    def tune(rows: Indices, done: float) -> Candidate:
        evidence = Evidence(space, [Block(sample, space.axes, rows)])
        found = []
        for family in ("laplacian", "matern32"):
            part = space.start(family)
            parts = (replace(part, warped=~part.warped), *([space.start(LINEAR)] if trends else []))
            start = Candidate(parts, np.full(2, TYPICAL_NOISE))
            found.append(descend(evidence, start, 25, lambda: progress("learning the kernel", done)))
        return min(found, key=lambda candidate: candidate.loss)

    rows = random.permutation(len(sample))
    half = len(rows) // 2
    best, nested = tune(rows, 0.0), tune(rows[:half], 0.8)
    whole = Evidence(space, [Block(sample, space.axes, rows)])
    optimism = (whole.residuals(nested)[half:].sum() / whole.residuals(best)[half:].sum()) ** (2 / 3)
    kernel, noise = space.kernel(best)
    penalty = float(noise[0]) * sample.unit
    return Learnt(kernel, penalty, max(float(optimism), 1.0), sample.origins, penalty / 10)
