from itertools import combinations
from math import comb

import numpy as np
import pytest

from ridgeserve.model import effects
from ridgeserve.model.effects import BACKGROUND_ROWS, column_effects, column_importances
from ridgeserve.numerics.expansion import Blend, Expansion
from ridgeserve.numerics.kernels.kernel import Kernel, named_term


def shapley_by_enumeration(model, row, background, sources):
    columns = range(max(sources) + 1)
    subsets = [frozenset(subset) for size in range(len(columns) + 1) for subset in combinations(columns, size)]
    worth = {s: model(np.where(np.isin(sources, list(s)), row, background)).mean(axis=0) for s in subsets}
    return np.array(
        [
            sum((worth[s | {c}] - worth[s]) / comb(len(columns) - 1, len(s)) for s in subsets if c not in s)
            for c in columns
        ]
    ) / len(columns)


def model_and_rows(terms, width):
    """The first feature is a category, and the last two come from one column."""
    rng = np.random.default_rng(width)
    rows = rng.normal(size=(BACKGROUND_ROWS + 4, width))
    rows[:, 0] = rng.integers(3, size=len(rows))
    kernel = Kernel(terms, (3,) + (0,) * (width - 1))
    model = Expansion(kernel, rows[:40], rng.normal(size=(40, 2)), np.array([1e6, -3.0]))
    return model, rows[-4:], rows[:-4], [*range(width - 1), width - 2]


@pytest.mark.parametrize(
    ("terms", "width", "error"),
    [
        ((named_term("linear", weight=2, scales=np.linspace(0, 2, 6)[::-1]),), 6, 1e-8),
        # A walk and its reverse are exact where no more than two columns act together.
        ((named_term("rbf", gamma=0.5),), 3, 1e-8),
        ((named_term("polynomial", degree=2),), 7, 1e-8),
        ((named_term("rbf", gamma=0.2),), 6, 0.05),
        ((named_term("laplacian", gamma=0.2), named_term("linear", weight=0.01)), 8, 0.05),
    ],
    ids=["linear", "two columns", "quadratic", "rbf", "sum"],
)
def test_effects_are_shapley_values(terms, width, error):
    model, rows, background, sources = model_and_rows(terms, width)
    exact = np.array([shapley_by_enumeration(model, row, background, sources) for row in rows])
    assert np.linalg.norm(column_effects(Blend(model), rows, background, sources) - exact) < error * np.linalg.norm(
        exact
    )


@pytest.mark.parametrize(("pairs", "error"), [(effects.PAIRS_A_ROW, 0.05), (0, 0.25)], ids=["small model", "large"])
def test_with_many_columns_effects_stay_close_and_unused_ones_get_none(pairs, error, monkeypatch):
    monkeypatch.setattr(effects, "PAIRS_A_ROW", pairs)
    width = 40
    used = np.arange(width) < 5
    model, rows, background, sources = model_and_rows((named_term("rbf", gamma=0.2, scales=used * 1.0),), width)
    exact = np.array([shapley_by_enumeration(model, row, background, np.minimum(sources, 5)) for row in rows])
    found = column_effects(Blend(model), rows, background, sources)
    assert np.linalg.norm(found[:, :6] - exact) < error * np.linalg.norm(exact)
    np.testing.assert_allclose(found.sum(axis=1), exact.sum(axis=1), atol=1e-8)
    np.testing.assert_allclose(found[:, 5:], 0, atol=1e-12)
    np.testing.assert_allclose(column_effects(Blend(model), rows[2:3], background, sources), found[2:3], atol=1e-12)


@pytest.mark.parametrize(
    "term", [named_term("linear"), named_term("rbf", gamma=0.2, scales=np.array([1, 2, 0, 0.5, 0.5]))]
)
def test_importances_are_shares_of_the_mean_change_over_all_swaps(term):
    model, _, rows, sources = model_and_rows((term,), 5)
    weights = np.exp(rows[:, 1])
    own, donor = np.indices((len(rows), len(rows))).reshape(2, -1)
    swapped = (np.where(np.equal(sources, column), rows[donor], rows[own]) for column in range(4))
    moves = np.array([weights[own] * weights[donor] @ np.abs(model(new) - model(rows)[own]) for new in swapped])
    expected = (moves / moves.sum(axis=0)).mean(axis=1)
    np.testing.assert_allclose(
        column_importances(Blend(model), rows, weights, sources, 0), expected, rtol=0.08, atol=1e-12
    )
