"""Which terms describe a series: level, trend, recent values, the seasons that it shows, and other columns."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.numerics.temporal import Points, TimeTerm
from ridgeserve.training.forecasting.process import Likelihood, Prior, Process, Weights

# Each median is a share of the variance of one step's change. Long series overrule them.
TREND = {
    TimeTerm("noise"): Prior(0.2, 2.5),
    TimeTerm("level"): Prior(0.5, 2.5),
    TimeTerm("slope", 1000): Prior(0.006, 2),
    TimeTerm("drift"): Prior(0.06, 1.5),
}
SWINGS = {
    TimeTerm("recent", 2): Prior(0.05, 2.5),
    TimeTerm("recent", 12): Prior(0.05, 2.5),
    TimeTerm("slope", 1.5): Prior(0.005, 2.5),
    TimeTerm("slope", 5): Prior(0.005, 2.5),
    TimeTerm("slope", 40): Prior(0.0003, 2.5),
}
FIXED_SEASON, MOVING_SEASON, CYCLE, COLUMN = Prior(0.3, 3), Prior(0.05, 2), Prior(1, 2.5), Prior(0.1, 3)
SEASON_MEMORY = 20  # in periods
# The log likelihood that a period must add, as one that was searched for adds some by chance.
FOUND_GAIN = 7.0
MOST_FOUND, FEWEST_SEARCHED_ROWS, LONGEST_WHOLE_PERIOD = 2, 12, 400
MOST_OWN_WEIGHTS = 8


class Periods(NamedTuple):
    """In steps. A season keeps its phase, and a cycle does not."""

    seasons: tuple[float, ...]
    cycles: tuple[float, ...] = ()


def find_periods(likelihood: Likelihood, values: Floats, calendar: Sequence[float]) -> tuple[Periods, Weights]:
    """Those of the `calendar` that the series spans, and any others that it shows."""
    steps = likelihood.points.steps

    def fit(periods: Periods, start: Weights | None) -> tuple[Periods, Weights]:
        return periods, likelihood.maximise(values, priors(likelihood.points, values, periods), start)

    periods, weights = fit(Periods(tuple(each for each in calendar if 2 <= each <= (np.ptp(steps) + 1) / 1.5)), None)
    for _ in range(MOST_FOUND if len(values) > FEWEST_SEARCHED_ROWS else 0):
        errors = Process(likelihood, weights, values).innovations
        trials = [fit(each, weights) for each in _proposals(periods, steps[1:], errors, np.diff(values))]
        best = max(trials, key=lambda trial: trial[1].log_likelihood, default=(periods, weights))
        if best[1].log_likelihood < weights.log_likelihood + FOUND_GAIN:
            break
        periods, weights = best
        likelihood.keep(weights.by_term)
    likelihood.keep(weights.by_term)
    return periods, weights


def priors(points: Points, values: Floats, periods: Periods, is_full: bool = True) -> dict[TimeTerm, Prior]:
    shares = TREND | (SWINGS if is_full else {})
    for period in periods.seasons:
        for width in (max(period / 100, 0.5), max(period / 8, 0.5)):
            shares[TimeTerm("season", period=period, width=width)] = FIXED_SEASON
            shares[TimeTerm("season", SEASON_MEMORY * period, period, width)] = MOVING_SEASON
    shares |= {TimeTerm("cycle", turns * period, period): CYCLE for period in periods.cycles for turns in (1, 4)}
    if every := tuple(range(len(points.levels))):
        groups = [(at,) for at in every] if len(every) <= MOST_OWN_WEIGHTS else [every]
        shares |= {TimeTerm("constant", features=group): COLUMN for group in groups}
        shares[TimeTerm("constant", features=every, family="rbf")] = COLUMN
    unit = _change(points.steps[: len(values)], values, periods.seasons)
    return {term: Prior(unit * share, deviation) for term, (share, deviation) in shares.items()}


def evident(weights: Weights, expected: dict[TimeTerm, Prior]) -> list[float]:
    """The periods that have a term which weighs more than was expected of it."""
    return [term.period for term, prior in expected.items() if term.period > 1 and weights.by_term[term] > prior.median]


def _change(steps: Floats, values: Floats, seasons: Sequence[float]) -> float:
    """The mean square of a step's change, less what a season accounts for."""
    squares = [np.mean(np.diff(values) ** 2)]
    for period in seasons:
        if (later := steps >= steps[0] + period).sum() > 5:
            squares.append(np.mean(np.diff(values[later] - np.interp(steps[later] - period, steps, values)) ** 2) / 2)
    return float(max(min(squares), 1e-6 * squares[0], 1e-20))


def _proposals(periods: Periods, steps: Floats, errors: Floats, changes: Floats) -> Iterator[Periods]:
    """`periods` with one more, which the one-step `errors` or the `changes` point to."""
    seasons, cycles = periods
    if (whole := _whole_period(steps, errors)) and whole not in seasons:
        yield Periods((*seasons, whole), cycles)
    peak, power = _peak(steps, errors)
    # Noise has its highest peak near log n.
    if power > np.log(len(steps)) + 3 and abs(peak - whole) > 0.002 * peak:
        yield Periods((*seasons, peak), cycles)
    peak, power = _peak(steps, changes)
    is_harmonic = any(season > peak / 2 and abs(season / peak - round(season / peak)) < 0.1 for season in seasons)
    if power > 3 and peak > 4 and not cycles and not is_harmonic:
        yield Periods(seasons, (peak,))


def _peak(steps: Floats, values: Floats) -> tuple[float, float]:
    """The period at which the periodogram is highest, of those that come round three times, and that height."""
    grid, values, padding = np.rint(steps - steps[0]).astype(np.intp), values - values.mean(), 16
    size = padding * max(grid[-1] + 1, 8)
    power = np.abs(np.fft.rfft(np.bincount(grid, values), size)) ** 2 / (values @ values or 1)
    best = 3 * padding + power[3 * padding :].argmax()
    return float(size / best), float(power[best])


def _whole_period(steps: Floats, values: Floats) -> float:
    """The period whose phases differ most in their means, by a χ² score, or 0. It finds a season of any shape."""
    grid, values = np.rint(steps - steps[0]).astype(np.intp), (values - values.mean()) / (values.std() or 1)
    scores = {0: 2.5}
    for period in range(2, min(len(steps) // 3, LONGEST_WHOLE_PERIOD) + 1):
        explained = (np.bincount(grid % period, values) ** 2 / np.maximum(np.bincount(grid % period), 1)).sum()
        scores[period] = (explained - period + 1) / np.sqrt(2 * period - 2)
    return float(max(scores, key=scores.__getitem__))
