"""What each original column does to one prediction (Shapley values), and to the model as a whole."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.expansion import Blend, Expansion, Member
from ridgeserve.numerics.kernels.kernel import Term

BACKGROUND_ROWS = 64
# Enough to walk from every background row up to 9 columns. A wider model gets more, as far as these pairs allow.
PREDICTIONS_A_ROW = 1_024
PAIRS_A_ROW = 8_000_000
FEWEST_STARTS = 2
BLOCK_VALUES = 500_000

MOST_SWAPS, FEWEST_SWAPS = 2_000, 8
IMPORTANCE_PAIRS = 10_000_000
# About so many features double the cost of a kernel value.
FEATURES_A_UNIT = 24


def effects_cost(function: Blend, n_columns: int) -> int:
    """The most kernel values that `column_effects` computes for one row."""
    curved = curved_part(function)
    if curved is None:
        return n_columns
    return (2 * _starts(curved, n_columns) * (n_columns - 1) + 1) * _values(curved)


@np.errstate(over="ignore", invalid="ignore")
def column_effects(function: Blend, rows: Floats, background: Floats, sources: Sequence[int]) -> Floats:
    """rows × columns × outputs. A row's effects add up to its prediction less the background's mean prediction."""
    columns = np.asarray(sources, dtype=np.intp)
    effects = np.zeros((len(rows), columns.max() + 1, function.main.alpha.shape[1]))
    usual = linear_amounts(function, background, background[0]).mean(axis=0)
    height = max(BLOCK_VALUES // usual.size, 1)
    for top in range(0, len(rows), height):
        amounts = linear_amounts(function, rows[top : top + height], background[0]) - usual
        np.add.at(effects[top : top + height].swapaxes(0, 1), columns, amounts.swapaxes(0, 1))
    if (curved := curved_part(function)) is not None:
        walks = _Walks(curved, background, columns)
        for row, row_effects in zip(rows, effects, strict=True):
            row_effects += walks.effects(row)
    return effects


class _Walks:
    """Paths from background rows to the row explained, one column at a time: in a random order, and in its reverse."""

    def __init__(self, function: Blend, background: Floats, columns: Indices) -> None:
        self._function, self._width = function, int(columns.max()) + 1
        count, values = _starts(function, self._width), function(background)
        if count >= len(background):
            count -= count % len(background)
        # Evenly spaced by prediction, so that a few starts stand well for the whole background.
        by_value = np.argsort(values[:, 0], kind="stable")
        starts = np.tile(by_value[(2 * np.arange(count) + 1) * len(background) // (2 * count)], 2)
        turns = np.random.default_rng(0).permuted(np.tile(np.arange(self._width), (count, 1)), axis=1)
        self._turns = np.vstack([turns, self._width - 1 - turns])
        self._feature_turns = self._turns[:, columns]
        self._starts, self._start_values = background[starts], values[starts]
        self._offset = self._start_values.mean(axis=0) - values.mean(axis=0)

    def effects(self, row: Floats) -> Floats:
        walks, inner = len(self._starts), self._width - 1
        values = np.empty((walks, self._width + 1, len(self._offset)))
        values[:, 0], values[:, -1] = self._start_values, self._function(row[None])
        height = max(BLOCK_VALUES // len(row), 1)
        for top in range(0, walks * inner, height):
            walk, step = np.divmod(np.arange(top, min(top + height, walks * inner)), inner)
            mixed = np.where(self._feature_turns[walk] <= step[:, None], row, self._starts[walk])
            values[walk, step + 1] = self._function(mixed)
        steps = np.take_along_axis(np.diff(values, axis=1), self._turns[:, :, None], axis=1)
        # What the starts miss of the background's mean is shared among the columns by how much they moved.
        moved = np.abs(steps).mean(axis=0) + np.finfo(np.float64).smallest_normal
        return steps.mean(axis=0) + self._offset * (moved / moved.sum(axis=0))


def _starts(curved: Blend, n_columns: int) -> int:
    predictions = 2 * max(n_columns - 1, 2)
    affordable = min(PAIRS_A_ROW // (predictions * _prediction_cost(curved)), BACKGROUND_ROWS)
    return max(PREDICTIONS_A_ROW // predictions, affordable, FEWEST_STARTS)


def _prediction_cost(curved: Blend) -> int:
    return _values(curved) * (1 + len(curved.main.kernel.levels) // FEATURES_A_UNIT)


def _values(function: Blend) -> int:
    """The kernel values in one prediction. A tree costs about as much as one."""
    kernels = sum(len(each.points) * len(each.kernel.terms) for each in function.expansions)
    return kernels + sum(len(forest.asked) for forest in function.forests)


@np.errstate(over="ignore", invalid="ignore")
def column_importances(function: Blend, features: Floats, weights: Floats, sources: Sequence[int], seed: int) -> Floats:
    """Each column's share of how far predictions move when its value is taken from another training row."""
    columns = np.asarray(sources, dtype=np.intp)
    width = int(columns.max()) + 1
    shares = weights / weights.max()
    drawn = np.random.default_rng(seed).choice(len(features), (2, MOST_SWAPS), p=shares / shares.sum())
    rows, donors = features[drawn]
    linear = linear_amounts(function, donors, rows[0]) - linear_amounts(function, rows, rows[0])
    curved = curved_part(function)
    count = MOST_SWAPS
    if curved is not None:
        count = max(IMPORTANCE_PAIRS // (_prediction_cost(curved) * (width + 1)), FEWEST_SWAPS)
    moves = np.zeros((width, function.main.alpha.shape[1]))
    before = np.full((MOST_SWAPS, moves.shape[1]), np.nan)
    for column in range(width):
        own = columns == column
        changed = np.flatnonzero((rows[:, own] != donors[:, own]).any(axis=1))
        if not len(changed):
            continue
        tried = changed[:count]
        change = linear[tried][:, own].sum(axis=1)
        if curved is not None:
            if len(new := tried[np.isnan(before[tried, 0])]):
                before[new] = curved(rows[new])
            change += curved(np.where(own, donors[tried], rows[tried])) - before[tried]
        moves[column] = np.abs(change).mean(axis=0) * len(changed)
    totals = moves.sum(axis=0)
    varying = (totals > 0) & np.isfinite(totals)
    return (moves[:, varying] / totals[varying]).sum(axis=1) / max(varying.sum(), 1)


def curved_part(function: Blend) -> Blend | None:
    """The function without its linear terms, and without b, whose size would cost differences their digits."""
    expansions = [
        replace(each, kernel=replace(each.kernel, terms=terms), intercept=np.zeros_like(each.intercept))
        for each in function.expansions
        if (terms := tuple(term for term in each.kernel.terms if not term.family.additive))
    ]
    if not expansions and not function.forests:
        return None
    main, *others = expansions or [function.main.scaled(0.0)]
    forests = (each for each in function.others if not isinstance(each.function, Expansion))
    return Blend(main, (*(Member("", each) for each in others), *forests))


def linear_amounts(function: Blend, rows: Floats, origin: Floats) -> Floats:
    """rows × features × outputs: what each feature adds through the linear terms, beyond what it adds at `origin`."""
    amounts = np.zeros((*rows.shape, function.main.alpha.shape[1]))
    for expansion in function.expansions:
        for term in expansion.kernel.terms:
            if term.family.additive:
                amounts += _term_amounts(term, expansion, rows, origin)
    return amounts


def _term_amounts(term: Term, expansion: Expansion, rows: Floats, origin: Floats) -> Floats:
    points, rows = expansion.points, np.vstack([origin, rows])
    if term.warp is not None:
        points, rows = term.warp(points), term.warp(rows)
    amounts = (rows - rows[0])[:, :, None] * (points.T @ expansion.alpha)
    for feature in np.flatnonzero(expansion.kernel.levels):
        # The last entry stays 0, for negative codes: they match nothing.
        by_level = np.zeros((expansion.kernel.levels[feature] + 1, expansion.alpha.shape[1]))
        known = points[:, feature] >= 0
        np.add.at(by_level, points[known, feature].astype(np.intp), expansion.alpha[known])
        values = by_level[np.maximum(rows[:, feature], -1).astype(np.intp)]
        amounts[:, feature] = values - values[0]
    return amounts[1:] * (term.weight if term.scales is None else term.weight * term.scales[:, None] ** 2)
