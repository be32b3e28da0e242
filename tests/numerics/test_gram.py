import numpy as np
import pytest

from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.kernels.warp import Warp
from tests.reference import kernel_matrix

TERMS = [
    named_term("linear"),
    named_term("cosine"),
    *(named_term("polynomial", 0.3, degree=degree, coef0=-0.5) for degree in (1, 2, 3, 6)),
    named_term("sigmoid", 0.1, coef0=0.2),
    named_term("rbf", 0.4),
    named_term("laplacian", 0.4),
    named_term("chi2", 0.4),
    named_term("tanimoto"),
    *(named_term("matern", 0.6, nu=nu) for nu in (0.5, 1.5, 2.5)),
]
each_term = pytest.mark.parametrize("term", TERMS, ids=lambda term: str(term.family))


def sample(count, levels, seed):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.integers(n, size=count) if n else 3 * rng.random(count) for n in levels]) * 1.0


@each_term
@pytest.mark.parametrize("levels", [(0, 0, 0), (3, 0, 40, 0), (2, 30)])
def test_values_match_scikit_learn(term, levels):
    kernel, points = Kernel((term,), levels), sample(60, levels, 0)
    rows = np.vstack([sample(9, levels, 1), points[:5]])
    gram = Gram(kernel, points)
    np.testing.assert_allclose(gram.block(rows), kernel_matrix(kernel, rows, points), rtol=1e-11, atol=1e-11)
    np.testing.assert_allclose(gram.diagonal(rows), np.diag(kernel_matrix(kernel, rows, rows)), rtol=1e-11)


def test_tiles_and_bands_of_a_scaled_sum_join_up():
    levels = (0, 4, 0, 50)
    terms = (
        named_term("matern", nu=0.5, weight=2.0, scales=np.array([0.5, 0.3, 0.0, 0.7])),
        named_term("laplacian", scales=np.array([0.2, 0.0, 1.0, 0.1])),
        named_term("linear", weight=0.1, scales=np.array([1.0, 2.0, 3.0, 0.5])),
    )
    kernel, points, rows = Kernel(terms, levels), sample(9000, levels, 0), sample(950, levels, 1)
    alpha = np.random.default_rng(2).normal(size=(9000, 2))
    expected = kernel_matrix(kernel, rows, points)
    closest = np.zeros(len(rows))
    np.testing.assert_allclose(Gram(kernel, points).dot(rows, alpha, closest), expected @ alpha, atol=1e-8)
    first = kernel_matrix(Kernel(terms[:1], levels), rows, points) / 2
    np.testing.assert_allclose(closest, first.max(axis=1), atol=1e-10)
    triangle = np.tril(Gram(kernel, rows).triangle())
    np.testing.assert_allclose(triangle, np.tril(kernel_matrix(kernel, rows, rows)), atol=1e-10)


@pytest.mark.parametrize("family", ["rbf", "matern", "laplacian"])
@pytest.mark.parametrize("gap", [0, 30, 1e4, 1e12])
def test_distances_stay_accurate_for_timestamps_and_far_clusters(family, gap):
    near = np.arange(8.0)[:, None] / 4 + np.array([0, 1e-3, 0, 0, 0, 0, 0, 0])[:, None]
    points = 1.7e9 + np.vstack([near, near + gap])
    distance = np.abs(points - points.T)
    expected = np.exp(-0.7 * distance ** (2 if family == "rbf" else 1))
    values = Gram(Kernel((named_term(family, 0.7, nu=0.5),), (0,)), points).block(points)
    np.testing.assert_allclose(values, expected, rtol=0, atol=2e-11)


def test_an_unseen_category_differs_from_every_level():
    for count in (3, 40):
        points = np.array([[0.0], [2.0]])
        values = Gram(Kernel((named_term("rbf", 0.5),), (count,)), points).block(np.array([[-1.0]]))
        np.testing.assert_allclose(values, np.exp([[-1.0, -1.0]]))


def test_a_warp_interpolates_and_carries_on_past_its_knots():
    warp = Warp((np.array([0.0, 1.0, 10.0]), np.empty(0)), (np.array([0.0, 4.0, 5.0]), np.empty(0)))
    rows = np.array([[0.5, 7.0], [-2.0, 8.0], [12.0, 9.0]])
    np.testing.assert_allclose(warp(rows), [[2, 7], [-1, 8], [6, 9]])
    np.testing.assert_array_equal(warp(np.tile(rows, (20, 1))), np.tile(warp(rows), (20, 1)))
