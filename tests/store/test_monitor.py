"""Summaries of traffic and recorded evaluations."""

import time

import pytest

from ridgeserve_store import Missing, Summary, backups
from ridgeserve_store.monitor import MOST_SUMMARIES
from tests.store.places import new_place


def test_summaries_stay_few_and_lose_nothing(store, put):
    store.catalog.add("m", put(), {})
    ages = [1.02**power for power in range(1000, 0, -1)]
    store.monitor.add_traffic([Summary("m", 1, age, [1, 0.5]) for age in ages])
    kept = store.monitor.traffic("m", 1, 0)
    assert len(kept) <= MOST_SUMMARIES
    assert [sum(each) for each in zip(*kept, strict=True)] == [1000, 500]
    last_day = sum(each[0] for each in store.monitor.traffic("m", 1, time.time() - 86_400))
    assert sum(age < 86_000 for age in ages) <= last_day <= sum(age < 86_400 * 8 / 7 for age in ages)


def test_they_are_in_backups_and_go_with_their_version(store, put, tmp_path):
    store.catalog.add("m", put(), {})
    store.monitor.add_traffic([Summary("m", 1, 0, [3])])
    store.monitor.add_evaluation("m", 1, {"rmse": 2})
    backups.write_backup(store, tmp_path / "backup.zip")
    with new_place("embedded", tmp_path / "other") as place, place.open() as other:
        backups.restore_backup(other, tmp_path / "backup.zip")
        assert (other.monitor.traffic("m", 1, 0), other.monitor.evaluations("m", 1)[0][1]) == ([[3]], {"rmse": 2})
    assert store.monitor.active(0, 5) == [("m", 1)]
    store.catalog.delete("m", 1, force=False)
    store.monitor.add_traffic([Summary("m", 1, 0, [3])])
    assert (store.monitor.active(0, 5), store.monitor.evaluations("m", 1)) == ([], [])
    with pytest.raises(Missing):
        store.monitor.add_evaluation("m", 1, {})
