"""Every part of the insight, on every kind of kernel and on awkward tables."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest

from ridgeserve.model.effects import column_effects, column_importances
from ridgeserve.model.extent import Extent
from ridgeserve.model.intervals import Intervals
from ridgeserve.numerics.expansion import Blend, Expansion
from ridgeserve.numerics.kernels.families import FAMILIES
from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.kernels.warp import Warp
from ridgeserve.training.leaks import leaking_columns

LEVELS, SOURCES = (0, 0, 3, 40, 0), (0, 0, 1, 2, 3)
NONE = np.empty(0)
WARP = Warp((np.array([0, 0.2, 1]), NONE, NONE, NONE, NONE), (np.array([0, 0.7, 1]), NONE, NONE, NONE, NONE))
SCALES = np.array([1, 0.5, 0.3, 0.2, 0])
KERNELS = {family: (named_term(family, gamma=0.5),) for family in FAMILIES if family != "precomputed"} | {
    "rough": (named_term("matern", nu=0.5),),
    "narrow": (named_term("rbf", gamma=1e7),),
    "sum": (
        named_term("laplacian", weight=2, scales=SCALES, warp=WARP),
        named_term("linear", weight=0.3, scales=SCALES, warp=WARP),
    ),
}


def table(rng, count):
    numbers = rng.random((count, 3))
    return np.column_stack([numbers[:, :2], rng.integers(3, size=count), rng.integers(40, size=count), numbers[:, 2]])


def stored_values(stored):
    for field in dataclasses.fields(stored):
        value = getattr(stored, field.name)
        if dataclasses.is_dataclass(value):
            yield from stored_values(value)
        elif value is not None:
            yield value


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("count", "copies"), [(1, 1), (2, 1), (1, 30), (5, 6), (60, 1)])
def test_results_are_finite_and_consistent(name, count, copies):
    rng = np.random.default_rng(count)
    kernel, features = Kernel(KERNELS[name], LEVELS), np.repeat(table(rng, count), copies, axis=0)
    weights = rng.uniform(0.5, 2, len(features))
    # The second output is constant and has no error.
    alpha, residuals = rng.normal(size=(2, len(features), 2)) * [1, 0]
    expansion = Expansion(kernel, features, alpha, np.array([3.0, 4.0]))
    rows = table(rng, 3)
    rows[1, 2:4] = -1
    rows[2, :2] = 1e4

    intervals = Intervals.calibrate(kernel, features, residuals, weights, spread=np.array([50.0, 0.0]), seed=0)
    widths = intervals.half_widths(kernel, np.vstack([rows, np.full(5, 1e300)]), 0.5)
    assert np.isfinite(widths).all()
    assert (widths[:, 0] > 0).all()
    assert (widths[:, 1] == 0).all()
    assert (widths[2:, 0] >= 0.67 * 50).all()
    assert intervals.half_widths(kernel, rows[:0], 0.5).shape == (0, 2)

    extent = Extent.measure(expansion, features, 0)
    both = np.vstack([features, rows[2]])
    closest = np.zeros(len(both)) if extent.uses_closest else None
    expansion(both, closest)
    assert extent.far(both, closest).tolist() == [False] * len(features) + [True]
    assert all(np.isfinite(value).all() and np.size(value) for s in (intervals, extent) for value in stored_values(s))

    effects = column_effects(Blend(expansion), rows, features, SOURCES)
    np.testing.assert_allclose(effects.sum(axis=1), expansion(rows) - expansion(features).mean(axis=0), atol=1e-8)
    assert column_effects(Blend(expansion), rows[:0], features, SOURCES).shape == (0, 4, 2)

    importances = column_importances(Blend(expansion), features, weights, SOURCES, 0)
    assert (importances >= 0).all()
    assert importances.sum() == pytest.approx(float(count > 1))
    if copies == 1:
        assert leaking_columns(features, LEVELS, SOURCES, residuals, weights, classification=False, seed=0) == []


def test_serving_does_not_load_scipy():
    modules = ", ".join(f"ridgeserve.model.{name}" for name in ("intervals", "extent", "effects", "calibration"))
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'scipy' not in sys.modules"], check=True)
