"""Work in tiles against NumPy's on the whole matrix, with tiles small enough to be quick."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

from ridgeserve.numerics import tiled

VALUES = np.random.default_rng(0).normal(size=(80, 37))
MATRIX = VALUES.T @ VALUES


@pytest.fixture(autouse=True, params=[10, 100], ids=["tiles", "whole"])
def small_tiles(request, monkeypatch):
    monkeypatch.setattr(tiled, "TILE", 8)
    monkeypatch.setattr(tiled, "MOST_WHOLE", request.param)
    monkeypatch.setattr(tiled, "MOST_DIVIDE_AND_CONQUER", request.param)


def lower(matrix, dtype=np.float64):
    return np.asfortranarray(np.where(np.tri(len(matrix), dtype=bool), matrix, np.nan), dtype)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-4)])
def test_products_are_summed_and_factored_in_place(dtype, tolerance):
    sums = lower(np.eye(37), dtype)
    tiled.add_products(sums, VALUES.astype(dtype))
    factor, failed = tiled.cholesky(sums)
    assert not failed
    assert np.shares_memory(factor, sums)
    assert_allclose(np.tril(factor), np.linalg.cholesky(MATRIX + np.eye(37)), atol=tolerance)


def test_a_negative_eigenvalue_is_found_in_the_last_tile():
    matrix = lower(MATRIX)
    matrix[-1, -1] = 1.0
    with pytest.raises(np.linalg.LinAlgError):
        tiled.cho_factor(matrix)


def test_the_inverse():
    inverse = tiled.inverse(tiled.cholesky(lower(MATRIX))[0])
    assert_allclose(np.tril(inverse), np.tril(np.linalg.inv(MATRIX)), atol=1e-13)


def test_eigenvectors_under_a_metric():
    metric = np.eye(37) + 0.5
    values, vectors = tiled.eigh(lower(MATRIX), lower(metric))
    assert_allclose(values, linalg.eigvalsh(MATRIX, metric))
    assert_allclose(MATRIX @ vectors, metric @ vectors * values, atol=1e-10)
    assert_allclose(vectors.T @ metric @ vectors, np.eye(37), atol=1e-10)
