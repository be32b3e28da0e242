"""Fitting one series, and measuring its forecasts from rolling origins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.model.forecaster import LEADS, LEVELS, Member, Scale, Series, floored, logistic_quantile
from ridgeserve.model.reports import Label
from ridgeserve.numerics.temporal import Points
from ridgeserve.training.forecasting.process import Likelihood, Process
from ridgeserve.training.forecasting.structure import evident, find_periods, priors

# Origins cover this many horizons or steps, whichever is more, but only the later half of a series.
TESTED_HORIZONS, TESTED_STEPS = 10, 100
# The process's own variance counts for as much as this many independent errors.
PRIOR_ERRORS = 3
MOST_GROWTH = 3


class Backtest(NamedTuple):
    """An entry for each forecast: its row, its step ahead, and what it and the seasonal-naive rule said."""

    rows: Indices
    leads: Indices
    actual: Floats
    forecasts: Floats
    naive: Floats


class Fitted(NamedTuple):
    series: Series
    periods: list[float]
    backtest: Backtest


def fit_series(
    label: Label | None, points: Points, values: Floats, calendar: Sequence[float], horizon: int, transform: str | None
) -> Fitted:
    """The points are in the order of time. The backtest uses weights that were learnt before its first origin."""
    likelihood, origins, rows, leads = Likelihood(points), *_pairs(points.steps, horizon)
    positive = values.min() > 0
    unit = float(np.exp(np.log(values).mean()) if positive else np.abs(values).max() or 1)
    plain = Scale(0 if transform == "log" else 1, unit)
    periods, weights = find_periods(likelihood, plain.forward(values), calendar)
    fits = {plain: weights}
    for scale in (Scale(0.5, unit), Scale(0, unit)) if positive and transform in (None, "auto") else ():
        fits[scale] = likelihood.maximise(scaled := scale.forward(values), priors(points, scaled, periods), weights)
    best = max(fits, key=lambda scale: fits[scale].log_likelihood)

    # The full model is averaged with a plain one and with itself untransformed, which extrapolate more steadily.
    recipes = {(plain, False): 0.25, (plain, True): 0.25}
    recipes[best, True] = recipes.get((best, True), 0) + 0.5
    members, forecasts = [], np.zeros(len(rows))
    for (scale, is_full), share in recipes.items():
        scaled = scale.forward(values)
        early, final = (
            likelihood.maximise(part, priors(points, part, periods, is_full), start)
            for part, start in ((scaled[: origins[0]], None), (scaled, fits[scale]))
        )
        tested = Process(likelihood, early, scaled)
        errors, variances = tested.errors(origins, rows)
        forecasts += share * floored(scale.back(scaled[rows] - errors), best)
        process = Process(likelihood, final, scaled)
        members.append(Member(share, scale, tuple(final.by_term), tuple(final.by_term.values()), *process.solution()))

    # The last member is the full model on the best scale, and gives the errors their expected size.
    standardised = np.abs(best.forward(values[rows]) - best.forward(forecasts)) / np.sqrt(variances)
    ratios, scores = _calibrate(standardised, leads, len(values) - origins[0])
    # A late shock raises both the ratios and the final variances, and must not count twice in full.
    expected = np.minimum(process.variances(LEADS), MOST_GROWTH * tested.variances(LEADS))
    spreads = np.maximum.accumulate(ratios * np.sqrt(expected))
    series = Series(label, points.steps, points.features, values, tuple(members), best, spreads, scores)
    naive = _seasonal_naive(points.steps, values, origins, rows, periods.seasons)
    shown = evident(final, priors(points, scaled, periods))
    return Fitted(series, shown, Backtest(rows, leads, values[rows], forecasts, naive))


def _pairs(steps: Floats, horizon: int) -> tuple[Indices, Indices, Indices]:
    """Each origin, as the first row that it does not know, with each row within its horizon, and that row's lead."""
    later = np.arange(max((len(steps) + 1) // 2, len(steps) - max(TESTED_HORIZONS * horizon, TESTED_STEPS)), len(steps))
    leads = np.ceil(steps[later] - steps[later - 1, None] - 1e-6).astype(np.intp)
    # The next row counts even after a long gap, so that every series has errors.
    origins, rows = np.nonzero(np.triu(leads <= horizon) | np.eye(len(later), dtype=np.bool_))
    return later[origins], later[rows], np.maximum(leads[origins, rows], 1)


def _calibrate(errors: Floats, leads: Indices, origins: int) -> tuple[Floats, Floats]:
    """How large the standardised `errors` are at each of LEADS, and in that measure their quantiles at LEVELS."""
    reach, counts, squares = np.minimum(LEADS, leads.max()), np.bincount(leads), np.bincount(leads, errors**2)
    nearness = 1 / (1 + np.log(np.arange(1, len(counts)) / reach[:, None]) ** 4)
    measured = nearness @ squares[1:] / (nearness @ counts[1:])
    # Forecasts whose stretches overlap err alike, so they count as one.
    independent = origins / reach
    ratios = np.sqrt((independent * measured + PRIOR_ERRORS) / (independent + PRIOR_ERRORS) * (1 + 1 / independent))
    seen = np.quantile(errors / np.maximum(np.interp(leads, LEADS, np.sqrt(measured)), 1e-100), LEVELS) * (LEVELS > 0)
    trust = origins / (origins + 10 * np.mean(leads))
    return ratios, trust * seen + (1 - trust) * logistic_quantile(LEVELS)


def _seasonal_naive(steps: Floats, values: Floats, origins: Indices, rows: Indices, seasons: Sequence[float]) -> Floats:
    """Repeats the last season, or the last value if that does better."""
    last, rules = steps[origins - 1], [values[origins - 1]]
    for season in map(round, seasons):
        rules.append(np.interp(steps[rows] - season * np.ceil((steps[rows] - last) / season), steps, values))
    return min(rules, key=lambda rule: np.abs(rule - values[rows]).mean())
