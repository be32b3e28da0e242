"""A training table as series: each one's latest values, in the order of time, on a common clock."""

import copy
import re

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.errors import UnusableError
from ridgeserve.model.clock import Clock
from ridgeserve.model.forecaster import roles_of
from ridgeserve.model.reports import Label
from ridgeserve.model.target import Numbers
from ridgeserve.model.truth import read_values, usable_rows
from ridgeserve.notes import Note
from ridgeserve.numerics.temporal import Points
from ridgeserve.settings.roles import assign_roles
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import Encoder, Table, fit_encoder, read_labels, read_order, sentinel_notes
from ridgeserve.tables.wording import counted, quoted
from ridgeserve.training import shapes

FEWEST_TIMES = 4
MOST_REPEATED = 0.1
# A history reaches back at most this many steps for each row that it may have.
MOST_STEPS_A_ROW = 20
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?")


class History:
    """`values` and `features` are those of all usable rows, and `series` has the latest `window` of each."""

    def __init__(self, table: Table, spec: Spec, window: int) -> None:
        table, keys, others = self._usable(table, spec)
        names = [*keys, *(name for name in others if name not in keys)]
        self.encoder, encoded = fit_encoder(
            table,
            names,
            required=names if spec.features else keys,
            weights=np.ones(table.n_rows),
            standardize=True,
            targets=[self.target],
        )
        self.features, self.values = encoded.matrix, read_values(table, [self.target])[:, 0]
        self.notes += encoded.notes + sentinel_notes(table, self.target, self.values)
        if spec.transform == "log":
            shapes.logarithmic(Numbers((self.target,)), table, self.values[:, None])

        dated, labelled = _is_dated(self.encoder, keys, table), len(keys) > 1
        times, codes, features, levels = roles_of(self.encoder, self.features, labelled)
        order = np.lexsort((times, codes))
        gaps = np.diff(times[order])[np.diff(codes[order]) == 0]
        self.clock = Clock.of(np.unique(times), gaps[gaps > 0] if gaps.any() else np.ones(1), dated)
        points = Points(self.clock.steps(times), features, levels)
        labels = read_labels(table, keys[1]) if labelled else [None] * table.n_rows
        self.series: list[tuple[Label | None, Points, Floats]] = []
        repeated, missing, left_out = [], 0, 0
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            drops = spec.transform != "none"
            wild, notes = shapes.wild_rows(table.take(rows), [self.target], self.values[rows, None], drops)
            self.notes += notes
            rows, left_out = rows[~(wild & drops)], left_out + int(np.sum(wild & drops))
            steps, firsts, counts = np.unique(points.steps[rows], return_index=True, return_counts=True)
            repeated += np.delete(rows, firsts).tolist()
            start = max(len(steps) - window, int(np.searchsorted(steps, steps[-1] - MOST_STEPS_A_ROW * window)))
            means = np.add.reduceat(self.values[rows], firsts) / counts
            self.series.append((labels[rows[0]], points.take(rows[firsts[start:]]), means[start:]))
            missing += int(np.maximum(np.rint(np.diff(steps[start:])) - 1, 0).sum())
        self._check(table, np.array(repeated, np.intp), missing, left_out)

    def _usable(self, table: Table, spec: Spec) -> tuple[Table, list[str], list[str]]:
        """The rows to learn from, the columns of time and series, and the features."""
        roles = assign_roles(table, spec)
        if roles.time is None:
            raise UnusableError("invalid_setting", "`horizon` needs `time`. Name the column of dates or step numbers.")
        self.target, *more = roles.targets
        keys = [roles.time, *([table.find(spec.series, "series")] if spec.series else [])]
        if more or roles.weights or len({self.target, *keys}) <= len(keys):
            raise UnusableError(
                "invalid_setting",
                "A forecaster takes one `target` and no `weights`, and `time` and `series` must name other columns. "
                "For several series, stack them in one column, and name in `series` another that tells them apart.",
            )
        self.notes = [*table.notes, *roles.notes]
        table = copy.copy(table)
        table.categorical = [*table.categorical, *keys[1:]]
        table, _, dropped = usable_rows(table, [self.target], None, classifies=False)
        times = read_order(table, keys[0])
        labels = read_labels(table, keys[1]) if spec.series else [0] * table.n_rows
        for row in np.flatnonzero(np.isnan(times) | [label is None for label in labels])[:1]:
            setting = "time" if np.isnan(times[row]) else "series"
            message = f"`{setting}` has no value in {table.place(row)}. Fill it in, or drop the row."
            raise UnusableError("missing_value", message)
        _, codes, counts = np.unique(list(map(str, labels)), return_inverse=True, return_counts=True)
        if (short := counts[codes] < FEWEST_TIMES).all():
            message = f"A series needs {FEWEST_TIMES} rows, and none has more than {counts.max()}. Send more history."
            raise UnusableError("too_few_rows", message)
        if short.any():
            message = (
                f"Left out {(counts < FEWEST_TIMES).sum():,} series with fewer than {FEWEST_TIMES} rows, such as "
                f"{quoted(labels[short.argmax()])}."
            )
            dropped.append(Note("short_series", message, table.positions[short].tolist()))
        self.notes += dropped
        return table.take(~short), keys, roles.features

    def _check(self, table: Table, repeated: Indices, missing: int, left_out: int) -> None:
        if len(repeated):
            told = f"The time of {table.place(repeated.min())} is also an earlier row's, as in "
            told += f"{counted(len(repeated), 'row')} in all."
            if len(repeated) > MOST_REPEATED * table.n_rows:
                remedy = "Name in `series` the column that tells the series apart, or sum each time's rows."
                raise UnusableError("repeated_times", f"{told} {remedy}")
            rows = np.sort(table.positions[repeated]).tolist()
            self.notes.append(Note("repeated_times", f"{told} The values at one time were averaged.", rows))
        for label, _, values in self.series:
            if len(values) < FEWEST_TIMES:
                which = "The series" if label is None else f"The series {quoted(label)}"
                message = f"{which} has under {FEWEST_TIMES} different times near its last one. Check its `time`."
                raise UnusableError("too_few_rows", message)
        if missing:
            message = (
                f"A step is {self.clock}, and the history has no value for {counted(missing, 'step')}. Those count as "
                "unknown; if they mean 0, add rows for them."
            )
            self.notes.append(Note("gaps_in_time", message))
        if (kept := sum(len(values) for *_, values in self.series)) < table.n_rows - len(repeated) - left_out:
            message = (
                f"Only the latest rows of a series are fitted, here {kept:,} of {table.n_rows:,}. For longer seasons, "
                "raise `effort`, or sum the rows to longer steps."
            )
            self.notes.append(Note("latest_rows", message))


def _is_dated(encoder: Encoder, keys: list[str], table: Table) -> bool:
    """Whether the times are dates, or else numbers that count evenly."""
    if list(encoder.names[: len(keys)]) != keys:
        message = "Where columns have no names, `time` must be the first and `series` the next. Name or move them."
        raise UnusableError("invalid_setting", message)
    kind, name = encoder.describe()[0].type, quoted(keys[0])
    if kind not in ("date", "number"):
        raise UnusableError("invalid_value", f"Column {name} holds neither dates nor numbers. Name another `time`.")
    if kind == "number" and all(_PACKED_DATE.fullmatch(f"{time:.12g}") for time in read_order(table, keys[0])):
        message = f"Column {name} seems to hold dates as numbers. Set `date_format` to %Y%m%d or %Y%m."
        raise UnusableError("ambiguous_date", message)
    return kind == "date"
