"""The rows to try next: searched for within ranges, or picked from candidates."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from ridgeserve.answers.improvement import Process
from ridgeserve.answers.predict import compute, predict
from ridgeserve.arrays import Floats
from ridgeserve.errors import TooLargeError, UnusableError
from ridgeserve.model.forecaster import refuse
from ridgeserve.model.intervals import rows_needed
from ridgeserve.model.model import Model
from ridgeserve.notes import Note
from ridgeserve.settings.spec import SuggestOptions
from ridgeserve.tables import ColumnInfo, Table, from_matrix, read_numbers
from ridgeserve.tables.wording import listed, quoted

MOST_ROWS = 1_000
MOST_CANDIDATES = 10_000
MOST_SEARCHED_COLUMNS = 200
# A search draws rows at random, and then ever closer around the best of them.
RANDOM_ROWS, LEADERS, FOLLOWERS = 2_000, 5, 40
RADII = (0.2, 0.1, 0.1, 0.05, 0.05, 0.02, 0.01, 0.004)
# Two suggestions are alike if no feature parts them by more than this share of its range.
ALIKE = 0.02
LAST_RESORT = 1e9


class Suggestions(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The most promising first. `index` gives their places among the candidates, counted from 0."""

    model: str | None = None
    version: int | None = None
    rows: list[dict[str, Any]]
    index: list[int] | None = None
    predictions: list[float]
    lower: list[float]
    upper: list[float]
    notes: list[Note]


def suggest(model: Model, candidates: Table | None, options: SuggestOptions) -> Suggestions:
    refuse(model.forecaster, "suggest")
    chooser = _Chooser(model, options)
    if candidates is None:
        space = _Space(model, options.ranges or {})
        table, notes = space.table(np.array([*_searched(space, chooser, options)])), list[Note]()
    else:
        rows, notes = _picked(model, candidates, chooser, options)
        table = candidates.take(rows)
    if table.n_rows < options.count:
        notes.append(Note("fewer_suggestions", f"Only {table.n_rows} different rows are there to choose from."))
    calibrated = model.intervals is not None and model.intervals.count >= rows_needed(options.interval)
    found = predict(model, table, interval=options.interval if calibrated else None)
    means, lower, upper = (chooser.own(values or []) for values in (found.predictions, found.lower, found.upper))
    if not calibrated:
        process = _Chooser(model, options).process
        reach = ndtri((1 + options.interval) / 2) * np.sqrt(process.posterior(chooser.picks)[1] + process.noise)
        lower, upper = (means - reach).tolist(), (means + reach).tolist()
    return Suggestions(
        rows=_records(model, table),
        index=None if candidates is None else table.positions.tolist(),
        predictions=means,
        lower=lower,
        upper=upper,
        notes=[*notes, *(found.notes if candidates is None else [])],
    )


class _Chooser:
    """Scores rows of features, given those that were tried in training and those that it has picked."""

    def __init__(self, model: Model, options: SuggestOptions) -> None:
        names, kernel = model.target.names, model.expansion.kernel
        if model.target.classes or not model.method.squared or not kernel.semidefinite or model.sample is None:
            raise UnusableError(
                "unsupported",
                "Suggestions need a ridge regression that was trained on a table, with a kernel that has no negative "
                "eigenvalues. Train one on a numeric target, with the default settings.",
            )
        if (options.output or names[0]) not in names:
            message = f"`output` cannot be {quoted(options.output)}. The targets are {listed(names)}."
            raise UnusableError("invalid_setting", message)
        self._output = names.index(options.output or names[0])
        problem = model.sample.problem.take(np.arange(min(len(model.sample.problem), MOST_ROWS)))
        values = problem.targets[:, self._output] * (1 if options.goal == "maximize" else -1)
        self.process = Process(kernel, problem, values, model.info.settings["lambda"])
        self.rows = model.info.rows
        self._tried, self.picks = problem.features, problem.features[:0]
        self._ranges = np.where(model.encoder.levels, 1.0, np.ptp(problem.features, axis=0))
        self._ranges[self._ranges == 0] = 1.0

    def scores(self, features: Floats) -> Floats:
        """A row that was tried, or is like a pick, comes last; a pick itself has −∞."""
        tried, picked = (
            cdist(features / self._ranges, others / self._ranges, "chebyshev").min(axis=1, initial=np.inf)
            for others in (self._tried, self.picks)
        )
        scores = np.maximum(self.process.log_improvement(features), -LAST_RESORT / 2)
        return np.where(picked > 0, scores - LAST_RESORT * ((tried < 1e-9) | (picked < ALIKE)), -np.inf)

    def pick(self, row: Floats) -> None:
        self.picks = np.vstack([self.picks, row])
        self.process.believe(row)

    def own(self, values: list[Any]) -> Any:
        """Those of the target that is sought."""
        return [value[self._output] if isinstance(value, list) else value for value in values]


