"""The Gaussian process over time, against plain formulas and series whose future is known."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from ridgeserve.numerics.temporal import Points, TimeTerm
from ridgeserve.training.forecasting.process import Likelihood, Prior, Process, Weights
from ridgeserve.training.forecasting.series import fit_series

NOISE, LEVEL = TimeTerm("noise"), TimeTerm("level")


def at(steps):
    return Points(np.array(steps, dtype=float), np.empty((len(steps), 0)), ())


def noisy_walk(count, seed):
    random = np.random.default_rng(seed)
    return random.normal(size=count).cumsum() + 2 * random.normal(size=count)


def test_rolling_errors_and_forecasts_are_a_kalman_filters():
    steps, values = np.random.default_rng(0).uniform(0.5, 3, 30).cumsum(), noisy_walk(30, 1)
    levels, variances = [values[0]], [4.0]
    for gap, value in zip(np.diff(steps), values[1:], strict=True):
        gain = (variances[-1] + gap) / (variances[-1] + gap + 4)
        levels.append(levels[-1] + gain * (value - levels[-1]))
        variances.append(4 * gain)
    process = Process(Likelihood(at(steps)), Weights({NOISE: 4, LEVEL: 1}, 0), values)
    origins, rows = np.array([5, 5, 20, 29]), np.array([5, 11, 27, 29])
    errors, expected = process.errors(origins, rows)
    assert errors == pytest.approx(values[rows] - np.array(levels)[origins - 1])
    assert expected == pytest.approx(np.array(variances)[origins - 1] + steps[rows] - steps[origins - 1] + 4)
    assert process.variances(np.array([1.0, 9])) == pytest.approx(variances[-1] + np.array([1, 9]) + 4)
    alpha, intercept = process.solution()
    assert LEVEL(at([steps[-1] + 3]), at(steps)) @ alpha + intercept == pytest.approx(levels[-1])


def test_weights_maximise_the_likelihood_of_the_differences():
    values = noisy_walk(120, 2)

    def loss(logs):
        noise, level = np.exp(logs)
        covariance = (level + 2 * noise) * np.eye(119) - noise * (np.eye(119, k=1) + np.eye(119, k=-1))
        return -multivariate_normal(cov=covariance).logpdf(np.diff(values))

    found = Likelihood(at(range(120))).maximise(values, dict.fromkeys((NOISE, LEVEL), Prior(30, 100)))
    assert loss(np.log([*found.by_term.values()])) < minimize(loss, [1, 0]).fun + 0.05


@pytest.mark.parametrize("period", [5, 17, 9.37])
def test_a_period_is_found_from_the_values_alone(period):
    steps = np.arange(200)
    truth = 0.05 * steps + 3 * np.sin(2 * np.pi * steps / period) + 2 * np.cos(4 * np.pi * steps / period)
    values = truth[:180] + np.random.default_rng(0).normal(0, 0.5, 180)
    fitted = fit_series(None, at(steps[:180]), values, [], 20, None)
    assert np.abs(fitted.series(at(steps[180:])) - truth[180:]).mean() < 0.4


def test_intervals_cover_and_widen_and_no_period_is_made_up():
    inside, periods = [], []
    for seed in range(40):
        values, ahead = noisy_walk(88, seed), at(range(80, 88))
        fitted = fit_series(None, at(range(80)), values[:80], [], 8, None)
        lower, upper = fitted.series.interval(ahead.steps, fitted.series(ahead), 0.9).T
        assert (np.diff(upper - lower) >= -1e-9).all()
        assert (upper - lower)[-1] > (upper - lower)[0]
        inside.append((lower <= values[80:]) & (values[80:] <= upper))
        periods += fitted.periods
    assert 0.85 < np.mean(inside) < 0.97
    assert len(periods) <= 2


def test_a_backtest_does_not_see_the_rows_after_its_origin():
    values = noisy_walk(60, 3) - 100
    changed = np.concatenate([values[:50], values[50:] + 1])
    first, second = (fit_series(None, at(range(60)), each, [], 5, None).backtest for each in (values, changed))
    before = first.rows - first.leads < 50
    assert first.forecasts[before] == pytest.approx(second.forecasts[before])
    assert (first.forecasts[~before] != second.forecasts[~before]).all()
    assert first.naive == pytest.approx(values[first.rows - first.leads])
