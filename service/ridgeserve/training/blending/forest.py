"""The forest term: boosted trees, grown in every fold until the held-out loss stops falling."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.numerics.folds import Fold, sample_rows
from ridgeserve.numerics.parallel import Step, thread_map
from ridgeserve.numerics.solvers.losses import LogisticLoss
from ridgeserve.numerics.trees.boosting import Binned, Booster
from ridgeserve.numerics.trees.forest import Coordinates, Operation, joined
from ridgeserve.training.blending.members import Fitted, Task

RATES = {"fast": 0.2, "normal": 0.1, "best": 0.05}
# The rates of all trees, and of one fold's, add up to at most this. Growing stops once so much more has gained nothing.
MOST_TOTAL_RATE, MOST_FOLD_RATE, PATIENCE = 600, 200, 3
ROUND = 10
MOST_ROWS, MOST_CELLS = 300_000, 100_000_000

# A category with more levels is asked about by its levels' mean targets and counts, and not level by level.
MOST_SINGLE_LEVELS, MOST_MEANS = 4, 8
# A level's mean is shrunk as if it had so many more rows. With fewer rows a level than the second figure, a training
# row's own target would show in it, so each gets the mean of the rows before it, as in CatBoost.
PRIOR_ROWS, ROWS_A_LEVEL_TO_HIDE = 3, 200

# Pairs are sought among the most useful numbers, by how unevenly the residuals fall into bins of their difference or
# ratio. By chance, the best of some 500 has a χ² of about 40.
PAIRED_FEATURES, PAIR_BINS, PAIR_ROWS = 24, 16, 10_000
CONVINCING_PAIR, PROMISING_PAIR, MOST_PAIRS = 60, 30, 12


class Grown(NamedTuple):
    """`gains` has each feature's part in the loss that the trees removed."""

    fitted: Fitted
    gains: Floats
    rounds: int


def grow_forest(task: Task, step: Step) -> Grown | None:
    """None if no feature varies. It is grown anew if differences or ratios of features explain what it leaves."""
    if task.inherited:
        terms, pairs = task.inherited
        return grow(task, pairs, step, terms.get("forest", {}).get("rounds")) if len(terms) > 1 else None
    grown = grow(task, np.empty((0, 3), np.intp), step)
    if grown and len(pairs := _useful_pairs(task, grown)) and (paired := grow(task, pairs, step)):
        return min(grown, paired._replace(gains=grown.gains), key=lambda each: task.error(each.fitted.scores))
    return grown


