"""What Nyström's solvers work on: the rows in blocks, and what they give."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.numerics.parallel import Workers
from ridgeserve.numerics.problem import Problem

FEWEST_BLOCKS, MOST_BLOCKS, USUAL_BLOCK_ROWS = 16, 1_024, 32_768


class Blocks:
    """As the workers keep them, with `offset` taken from the targets. The cuts do not depend on who works."""

    def __init__(self, problem: Problem, offset: Floats, centers: int, workers: Workers) -> None:
        self.problem, self.offset, self.workers, count = problem, offset, workers, len(problem)
        # A block must be worth the m × m sums that it may send back.
        height = max(min(-(-count // FEWEST_BLOCKS), USUAL_BLOCK_ROWS), -(-count // MOST_BLOCKS), 2 * centers)
        shifted = replace(problem, targets=problem.targets - offset)
        self.cuts = [slice(top, top + height) for top in range(0, count, height)]
        self.handles = [workers.keep(shifted.take(cut)) for cut in self.cuts]

    def mask(self, rows: Indices) -> Mask:
        mask = np.zeros(len(self.problem), bool)
        mask[rows] = True
        return mask

    def among(self, chosen: Mask, *others: list[object]) -> list[tuple[object, ...]]:
        """For each block that has chosen rows: the block, which rows those are, and its entry in the other lists."""
        blocks = zip(self.cuts, self.handles, *others, strict=True)
        return [(block, chosen[cut], *rest) for cut, block, *rest in blocks if chosen[cut].any()]


class Solutions(NamedTuple):
    """α as points × (penalties · outputs), and for each λ the intercepts and whether that is the one true minimum."""

    alphas: Floats
    intercepts: Floats
    regular: Mask
