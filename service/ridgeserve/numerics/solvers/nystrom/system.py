"""What Nyström's solvers work on: the rows in blocks, and what they give."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.numerics.parallel import Step, Workers
from ridgeserve.numerics.problem import Problem

FEWEST_BLOCKS, MOST_BLOCKS, USUAL_BLOCK_ROWS = 16, 1_024, 32_768


class Blocks:
    """As the workers keep them, with `offset` taken from the targets. The cuts do not depend on who works."""

    def __init__(self, problem: Problem, offset: Floats, centers: int, workers: Workers) -> None:
        self.problem, self.offset, self.workers = problem, offset, workers
        self.rows = count = len(problem)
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

    def total(
        self,
        function: Callable[..., Floats],
        shared: tuple[object, ...],
        chosen: Mask,
        step: Step,
        *others: list[object],
    ) -> Floats:
        """The sum over the blocks of the function of `shared` and of what `among` gives."""
        return self.workers.total(function, [(*shared, *part) for part in self.among(chosen, *others)], step)


class Streamed(NamedTuple):
    """Rows that are too many to hold. Each of the `readers` is called, by a worker, for some blocks of them."""

    readers: list[object]
    rows: int
    weight: float


class StreamedBlocks(Blocks):
    """Sums are over all the streamed rows. `problem` is a fair sample of them, weighted to stand for them all."""

    def __init__(self, streamed: Streamed, sample: Problem, offset: Floats, workers: Workers) -> None:
        self.problem = replace(sample, weights=sample.weights * (streamed.weight / sample.weights.sum()))
        self.offset, self.workers, self.rows, self.handles = offset, workers, streamed.rows, streamed.readers

    def total(
        self,
        function: Callable[..., Floats],
        shared: tuple[object, ...],
        chosen: Mask,
        step: Step,
        *others: list[object],
    ) -> Floats:
        assert chosen.all()
        readers = zip(self.handles, *others, strict=True)
        return self.workers.total(_read_total, [(function, list(shared), self.offset, *each) for each in readers], step)


def _read_total(
    function: Callable[..., Floats],
    shared: list[object],
    offset: Floats,
    read: Callable[[], Iterable[Problem]],
    *rest: object,
) -> Floats:
    blocks = (replace(block, targets=block.targets - offset) for block in read())
    return reduce(iadd, (function(*shared, block, np.ones(len(block), bool), *rest) for block in blocks))


class Solutions(NamedTuple):
    """α as points × (penalties · outputs), and for each λ the intercepts and whether that is the one true minimum."""

    alphas: Floats
    intercepts: Floats
    regular: Mask
