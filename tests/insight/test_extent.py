import numpy as np
import pytest

from ridgeserve.model.extent import Extent
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.kernels.kernel import Kernel, named_term


def far(training, rows, term=None, levels=None):
    width = training.shape[1]
    kernel = Kernel((term or named_term("rbf", gamma=1 / width),), levels or (0,) * width)
    expansion = Expansion(kernel, training, np.ones((len(training), 1)), np.zeros(1))
    extent, rows = Extent.measure(expansion, training, 0), np.array(rows, dtype=float)
    closest = np.zeros(len(rows)) if extent.uses_closest else None
    expansion(rows, closest)
    marked = extent.far(rows, closest)
    singly = [extent.far(rows[[row]], None if closest is None else closest[[row]]) for row in range(len(rows))[:20]]
    assert np.concatenate(singly).tolist() == marked[:20].tolist()
    return marked


SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "uniform": lambda rng, size: rng.random(size),
    "skewed": lambda rng, size: rng.lognormal(size=size),
    "counts": lambda rng, size: rng.poisson(1.0, size).astype(float),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("count", "width", "most"), [(30, 3, 0.03), (300, 1, 0.01), (300, 20, 0.01)])
def test_ordinary_rows_are_seldom_marked(shape, count, width, most):
    rng = np.random.default_rng(0)
    tables = (SHAPES[shape](rng, (count + 400, width)) for _ in range(6))
    assert np.mean([far(table[:count], table[count:]) for table in tables]) < most


@pytest.mark.parametrize("family", ["rbf", "laplacian", "matern", "linear", "polynomial", "cosine"])
def test_one_value_in_other_units_is_marked(family):
    training = np.random.default_rng(1).normal(size=(500, 10))
    rows = training[:20] + 20 * np.vstack([np.eye(10), -np.eye(10)])
    assert far(training, rows, named_term(family, gamma=0.1)).all()


@pytest.mark.parametrize("family", ["rbf", "laplacian", "matern"])
def test_usual_values_in_an_unusual_combination_are_marked(family):
    rng = np.random.default_rng(2)
    along_the_diagonal = rng.uniform(-2, 2, (500, 1)) + rng.normal(0, 0.05, (500, 2))
    two_clusters = rng.choice([-2.0, 2.0], (500, 1)) + rng.normal(0, 0.1, (500, 2))
    assert far(along_the_diagonal, [[1.5, -1.5], [1, 1]], named_term(family)).tolist() == [True, False]
    assert far(two_clusters, [[0, 0], [2, 2]], named_term(family)).tolist() == [True, False]


def test_a_stray_training_row_does_not_hide_the_gap_before_it():
    training = np.vstack([np.random.default_rng(3).normal(size=(1000, 1)), [[100]]])
    assert far(training, [[50], [0]]).tolist() == [True, False]


def test_unused_features_and_category_codes_have_no_range():
    training = np.column_stack([np.random.default_rng(4).normal(size=(200, 2)), np.arange(200) % 2])
    term = named_term("rbf", scales=np.array([1, 0, 0.1]))
    assert far(training, [[0, 1e6, 0], [0, 0, -1], [1e6, 0, 0]], term, (0, 0, 2)).tolist() == [False, False, True]