def grow(task: Task, pairs: Indices, step: Step, rounds: int | None = None) -> Grown | None:
    """Folds that score every row once are averaged, which lowers the variance. Else one is grown on all rows, as it is
    where a fold lacks a class of several rows, and would rule that class out everywhere.
    """
    problem, rate, everything = task.problem, RATES[task.effort], np.arange(len(task.problem))
    averages = bool(task.folds) and len(task.held_out[0]) == len(problem) and not _hides_a_class(task)
    untaught = task.held_out[0][~task.is_taught] if task.folds and task.is_taught.any() else everything[:0]
    folds = [Fold(fold.train, fold.test[~np.isin(fold.test, untaught)]) for fold in task.folds]
    folds += [] if averages else [Fold(everything, everything[:0])]
    most = min(MOST_ROWS, MOST_CELLS // len(task.encoder.levels) // len(folds) + 1_000)
    folds = [Fold(*(rows[np.sort(sample_rows(len(rows), most, task.seed))] for rows in fold)) for fold in folds]
    inputs = _Inputs(task, pairs, np.unique(np.concatenate([rows for fold in folds for rows in fold])))
    boosters = [booster for index, fold in enumerate(folds) if (booster := inputs.booster(fold, index))]
    if len(boosters) < len(folds):
        return None
    best = 0
    for count in range(
        ROUND, (rounds or round(min(MOST_TOTAL_RATE / len(folds), MOST_FOLD_RATE) / rate)) + ROUND, ROUND
    ):
        thread_map(lambda booster: booster.grow(ROUND), boosters)
        step(ROUND * rate / 30)
        best = rounds or int(np.sum([booster.losses for booster in boosters], axis=0).argmin()) + 1
        if count >= 1.1 * best + PATIENCE / rate:
            break

    offset, sizes = (0.0, 1.0) if task.logistic else (problem.offset, problem.spreads)
    forests = [booster.forest(best).scaled(sizes) for booster in boosters]
    starts = [booster.start * sizes + offset for booster in boosters]
    scores, gains = np.empty((len(problem), len(task.folds), len(starts[0]))), np.zeros(len(task.encoder.levels))
    for index, part in enumerate(thread_map(lambda each: each(problem.features), forests[: len(task.folds)])):
        scores[:, index] = part + starts[index]
    for booster, forest in zip(boosters, forests, strict=True):
        np.add.at(gains, forest.coordinates.recipes[:, 1], booster.gains)
    used = slice(None) if averages else slice(-1, None)
    forest = joined(forests[used]).scaled(1 / len(forests[used]))
    return Grown(Fitted("forest", scores, forest, np.mean(starts[used], axis=0)), gains, best)


def _hides_a_class(task: Task) -> bool:
    hidden = task.problem.targets[task.held_out[0][~task.is_taught]]
    return len(np.unique(hidden, axis=0)) < len(hidden)


class _Inputs:
    """Numbers are binned once, on the `used` rows. A category's coordinates come from each fold's training rows."""

    def __init__(self, task: Task, pairs: Indices, used: Indices) -> None:
        self._task, self._used, encoder = task, used, task.encoder
        plain = [(Operation.VALUE, feature, 0) for feature, count in enumerate(encoder.levels) if count <= 2]
        self._recipes, features = [*plain, *pairs.tolist()], task.problem.features[used]
        self._coordinates = Coordinates(pairs, np.empty(0), encoder.center, encoder.scale)
        columns = [*(features[:, feature] for _, feature, _ in plain), *self._coordinates(features)]
        self._binned = [Binned.of(column) for column in columns]

    def booster(self, fold: Fold, index: int) -> Booster | None:
        task, order, random = self._task, np.concatenate(fold), np.random.default_rng([self._task.seed, index])
        problem, training, places = task.problem.take(order), len(fold.train), self._used.searchsorted(order)
        problem = replace(problem, targets=task.standard(problem.targets), weights=_in_rows(problem.weights))
        known = problem.take(slice(training))
        recipes, table = [*self._recipes], list[float]()
        binned = [each._replace(bins=each.bins[places]) for each in self._binned]
        for feature in np.flatnonzero(np.array(task.encoder.levels) > 2).tolist():
            entries = problem.features[:, feature].astype(np.intp) + 1
            size = task.encoder.levels[feature] + 1
            for by_level, by_row in _by_levels(entries, size, known.targets, known.weights, random):
                recipes.append((Operation.LEVEL, feature, len(table)))
                table += by_level.tolist()
                binned.append(Binned.of(by_row))
        if not (varying := [at for at, each in enumerate(binned) if len(each.borders)]):
            return None
        mean = np.average(known.targets, axis=0, weights=known.weights)
        start = np.maximum(LogisticLoss().best_constant(known.targets, known.weights), -15) if task.logistic else mean
        return Booster(
            problem,
            training,
            replace(self._coordinates, recipes=np.array(recipes)[varying], table=np.array(table)),
            [binned[at] for at in varying],
            np.minimum(start, 15),
            logistic=task.logistic,
            depth=min(max(int(0.75 * math.log2(len(self._used))) - 3, 4), 8),
            rate=RATES[task.effort],
            seed=int(random.integers(2**63)),
        )


def _in_rows(weights: Floats) -> Floats:
    return weights / weights.mean()


def _by_levels(
    entries: Indices, size: int, targets: Floats, weights: Floats, random: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """A category's coordinates: for each level, and for each row. The rows that have `targets` come first."""
    if size <= MOST_SINGLE_LEVELS + 1:
        yield from ((single, single[entries]) for single in np.eye(size)[1:])
        return
    known = entries[: len(targets)]
    totals = np.bincount(known, weights, size).astype(np.float64)
    yield totals, totals[entries]
    order = random.permutation(len(known))
    order = order[np.argsort(known[order], kind="stable")]
    firsts = known[order].searchsorted(known[order])

    def before(values: Floats) -> Floats:
        sums = np.cumsum(values[order]) - values[order]
        return sums - sums[firsts]

    centered = targets - np.average(targets, axis=0, weights=weights)
    for column in centered.T[np.argsort(-centered.std(axis=0), kind="stable")[:MOST_MEANS]]:
        means = np.bincount(known, weights * column, size) / (totals + PRIOR_ROWS)
        by_row = means[entries]
        if len(known) < ROWS_A_LEVEL_TO_HIDE * size:
            by_row[order] = before(weights * column) / (before(weights) + PRIOR_ROWS)
        yield means, by_row


def _useful_pairs(task: Task, grown: Grown) -> Indices:
    """Recipes for the trees."""
    drawn = sample_rows(len(task.held_out[0]), PAIR_ROWS, task.seed)
    rows, folds = (each[drawn] for each in task.held_out)
    features, scores = task.problem.features[rows], task.standard(grown.fitted.scores[rows, folds])
    pulls = task.loss.gradient(scores, task.standard(task.problem.targets[rows]))[:, :MOST_MEANS]
    pulls *= _in_rows(task.problem.weights[rows])[:, None]
    numbers = (at for at in np.argsort(-grown.gains, kind="stable").tolist() if not task.encoder.levels[at])
    useful = [at for at in numbers if grown.gains[at] and len(np.unique(features[:, at])) > 10][:PAIRED_FEATURES]
    recipes = [(kind, *pair) for pair in combinations(useful, 2) for kind in (Operation.DIFFERENCE, Operation.RATIO)]
    pairs, starts = np.array(recipes, np.intp).reshape(-1, 3), np.linspace(0, len(rows), PAIR_BINS, False, dtype=int)
    evidence, squares = np.zeros(len(pairs)), np.square(pulls)
    for index in range(len(pairs)):
        (values,) = Coordinates(pairs[[index]], np.empty(0), task.encoder.center, task.encoder.scale)(features)
        order = np.argsort(values)
        edges = np.unique(values[order].searchsorted(values[order[starts]]))  # equal values share a bin
        sums, spreads = (np.add.reduceat(each[order], edges) for each in (pulls, squares))
        evidence[index] = (np.square(sums) / (spreads + 3 * squares.mean(axis=0) + 1e-300)).sum(axis=0).mean()
    best = np.argsort(-evidence, kind="stable")[:MOST_PAIRS]
    return pairs[best[(evidence[best] > PROMISING_PAIR) & (evidence.max(initial=0) > CONVINCING_PAIR)]]
