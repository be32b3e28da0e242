"""Where the training data lies, to mark rows that are far from it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ridgeserve.arrays import Floats, Mask
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.folds import sample_rows
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel

LARGEST, SMALLEST = float(np.finfo(np.float64).max), float(np.finfo(np.float64).smallest_normal)
# The share of ordinary rows that each of the two checks aims to mark at most.
FALSE_ALARMS = 0.003
LEAST_MARGIN = 0.25  # of a feature's range
TAIL_SAMPLE, TAIL_ROWS = 4_000, 20
MOST_PAIRS, BLOCK_PAIRS = 2_500_000, 250_000
FEWEST_PROBES, MOST_PROBES = 100, 1_000


@dataclass(frozen=True, eq=False)
class Extent:
    """A row is far if a feature is outside `low` … `high`, or no point is as similar to it as `least_closest`."""

    low: Floats
    high: Floats
    least_closest: float | None

    def __post_init__(self) -> None:
        if self.low.ndim != 1 or self.low.shape != self.high.shape or (self.low > self.high).any():
            raise ValueError("low and high must each have one value a feature, with low no greater than high")

    @classmethod
    def measure(cls, expansion: Expansion, features: Floats, seed: int) -> Self:
        sample = features[sample_rows(len(features), TAIL_SAMPLE, seed)]
        checked = _used_numbers(expansion.kernel)
        low, high = _bounds(features, sample, int(checked.sum()))
        least_closest = _least_closest(expansion, sample) if expansion.kernel.terms[0].family.by_distance else None
        return cls(np.where(checked, low, -LARGEST), np.where(checked, high, LARGEST), least_closest)

    @property
    def uses_closest(self) -> bool:
        return self.least_closest is not None

    def far(self, rows: Floats, closest: Floats | None) -> Mask:
        """`closest` is each row's largest similarity to a point, as `Expansion.__call__` gives it."""
        least = self.least_closest
        if len(rows) == 1:
            # The usual request: broadcasting and reducing would cost more than the comparisons do.
            row, lonely = rows[0], closest is not None and least is not None and closest.item() < least
            return np.array([lonely or 1 in (row < self.low).tobytes() or 1 in (row > self.high).tobytes()])
        far: Mask = np.logical_or.reduce((rows < self.low) | (rows > self.high), axis=1)
        if closest is not None and least is not None:
            far |= closest < least
        return far


def _used_numbers(kernel: Kernel) -> Mask:
    used = np.zeros(len(kernel.levels), dtype=bool)
    for term in kernel.terms:
        if term.weight:
            used |= True if term.scales is None else term.scales != 0
    return used & (np.array(kernel.levels) == 0)


@np.errstate(over="ignore", invalid="ignore")
def _bounds(features: Floats, sample: Floats, checked: int) -> tuple[Floats, Floats]:
    """The range with a margin, which is wider where the tail is heavy and the rows are few."""
    low, high, ordered = features.min(axis=0), features.max(axis=0), np.sort(sample, axis=0)
    middle = ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2
    least = LEAST_MARGIN * (high - low) + 1e-12 * np.abs(middle)
    # A fresh row passes each end of each range once in n + 1 times: this much too often.
    excess = max(2 * checked / (len(features) + 1) / FALSE_ALARMS, 1.0)
    most = 2 * np.sqrt(len(features))
    below = (middle - low) * (np.minimum(excess ** _tail_index(middle - ordered), most) - 1)
    above = (high - middle) * (np.minimum(excess ** _tail_index(ordered[::-1] - middle), most) - 1)
    return np.fmax(low - np.fmax(below, least), -LARGEST), np.fmin(high + np.fmax(above, least), LARGEST)


def _tail_index(offsets: Floats) -> Floats:
    """Hill's estimate, at most 1, from each feature's descending offsets from its median."""
    top = offsets[: min(len(offsets) // 10, TAIL_ROWS) + 2]
    logs = np.log(np.maximum(top, SMALLEST))
    return np.fmin((logs - logs[-1]).sum(axis=0) / max(len(top) - 1, 1), 1.0)


def _least_closest(expansion: Expansion, sample: Floats) -> float:
    """The similarity at a few times the distance from the loneliest training rows to their nearest other point."""
    term = replace(expansion.kernel.terms[0], weight=1.0)
    gram = Gram(Kernel((term,), expansion.kernel.levels), expansion.points)
    probes = sample[: np.clip(MOST_PAIRS // len(gram.points), FEWEST_PROBES, MOST_PROBES)]
    nearest, typical = _similarities(gram, probes)
    # −log(similarity) grows as this power of the distance. Matérn's falls from 2 to 1 further out.
    power = 1 if term.family.cusped else 2
    nearest = nearest[nearest >= 0]
    if not len(nearest):
        return float(np.exp(-1))
    loneliest = -np.log(max(np.quantile(nearest, FALSE_ALARMS, method="nearest"), SMALLEST))
    stretch = 2 + min(60 / len(probes), 2)
    # In dense data, a gap must also be a fair part of the data's size or of the kernel's length scale.
    least_gap = min(-np.log(max(typical, SMALLEST)) / 4**power, 1.0)
    return max(float(np.exp(-max(loneliest * stretch**power, least_gap))), SMALLEST)


def _similarities(gram: Gram, probes: Floats) -> tuple[Floats, float]:
    """Each probe's largest similarity to a point other than itself (−1 if none), and the mean over all pairs."""
    nearest, total = np.empty(len(probes)), 0.0
    height = max(BLOCK_PAIRS // len(gram.points), 1)
    for top in range(0, len(probes), height):
        block = gram.block(probes[top : top + height])
        block[~(block < 1 - 16 * gram.rounding)] = -1.0
        nearest[top : top + height] = block.max(axis=1)
        total += np.abs(block, out=block).mean(axis=1).sum()
    return nearest, total / len(probes)
