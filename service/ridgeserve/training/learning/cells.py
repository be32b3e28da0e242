"""Finding the few features whose combined values, cut into cells, explain the most of some residuals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ridgeserve.arrays import Floats

BIN_COUNTS = (2, 4, 8, 16, 40)
MOST_FEATURES_TRIED, MOST_FEATURES_COMBINED = 16, 5
MOST_COMBINATIONS = 2_000_000
# A cell's mean is shrunk as if it had this many more rows, all 0.
SHRINKAGE = 8


class Cut(NamedTuple):
    """One feature in bins: its own values if they are few or categories, else quantiles."""

    feature: int
    bins: int
    codes: NDArray[np.signedinteger[Any]]


class Cells(NamedTuple):
    """`gain` is the share of the squared residuals that the other rows of each cell predict."""

    cuts: tuple[Cut, ...]
    filled: int
    gain: float


def best_cells(features: Floats, levels: tuple[int, ...], residuals: Floats, most_cells: int) -> Cells:
    """Add features while that gains, then coarsen them until no more than `most_cells` have rows."""
    residuals = residuals / np.linalg.norm(residuals)

    def cells(*cuts: Cut) -> Cells:
        return _cells(cuts, residuals)

    def own_gain(feature: int) -> float:
        return max((cells(cut).gain for cut in _cuts(features, levels, feature)), default=-np.inf)

    tried = sorted(range(len(levels)), key=own_gain)[-MOST_FEATURES_TRIED:]
    options = [cut for feature in tried for cut in _cuts(features, levels, feature)]
    best = Cells((), 1, 0.0)
    for _ in range(MOST_FEATURES_COMBINED):
        used = {cut.feature for cut in best.cuts}
        finer = [cells(*best.cuts, cut) for cut in options if cut.feature not in used]
        found = max(finer, key=lambda each: each.gain, default=best)
        if found.gain <= best.gain:
            break
        best = found
    while best.filled > most_cells:
        coarser = []
        for index, old in enumerate(best.cuts):
            others = best.cuts[:index] + best.cuts[index + 1 :]
            fewer = [cut for cut in options if cut.feature == old.feature and cut.bins < old.bins]
            coarser.append(cells(*others, *fewer[-1:]))
        best = max(coarser, key=lambda each: each.gain)
    return best


def _cuts(features: Floats, levels: tuple[int, ...], feature: int) -> list[Cut]:
    """From the coarsest to the finest."""
    values, codes, counts = np.unique(features[:, feature], return_inverse=True, return_counts=True)
    ranks, cuts = (np.cumsum(counts) - counts / 2) / len(codes), []
    for bins in () if levels[feature] else BIN_COUNTS:
        if bins < len(values):
            cuts.append(Cut(feature, bins, (ranks * bins).astype(np.int8)[codes]))
    if len(values) > 1 and (levels[feature] or len(values) <= BIN_COUNTS[-1]):
        cuts.append(Cut(feature, len(values), codes))
    return cuts


def _cells(cuts: tuple[Cut, ...], residuals: Floats) -> Cells:
    if np.prod([float(cut.bins) for cut in cuts]) > MOST_COMBINATIONS:
        return Cells(cuts, MOST_COMBINATIONS, -np.inf)
    cell = np.zeros(len(residuals), np.intp)
    for cut in cuts:
        cell *= cut.bins
        cell += cut.codes
    sizes = np.bincount(cell)
    filled = np.flatnonzero(sizes)
    sizes, share, gain = sizes[filled], 1 / (sizes[filled] - 1 + SHRINKAGE), 0.0
    for column in residuals.T:
        # Σr² − Σ(r − share · (sum − r))² over each cell's rows, multiplied out.
        squared_sums, squares = np.bincount(cell, column)[filled] ** 2, np.bincount(cell, column**2)[filled]
        gain += float(share @ (2 * (squared_sums - squares) - share * ((sizes - 2) * squared_sums + squares)))
    return Cells(cuts, len(filled), gain)
