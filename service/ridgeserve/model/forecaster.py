"""A forecaster: for each series, an average of kernel expansions over time, and how far its forecasts stray.

These types are stored as they are, so their field names never change.
"""

from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
import numpy as np

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.model.clock import Clock
from ridgeserve.model.reports import Label
from ridgeserve.numerics.temporal import Points, TimeTerm
from ridgeserve.settings.spec import MAX_HORIZON
from ridgeserve.tables import Encoder
from ridgeserve.tables.columns.date import DateColumn
from ridgeserve.tables.columns.date_spelling import DAY

BLOCK_ROWS, MOST_MEMBERS, MOST_TERMS = 256, 8, 64
# The steps ahead for which a series has a spread, and the levels for which it has a score.
LEADS = np.unique(np.rint(1.25 ** np.arange(53)))
LEVELS = np.array([0, 0.5, 0.8, 0.9, 0.95])


def logistic_quantile(level: Floats | float) -> Floats:
    """Of the absolute value, at variance 1. Forecast errors have heavier tails than the normal distribution."""
    return np.sqrt(3) / np.pi * np.log((1 + level) / (1 - level))


class Scale(msgspec.Struct, frozen=True):
    """Box and Cox's transform, of the values in a `unit` that keeps likelihoods comparable between powers."""

    power: Annotated[float, msgspec.Meta(ge=0, le=1)]
    unit: Annotated[float, msgspec.Meta(gt=0)]

    def forward(self, values: Floats) -> Floats:
        if self.power == 1:
            return values / self.unit
        ratios = np.maximum(values / self.unit, 1e-12)
        return ratios**self.power / self.power if self.power else np.log(ratios)

    def back(self, scaled: Floats) -> Floats:
        if self.power == 1:
            return scaled * self.unit
        return self.unit * (np.maximum(scaled * self.power, 0) ** (1 / self.power) if self.power else np.exp(scaled))


class Member(msgspec.Struct, frozen=True):
    """Σ αᵢ k(xᵢ, x) + b on its `scale`, where k is the sum of the `terms` with their `weights`."""

    share: float
    scale: Scale
    terms: tuple[TimeTerm, ...]
    weights: tuple[float, ...]
    alpha: Floats
    intercept: float


class Series(msgspec.Struct, frozen=True):
    """An interval reaches the level's score times the lead's spread to each side, on the `scale`."""

    label: Label | None
    steps: Floats
    features: Floats
    values: Floats
    members: Annotated[tuple[Member, ...], msgspec.Meta(min_length=1, max_length=MOST_MEMBERS)]
    scale: Scale
    spreads: Floats
    scores: Floats

    @np.errstate(over="ignore", invalid="ignore")
    def __call__(self, rows: Points) -> Floats:
        points, total = Points(self.steps, self.features, rows.levels), np.zeros(len(rows.steps))
        for top in range(0, len(total), BLOCK_ROWS):
            block = rows.take(band := slice(top, top + BLOCK_ROWS))
            matrices = {term: term(block, points) for term in {term for each in self.members for term in each.terms}}
            for each in self.members:
                parts = zip(each.terms, each.weights, strict=True)
                scaled = np.sum([weight * (matrices[term] @ each.alpha) for term, weight in parts], axis=0)
                total[band] += each.share * floored(each.scale.back(scaled + each.intercept), self.scale)
        return total

    def leads(self, steps: Floats) -> Floats:
        """How far each step lies outside the history."""
        return np.maximum(steps - self.steps[-1], self.steps[0] - steps)

    @np.errstate(over="ignore", invalid="ignore")
    def interval(self, steps: Floats, forecasts: Floats, level: float) -> Floats:
        """rows × 2."""
        quantile, known = logistic_quantile(level), logistic_quantile(LEVELS)
        score = np.interp(quantile, known, self.scores) * max(quantile / known[-1], 1)
        widths = score * np.interp(self.leads(steps), LEADS, self.spreads)
        return self.scale.back(self.scale.forward(forecasts)[:, None] + widths[:, None] * [-1, 1])


def floored(forecasts: Floats, scale: Scale) -> Floats:
    """A series that is best fitted by a root or logarithm cannot be negative."""
    return forecasts if scale.power == 1 else np.maximum(forecasts, 0)


