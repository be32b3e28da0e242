"""How `solver: auto` sizes tables that are too large to fit in a test."""

import pytest

from ridgeserve.settings.plan import make_plan
from ridgeserve.settings.spec import parse_spec
from ridgeserve.training.sizing import Size, sized

GB = 2**30


def centers(rows, memory=64 * GB, **settings):
    """None for an exact fit."""
    plan, notes = sized(make_plan(parse_spec(settings)), Size(rows, (0,) * 10, 1), memory)
    assert [note.code for note in notes] == ["nystrom"] * (plan.nystrom is not None)
    return plan.nystrom and plan.nystrom.centers


def test_more_effort_stays_exact_for_longer():
    exact = [
        [centers(rows, effort=effort) is None for effort in ("fast", "normal", "best")]
        for rows in (5_000, 12_000, 20_000, 50_000)
    ]
    assert [sum(row) for row in exact] == [3, 2, 1, 0]
    assert all(row == sorted(row) for row in exact)


@pytest.mark.parametrize("rows", [50_000, 1_000_000, 20_000_000])
def test_more_effort_and_more_memory_buy_more_centres(rows):
    assert centers(rows, effort="fast") < centers(rows) < centers(rows, effort="best")
    assert centers(50_000, GB) < centers(50_000, 2 * GB) < centers(50_000)


def test_what_falkon_saves_on_a_fixed_kernel_buys_more_centres():
    assert centers(1_000_000, gamma=0.1, **{"lambda": 1}) > 1.5 * centers(1_000_000)
    assert centers(1_000_000, gamma=0.1, **{"lambda": 0}) == centers(1_000_000)


def test_a_linear_kernel_is_exact_at_any_number_of_rows():
    assert centers(5_000_000, kernel="linear") is None


@pytest.mark.parametrize("method", ["logistic", "svm", "absolute"])
def test_every_linear_method_is_sized_by_its_features_and_not_by_a_kernel_matrix(method):
    assert centers(60_000, GB, kernel="linear", method=method) is None
