import numpy as np
import pytest

from ridgeserve.training.leaks import leaking_columns

ROWS = 600
RNG = np.random.default_rng(0)
AMOUNT, NOISE, OTHER = RNG.normal(size=(3, ROWS))
THIRDS = np.digitize(AMOUNT, [-0.5, 0.5])
SHUFFLED_CODES = RNG.permutation(ROWS)


def leaks(column, target, *, category=False, classification=False):
    features = np.column_stack([OTHER[: len(column)], column])
    levels = (0, int(column.max()) + 1 if category else 0)
    targets = np.reshape(target, (len(column), -1)).astype(float)
    return leaking_columns(
        features, levels, (0, 1), targets, np.ones(len(column)), classification=classification, seed=0
    )


@pytest.mark.parametrize(
    "column",
    [AMOUNT, 3 - 2 * AMOUNT, np.exp(3 * AMOUNT), AMOUNT.round(2), AMOUNT + NOISE / 100, np.where(NOISE > 1, 0, AMOUNT)],
    ids=["copy", "rescaled", "exponential", "rounded", "slightly noisy", "with filled gaps"],
)
def test_the_target_in_disguise_is_found(column):
    assert leaks(column, AMOUNT) == [1]
    assert leaks(column, np.column_stack([NOISE, AMOUNT])) == [1]


def test_a_column_that_names_or_cuts_the_classes_is_found():
    indicators = np.where(THIRDS[:, None] == np.arange(3), 1, -1)
    assert leaks(AMOUNT, indicators, classification=True) == [1]
    assert leaks(THIRDS + 3 * (NOISE > 0), indicators, category=True, classification=True) == [1]
    assert leaks(AMOUNT, AMOUNT > 0) == [1]


def test_a_category_with_one_price_each_is_found():
    codes = SHUFFLED_CODES % 30
    assert leaks(codes, AMOUNT[codes], category=True) == [1]


@pytest.mark.parametrize(
    ("column", "target", "settings"),
    [
        (AMOUNT + NOISE / 10, AMOUNT, {}),
        (AMOUNT + NOISE / 4, AMOUNT > 0, {"classification": True}),
        (SHUFFLED_CODES, AMOUNT, {"category": True}),
        (SHUFFLED_CODES // 2, AMOUNT[SHUFFLED_CODES // 2], {"category": True}),
        (THIRDS, NOISE + 1e4 * (THIRDS == 0), {"category": True}),
        (AMOUNT, AMOUNT.max() == AMOUNT, {"classification": True}),
        (np.zeros(ROWS), AMOUNT, {}),
        (AMOUNT, np.zeros(ROWS), {}),
        (AMOUNT[:10], AMOUNT[:10], {}),
    ],
    ids=[
        "strong predictor",
        "strong predictor of a class",
        "identifier",
        "identifier of doubled rows",
        "one huge level",
        "one rare row",
        "constant column",
        "constant target",
        "too few rows",
    ],
)
def test_these_are_not_leaks(column, target, settings):
    assert leaks(column, target, **settings) == []
