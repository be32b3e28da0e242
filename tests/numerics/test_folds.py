import numpy as np
import pytest
from sklearn.model_selection import KFold, TimeSeriesSplit

from ridgeserve.numerics.folds import forward, holdout, kfold


def as_lists(folds):
    return [(sorted(train), sorted(test)) for train, test in folds]


@pytest.mark.parametrize("seed", [None, 7])
def test_kfold_matches_scikit_learn(seed):
    peer = KFold(4, shuffle=seed is not None, random_state=seed)
    assert as_lists(kfold(np.arange(23), 4, seed)) == as_lists(peer.split(np.arange(23)))


def test_forward_folds_match_scikit_learn_whatever_the_row_order():
    times = np.random.default_rng(0).permutation(23)
    folds = [(times[train], times[test]) for train, test in forward(times * 1.0, 4)]
    assert as_lists(folds) == as_lists(TimeSeriesSplit(4).split(times))


def test_equal_times_stay_together():
    times = np.repeat(np.arange(7.0), 3)
    assert all(times[train].max() < times[test].min() for train, test in forward(times, 3))


def test_groups_stay_whole():
    groups = np.unique(np.random.default_rng(0).integers(12, size=100), return_inverse=True)[1]
    folds = kfold(groups, 5, 0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(100))
    for train, test in folds + holdout(groups, 0.2, 0):
        assert len(test) > 0
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize(("count", "share", "held"), [(10, 0.2, 2), (11, 0.2, 3), (100, 0.07, 7)])
def test_the_unshuffled_holdout_is_the_last_rows(count, share, held):
    assert holdout(np.arange(count), share, None)[0].test.tolist() == list(range(count - held, count))
