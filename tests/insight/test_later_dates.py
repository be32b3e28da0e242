"""An ordinary model's intervals for dates past its training data."""

import numpy as np
import pytest

from ridgeserve.answers.predict import predict
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import from_records
from ridgeserve.training import train

DAYS = np.arange(200)
DATES = (np.datetime64("2024-01-01") + DAYS).astype(str).tolist()


def later(values, **columns):
    """The prediction for the last 41 rows, of which the first was trained on, and the widths of its intervals."""
    rows = [{"day": DATES[n], **{name: x[n] for name, x in columns.items()}, "y": values[n]} for n in DAYS]
    model = train(from_records(rows[:160]), Spec(target="y", kernel="rbf"))
    found = predict(model, from_records(rows[159:]), interval=0.9)
    return found, np.subtract(found.upper, found.lower)


def test_intervals_cover_a_wandering_series_and_widen_with_distance():
    inside = []
    for seed in range(10):
        values = np.random.default_rng(seed).normal(0.2, 1, 200).cumsum()
        found, widths = later(values.tolist())
        inside.append((found.lower <= values[159:]) & (values[159:] <= found.upper))
        assert (np.diff(widths) > 0).all()
    assert np.mean(inside) > 0.8
    (note,) = (note for note in found.notes if note.code == "later_dates")
    assert note.rows == [*range(1, 41)]
    assert "`horizon`" in note.message


def test_a_date_that_does_not_matter_adds_little():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    _, widths = later((3 * x + noise).tolist(), x=x.tolist())
    assert np.median(widths) == pytest.approx(2 * 1.645, rel=0.4)