def _picked(
    model: Model, candidates: Table, chooser: _Chooser, options: SuggestOptions
) -> tuple[list[int], list[Note]]:
    if options.ranges:
        raise UnusableError("unused_setting", "`ranges` has no effect on candidate rows. Send one or the other.")
    if candidates.n_rows > MOST_CANDIDATES:
        message = f"There are {candidates.n_rows:,} candidates, and the limit is {MOST_CANDIDATES:,}. Give `ranges`."
        raise TooLargeError("too_many_rows", message)
    outcomes, rows = compute(model, candidates, options.skips), list[int]()
    if not len(outcomes.features):
        raise UnusableError("empty_table", "There is no usable candidate. Send some, or leave the rows out to search.")
    while len(rows) < options.count and (scores := chooser.scores(outcomes.features)).max() > -np.inf:
        rows.append(int(outcomes.rows()[scores.argmax()]))
        chooser.pick(outcomes.features[scores.argmax()])
    return rows, outcomes.notes


class _Space:
    """Turns points of the unit cube into rows. A column has either two ends, or some choices."""

    def __init__(self, model: Model, ranges: dict[str, Any]) -> None:
        self._model, encoder = model, model.encoder
        self.width = len(encoder.names)
        if self.width > MOST_SEARCHED_COLUMNS:
            message = f"A search takes up to {MOST_SEARCHED_COLUMNS} columns, not {self.width:,}. Send candidate rows."
            raise UnusableError("unsupported", message)
        self._low, self._high, self._choices = np.zeros(self.width), np.zeros(self.width), {}
        shell = self._numbers(np.zeros((1, self.width)))
        given = {
            shell.find(name, "ranges"): each if isinstance(each, list) else [each] for name, each in ranges.items()
        }
        for at, column in enumerate(encoder.describe()):
            usual = _seen(column, encoder.columns[at].level_names()) or [encoder.columns[at].example()]
            values = given.get(column.name, usual)
            if column.type == "number":
                values = _checked_numbers(column.name, values)
            if column.type == "number" and len(values) == 2:
                self._low[at], self._high[at] = values
            else:
                self._choices[at] = values

    def table(self, points: Floats) -> Table:
        table = self._numbers(np.clip(self._low * (1 - points) + self._high * points, self._low, self._high))
        for at, choices in self._choices.items():
            chosen = np.minimum(points[:, at] * len(choices), len(choices) - 1).astype(np.intp)
            table = table.with_column(table.names[at], [choices[index] for index in chosen])
        return table

    def features(self, points: Floats) -> Floats:
        return self._model.encoder.encode(self.table(points)).matrix

    def _numbers(self, values: Floats) -> Table:
        table = from_matrix(values)
        return table.renamed(dict(zip(self._model.encoder.names, table.names, strict=True)))


def _seen(column: ColumnInfo, levels: list[str]) -> list[Any]:
    if column.type == "number":
        return [column.min or 0.0, column.max or 0.0]
    return [False, True] if column.type == "boolean" else levels[: column.level_count]


def _checked_numbers(name: str, values: list[Any]) -> list[float]:
    try:
        numbers = read_numbers(from_matrix(values), "x0")
        if np.isfinite(numbers).all() and (len(numbers) != 2 or numbers[0] <= numbers[1]):
            return numbers.tolist()
    except UnusableError:
        pass
    raise UnusableError(
        "invalid_setting",
        f"In `ranges`, {quoted(name)} cannot be {quoted(values)}. Give its least and greatest number, one number to "
        "hold it at, or three or more to choose from.",
    )


def _searched(space: _Space, chooser: _Chooser, options: SuggestOptions) -> Iterator[Floats]:
    # With one seed for every round of an experiment, each would look at the same random rows.
    random = np.random.default_rng([options.seed, chooser.rows])
    for _ in range(options.count):
        points = random.random((RANDOM_ROWS, space.width))
        for radius in RADII:
            leaders = points[np.argsort(-chooser.scores(space.features(points)))[:LEADERS]]
            followers = random.normal(leaders.repeat(FOLLOWERS, axis=0), radius).clip(0, 1)
            points = np.vstack([leaders, followers])
        scores = chooser.scores(features := space.features(points))
        if scores.max() == -np.inf:
            return
        chooser.pick(features[scores.argmax()])
        yield points[scores.argmax()]


def _records(model: Model, table: Table) -> list[dict[str, Any]]:
    """The model's columns as it read them, after a candidate's other columns as they were sent."""
    columns = {name: table.cells(name) for name in table.names if table.origin.named}
    for name, cells in zip(model.encoder.names, model.encoder.stored_cells(table), strict=True):
        columns[name] = cells if isinstance(cells, list) else cells.tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
