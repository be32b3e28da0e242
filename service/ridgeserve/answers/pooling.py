"""The exact error figures of more rows than fit in memory. The rows wait in a temporary file."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ridgeserve.arrays import Floats, Mask
from ridgeserve.model.class_figures import ClassFigures, areas
from ridgeserve.model.reports import Metrics
from ridgeserve.model.target import Classes, Numbers, Target

# Ranking takes about this many rows at a time.
RANKED_ROWS = 500_000
_SAMPLE_STEP = 100


class Spool:
    """Blocks of columns, each of which can be read back on its own."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._blocks: list[tuple[int, int]] = []
        self.rows = 0

    def add(self, *columns: NDArray[Any]) -> None:
        self._blocks.append((self._file.tell(), len(columns[0])))
        self._file.write(np.column_stack(columns).T.astype(np.float64).tobytes())
        self.rows += len(columns[0])

    def read(self, first: int, count: int = 1) -> Iterator[Floats]:
        """Each block's columns from the `first`, as columns × rows."""
        for start, rows in self._blocks:
            self._file.seek(start + 8 * rows * first)
            yield np.frombuffer(self._file.read(8 * rows * count)).reshape(count, rows)


def pooled_metrics(target: Target, blocks: Iterator[tuple[NDArray[Any], Floats, Floats]], file: IO[bytes]) -> Metrics:
    """A block is the true values or class numbers of some rows, the model's outputs, and their weights."""
    spool, width = Spool(file), target.width
    if isinstance(target, Classes):
        return _class_metrics(target, blocks, spool)
    assert isinstance(target, Numbers)
    for block in blocks:
        spool.add(*block)
    return target.pooled_metrics(
        lambda: ((block[:width].T, block[width:-1].T, block[-1]) for block in spool.read(0, 2 * width + 1))
    )


def _class_metrics(target: Classes, blocks: Iterator[tuple[NDArray[Any], Floats, Floats]], spool: Spool) -> Metrics:
    """All but the log loss and the rankings depend only on the weight of each pair of actual and chosen class."""
    pairs: Counter[int] = Counter()
    surprise, count = 0.0, len(target.classes)
    for block in blocks:
        figures = target.class_figures(*block)
        codes, inverse = np.unique(figures.actual * count + figures.chosen, return_inverse=True)
        pairs.update(dict(zip(codes.tolist(), np.bincount(inverse, figures.weights).tolist(), strict=True)))
        surprise += float(figures.weights @ figures.surprises)
        spool.add(figures.actual, figures.weights, *figures.rankings.values())
    (actual, chosen), weights = np.divmod(list(pairs), count), np.array(list(pairs.values()))
    present = set(actual.tolist())
    ranked = [(at, number) for at, number in enumerate(figures.rankings, 2) if present > {number}]
    found = [areas(_ranges(spool, column, number)) for column, number in ranked]
    auc, precision = np.mean(found, axis=0).tolist() if found else (math.nan, math.nan)
    merged = ClassFigures(actual, chosen, weights, figures.scores, None, figures.positive)
    metrics = target.summary(merged, log_loss=surprise / float(weights.sum()), auc=auc, average_precision=precision)
    metrics.rows = spool.rows
    return metrics


def _ranges(spool: Spool, column: int, number: int) -> Iterator[tuple[Mask, Floats, Floats]]:
    """Whether rows have the class, their ranking and their weights: a range of rankings at a time, from the top."""
    cuts = []
    if spool.rows > RANKED_ROWS:
        sample = np.concatenate([np.sort(ranking)[::_SAMPLE_STEP].copy() for (ranking,) in spool.read(column)])
        cuts = np.unique(np.sort(sample)[:: max(RANKED_ROWS // _SAMPLE_STEP, 1)])[::-1].tolist()
    for high, low in pairwise([math.inf, *cuts, -math.inf]):
        held = []
        for (actual, weights), (ranking,) in zip(spool.read(0, 2), spool.read(column), strict=True):
            within = (low < ranking) & (ranking <= high)
            for is_member in True, False:
                # Tied rows are merged, or one range could hold them all.
                rows = within & ((actual == number) == is_member)
                ranks, inverse = np.unique(ranking[rows], return_inverse=True)
                held.append((np.full(len(ranks), is_member), ranks, np.bincount(inverse, weights[rows])))
        members, ranks, totals = map(np.concatenate, zip(*held, strict=True))
        if len(ranks):
            yield members, ranks, totals