class Forecaster(msgspec.Struct, frozen=True):
    """The encoder's columns are `time`, then the one that names the series if they have labels, then the others.

    `series` are in the order of that column's levels. If there are others, `blind` are the same, fitted without them.
    """

    clock: Clock
    horizon: Annotated[int, msgspec.Meta(ge=1, le=MAX_HORIZON)]
    series: Annotated[tuple[Series, ...], msgspec.Meta(min_length=1)]
    blind: tuple[Series, ...] = ()

    @property
    def is_labelled(self) -> bool:
        return self.series[0].label is not None

    def split(self, encoder: Encoder, features: Floats) -> Iterator[tuple[Series, Indices, Points]]:
        """Each series that has rows, with their numbers and points."""
        times, codes, others, levels = roles_of(encoder, features, self.is_labelled)
        points = Points(self.clock.steps(times), others, levels)
        for code in np.unique(codes[codes >= 0]):
            yield self.series[code], (rows := np.flatnonzero(codes == code)), points.take(rows)

    def is_unknown(self, encoder: Encoder, features: Floats) -> Mask:
        return roles_of(encoder, features, self.is_labelled)[1] < 0

    def predict(self, encoder: Encoder, features: Floats) -> Floats:
        """rows × 1, with NaN for a series that it does not know."""
        values = np.full((len(features), 1), np.nan)
        for series, rows, points in self.split(encoder, features):
            values[rows, 0] = series(points)
        return values

    def interval(self, encoder: Encoder, features: Floats, values: Floats, level: float) -> tuple[Floats, Floats]:
        ends = np.empty((len(features), 2))
        for series, rows, points in self.split(encoder, features):
            ends[rows] = series.interval(points.steps, values[rows, 0], level)
        return ends[:, :1], ends[:, 1:]

    def check(self, encoder: Encoder) -> None:
        """Raises ValueError unless the parts of an import fit together."""
        kinds = [column.type for column in encoder.describe()[: 1 + self.is_labelled]]
        fits = kinds == ["number" if self.clock.unit == "number" else "date", *["category"] * self.is_labelled]
        levels = roles_of(encoder, np.empty((0, len(encoder.levels))), self.is_labelled)[-1] if fits else ()
        count = encoder.levels[encoder.sources.index(1)] if fits and self.is_labelled else 1
        fits = fits and len(self.series) == count and len(self.blind) == count * bool(levels)
        fits = fits and all(_is_sound(each, levels) for each in self.series)
        if not (fits and all(_is_sound(each, ()) for each in self.blind)):
            raise ValueError("the parts of `forecaster` do not fit each other and `encoder`")


def _is_sound(series: Series, levels: tuple[int, ...]) -> bool:
    rows, counts = series.steps.size, np.array(levels)
    shapes = [series.steps.shape, series.values.shape, *(each.alpha.shape for each in series.members)]
    return (
        set(shapes) == {(rows,)}
        and series.features.shape == (rows, len(levels))
        and rows > 0
        and np.abs(series.steps).max() < 1e15
        and (series.spreads.shape, series.scores.shape) == (LEADS.shape, LEVELS.shape)
        and bool(((series.features >= 0) & (series.features < counts))[:, counts > 0].all())
        and all(0 < len(each.terms) == len(each.weights) <= MOST_TERMS for each in series.members)
        and all(0 <= at < len(levels) for each in series.members for term in each.terms for at in term.features)
    )


def roles_of(encoder: Encoder, features: Floats, labelled: bool) -> tuple[Floats, Indices, Floats, tuple[int, ...]]:
    """Encoded rows as times, the numbers of their series, and the other features with their levels."""
    times = features[:, 0] * encoder.scale[0] + encoder.center[0]
    if isinstance(column := encoder.columns[0], DateColumn):
        times = np.round(times * DAY + (column.low or 0) + (column.offset or 0), 3)
    codes = features[:, encoder.sources.index(1)].astype(np.intp) if labelled else np.zeros(len(features), np.intp)
    first = sum(source <= labelled for source in encoder.sources)
    return times, codes, features[:, first:], encoder.levels[first:]


_INSTEAD = {
    "explain": "Its `forecast` field lists the periods that it found",
    "diagnostics": "Its `forecast` field has the error at each step ahead",
    "drift": "Later rows always differ in their times. To see whether it has gone stale, evaluate it on them",
    "suggest": "Use /forecast, or train without `horizon`",
    "`gradient`": "Leave it out, or train without `horizon`",
    "`std`": "Ask for an `interval`",
}


def refuse(
    forecaster: Forecaster | None, what: Literal["explain", "diagnostics", "drift", "suggest", "`gradient`", "`std`"]
) -> None:
    if forecaster:
        raise UnusableError("unsupported", f"This model is a forecaster, which has no {what}. {_INSTEAD[what]}.")
