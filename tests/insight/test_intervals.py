import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from ridgeserve.errors import UnusableError
from ridgeserve.model.intervals import Intervals, rows_needed
from ridgeserve.numerics.kernels.kernel import Kernel, named_term

LINE = Kernel((named_term("rbf"),), (0,))


def calibrate(x, residuals, weights=None, kernel=LINE, spread=1.0):
    residuals = residuals.reshape(len(x), -1)
    weights = np.ones(len(x)) if weights is None else weights
    spread = np.full(residuals.shape[1], spread)
    return Intervals.calibrate(kernel, x.reshape(len(x), -1), residuals, weights, spread=spread, seed=0)


def widths(intervals, x, level=0.9, kernel=LINE):
    return intervals.half_widths(kernel, np.reshape(x, (len(x), -1)).astype(float), level).squeeze()


@pytest.mark.parametrize(("count", "repeats"), [(19, 80), (200, 12)])
def test_ridge_with_leave_one_out_residuals_covers_new_rows(count, repeats):
    rng, kernel, covered = np.random.default_rng(0), Kernel((named_term("rbf", gamma=0.3),), (0, 0)), []
    for _ in range(repeats):
        x = rng.normal(size=(count + 200, 2))
        y = np.sin(2 * x[:, 0]) + 0.2 * np.exp(x[:, 1] / 2) * rng.standard_t(3, len(x))
        gram = rbf_kernel(x, x[:count], gamma=0.3)
        inverse = np.linalg.inv(gram[:count] + 0.1 * np.eye(count))
        alpha = inverse @ y[:count]
        intervals = calibrate(x[:count], alpha / inverse.diagonal(), kernel=kernel, spread=y.std())
        errors = np.abs(y - gram @ alpha)[count:]
        covered.append([np.mean(errors <= widths(intervals, x[count:], level, kernel)) for level in (0.5, 0.9)])
    np.testing.assert_allclose(np.mean(covered, axis=0), [0.5, 0.9], atol=0.025)


def test_each_output_is_wide_where_it_is_noisy():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 1500)
    deviations = np.column_stack([np.where(x > 0, 1, 0.2), np.where(x > 0, 20, 100)])
    intervals = calibrate(x, rng.normal(0, deviations))
    quiet_then_loud = [widths(intervals, side * np.linspace(0.1, 1, 200)).mean(axis=0) for side in (-1, 1)]
    np.testing.assert_allclose(quiet_then_loud, 1.645 * np.array([[0.2, 100], [1, 20]]), rtol=0.2)


def test_it_is_wide_where_rows_are_sparse():
    rng = np.random.default_rng(2)
    x = np.sort(rng.normal(size=400))
    # Joining the dots between exact values errs only for want of rows.
    residuals = np.sin(x[1:-1]) - [np.interp(x[i], x[[i - 1, i + 1]], np.sin(x[[i - 1, i + 1]])) for i in range(1, 399)]
    intervals = calibrate(x[1:-1], residuals)
    assert widths(intervals, np.linspace(2, 2.5, 50)).mean() > 10 * widths(intervals, np.linspace(0.3, 1, 50)).mean()


def test_even_noise_gives_an_even_width_that_grows_to_the_targets_spread_far_away():
    rng = np.random.default_rng(3)
    intervals = calibrate(rng.uniform(-1, 1, 1000), rng.normal(0, 0.1, 1000), spread=5.0)
    np.testing.assert_allclose(widths(intervals, np.linspace(-1, 1, 100)), 0.1645, rtol=0.1)
    outward = widths(intervals, [1, 1.2, 1.5, 2, 1e6])
    assert (np.diff(outward[:4]) > 0).all()
    assert outward[-1] == pytest.approx(1.645 * 5, rel=0.01)


def test_weights_say_which_rows_to_cover():
    residuals, heavy = np.tile([1.0, 10.0], 50), np.tile([99.0, 1.0], 50)
    assert widths(calibrate(np.zeros(100), residuals), [0]) == pytest.approx(10, rel=0.3)
    assert widths(calibrate(np.zeros(100), residuals, heavy), [0]) == pytest.approx(1, rel=0.3)


@pytest.mark.parametrize(("level", "rows"), [(0.5, 1), (0.8, 4), (0.9, 9), (0.95, 19), (0.99, 99), (0.9998, 4999)])
def test_a_level_needs_exactly_so_many_rows(level, rows):
    assert rows_needed(level) == rows
    x = np.arange(1.0, rows + 1)
    intervals = calibrate(x, np.random.default_rng(0).permutation(x))
    assert widths(intervals, x[:1], level) == pytest.approx(rows, rel=0.1)
    with pytest.raises(UnusableError, match=f"this model has {rows}"):
        widths(intervals, x[:1], level + 1e-6)
