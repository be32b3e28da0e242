"""Grids of γ and λ scaled to the data, and their widening when the best value lies at an edge."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.kernels.families.base import Family
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.numerics.problem import Problem
from ridgeserve.settings.plan import Plan

SCALE_ROWS = 2_000
NEIGHBOUR_ROWS = 15


class Grid(NamedTuple):
    """The values center · ratio^step. It grows by `stride` steps while an edge wins by more than `gain`."""

    center: float
    ratio: float
    steps: range
    stride: int
    gain: float
    lowest: float
    highest: float

    def values(self, steps: Sequence[float]) -> list[float]:
        """Rounded, so that a reported value is easy to read and to type again."""
        values = (float(f"{self.center * self.ratio**step:.3g}") for step in steps)
        return [value for value in values if self.lowest <= value <= self.highest]


def walk(grid: Grid, evaluate: Callable[[list[float]], dict[float, float]]) -> dict[float, float]:
    """The score of every value tried. `evaluate` may leave out values that have none."""
    first, last = grid.steps[0], grid.steps[-1]
    scores: dict[float, float] = {}
    fresh = grid.values(grid.steps) or [grid.center]
    while fresh:
        found = evaluate(fresh)
        if scores and not found:
            break
        scores.update(found)
        edge = winning_edge(scores, grid.gain)
        if edge < 0:
            first, fresh = first - grid.stride, grid.values(range(first - grid.stride, first))
        elif edge > 0 or not scores:  # a larger λ can mend an indefinite matrix
            last, fresh = last + grid.stride, grid.values(range(last + 1, last + grid.stride + 1))
        else:
            break
    return scores


def winning_edge(scores: dict[float, float], gain: float) -> int:
    """−1 or 1 if the lowest or the highest value beats all others by the share `gain`, else 0."""
    ordered = [scores[value] for value in sorted(scores)]
    if len(ordered) < 2:
        return 0
    return -1 if ordered[0] < (1 - gain) * min(ordered[1:]) else int(ordered[-1] < (1 - gain) * min(ordered[:-1]))


def gamma_grid(problem: Problem, family: Family, levels: tuple[int, ...], guess: float | None) -> Grid:
    usual = usual_gamma(problem, family, levels)
    lowest, highest = usual * 1e-5, min(usual * 1e7, 1e150)
    if guess is not None:  # more rows than the guess was made on favour a sharper kernel
        return Grid(guess, 2.0, range(2), 1, 2e-3, lowest, highest)
    # Detail that only a sharp kernel sees leaves all wider ones level, so no edge would win and lead there.
    ratio, sharp = family.gamma_ratio, min(_neighbour_gamma(problem, family, levels) / 10, highest)
    last = int(np.log(max(sharp / usual, ratio**2)) / np.log(ratio) + 1e-9)
    return Grid(usual, ratio, range(-2, last + 1), 1, 2e-3, lowest, highest)


def penalty_grid(scale: float, usual: float, rows: int, whole: bool, guess: float | None, least: float) -> Grid:
    """`whole` asks for a fine and wide grid, for solvers to which that costs little."""
    lowest, highest = max(scale * rows * 1e-13, least), scale * rows * 1e3
    if whole:
        return Grid(scale, 10 ** (1 / 3), range(-21, 7), 9, 1e-3, lowest, highest)
    steps = range(-2, 3) if guess is None else range(-1, 2)
    return Grid(min(max(guess or usual, 1.01 * lowest), highest), 3.0, steps, 1, 5e-3, lowest, highest)


@np.errstate(all="ignore")
def usual_gamma(problem: Problem, family: Family, levels: tuple[int, ...]) -> float:
    """The γ that brings the kernel's argument to about 1 for a typical pair of rows."""
    rows = _spread_rows(problem)
    others = rows[np.random.default_rng(0).permutation(len(rows))]
    size = family.measure.sizes(rows, others, np.array(levels) > 0).mean() ** (1 / family.gamma_power)
    return float(f"{1 / size:.3g}") if 1e-150 < size < 1e300 else 1.0


@np.errstate(all="ignore")
def _neighbour_gamma(problem: Problem, family: Family, levels: tuple[int, ...]) -> float:
    """The same for a typical row and its nearest neighbour; 0 for a kernel that is not one of distance."""
    if not family.by_distance:
        return 0.0
    rows = _spread_rows(problem)
    arguments = (
        family.measure.sizes(rows, row, np.array(levels) > 0) for row in rows[:: -(-len(rows) // NEIGHBOUR_ROWS)]
    )
    size = np.median([each.min(where=each > 0, initial=np.inf) for each in arguments])
    return float(size ** (-1 / family.gamma_power))


@np.errstate(all="ignore")
def penalty_scale(plan: Plan, problem: Problem, kernel: Kernel) -> float:
    """The λ at which the penalty and one row's loss weigh about the same."""
    rows = _spread_rows(problem)
    if kernel.is_plain_linear:
        # The weakest feature is the first that a penalty would smother.
        variances = np.where(np.array(kernel.levels) > 0, 1.0, rows.var(axis=0))
        size = variances[variances > 0].min(initial=np.inf)
    else:
        size = np.abs(Gram(kernel, rows[:1]).diagonal(rows)).mean()
    scale = float(size / plan.method.penalty_unit(problem.targets) * problem.weights.mean())
    return scale if 1e-250 < scale < 1e250 else 1.0


def _spread_rows(problem: Problem) -> Floats:
    return problem.features[:: -(-len(problem) // SCALE_ROWS)]
