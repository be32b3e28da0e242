"""Whatever holds the data, the service must see the same cells."""

import io
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from ridgeserve import UnreadableError, UnusableError
from ridgeserve.client import payloads

QUICK = {"kernel": "rbf", "gamma": 0.2, "penalty": 0.1}
HARD = [0.1 + 0.2, 1 / 3, 5e-324, 1e22 / 7, -123456789.123456789, float(np.float32(0.1))]


@pytest.fixture(params=["json", "file"])
def wire(request, monkeypatch):
    monkeypatch.setattr(payloads, "MOST_JSON_CELLS", 0 if request.param == "file" else 10**9)
    return request.param


@pytest.fixture(scope="module")
def echo(client):
    """A model that predicts its one feature, x."""
    return client.import_model("client-echo", {"kernel": "linear", "points": [1], "alpha": [1], "features": ["x"]}).ref


def mixed(rows=40):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": random.normal(size=rows),
            7: pd.array(random.integers(9, size=rows), dtype="Int64"),
            "zip": pd.Categorical(random.choice([10001, 94110, 60601], rows)),
            "colour, main": random.choice(["red", "grün", "blue"], rows),
            "lit": pd.array(random.random(rows) < 0.5, dtype="boolean"),
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(10**7, size=rows), unit="s"),
        }
    )
    target = frame["size"] + (frame["zip"] == 94110)
    return frame.mask(np.eye(*frame.shape, dtype=bool)).assign(price=target)


@pytest.mark.parametrize(
    "holder",
    [
        lambda x: pd.DataFrame({"x": x}),
        lambda x: pd.DataFrame({"x": x}).convert_dtypes(dtype_backend="pyarrow"),
        lambda x: pd.Series(x, name="x"),
        lambda x: pl.DataFrame({"x": x}),
        lambda x: pl.LazyFrame({"x": x}),
        lambda x: pa.table({"x": x}),
        lambda x: {"x": np.array(x)},
        lambda x: [{"x": np.float64(value)} for value in x],
        lambda x: np.array([(value,) for value in x], dtype=[("x", "f8")]),
        lambda x: np.array(x)[:, None],
        lambda x: scipy.sparse.csr_array(np.array(x)[:, None]),
        lambda x: [[value] for value in x],
        lambda x: x,
        lambda x: io.StringIO("\n".join(["x", *map(repr, x)])),
    ],
)
def test_floats_keep_every_digit(client, echo, wire, holder):
    assert client.predict(echo, holder(HARD)).predictions == HARD


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        (pd.array([2**62 + 1, None], dtype="Int64"), [2**62 + 1, None]),
        (pl.Series([2**62 + 1, None]), [2**62 + 1, None]),
        (np.array([2**64 - 1, 0], dtype=np.uint64), [2**64 - 1, 0]),
        (np.array([0.1, np.nan], dtype=np.float32), [float(np.float32(0.1)), None]),
        (pd.array([0.5, None], dtype="Float64"), [0.5, None]),
        (pd.array([True, None], dtype="boolean"), [True, None]),
        (np.array([True, False]), [True, False]),
        (pd.Series(["007", None], dtype="string"), ["007", None]),
        (pd.Series(["a", np.nan], dtype=object), ["a", None]),
        (pd.Series([1, "one"]), [1, "one"]),
        (pd.Categorical([3, None]), [3, None]),
        (pl.Series(["b", None], dtype=pl.Enum(["a", "b"])), ["b", None]),
        (pd.to_datetime(["2024-02-29 13:00:00.25", None]), ["2024-02-29T13:00:00.250", None]),
        (pd.to_datetime(["2024-02-29 13:00+02:00", None]), ["2024-02-29T13:00:00+02:00", None]),
        (pl.Series([date(2024, 2, 29), None]), ["2024-02-29", None]),
        ([datetime(2024, 2, 29, 13), pd.NaT], ["2024-02-29T13:00:00", None]),
        (pd.to_timedelta(["90s", None]), [90.0, None]),
        (pl.Series([timedelta(seconds=90), None]), [90.0, None]),
        ([Decimal("1.25"), pd.NA], [1.25, None]),
        (np.ma.array([1, 2], mask=[False, True]), [1, None]),
    ],
)
def test_cells_arrive_as_they_are(client, echo, wire, column, cells):
    kept = client.predict(echo, {"x": [1, 2], "other": column}, keep="other").keep["other"]
    assert [(type(cell), cell) for cell in kept] == [(type(cell), cell) for cell in cells]


@pytest.mark.parametrize("holder", [np.array, lambda x: np.array(x)[:, None], lambda x: pd.DataFrame({"x": x}), list])
def test_infinity_is_refused_and_never_taken_for_a_gap(client, echo, wire, holder):
    with pytest.raises(UnusableError, match=r"(?i)inf.* row 2"):
        client.predict(echo, holder([1.0, np.inf]))
    assert client.predict(echo, holder([1.0, np.nan]), on_error="skip").predictions == [1.0, None]


def test_one_row_and_none(client, echo, wire):
    frame = pd.DataFrame({"x": [1.5, 2.5], "label": ["a", "b"]})
    assert client.predict(echo, frame.iloc[1]).predictions == client.predict(echo, {"x": 2.5}).predictions == [2.5]
    assert client.predict(echo, frame[:0]).predictions == client.predict(echo, []).predictions == []


def test_a_frames_types_decide_the_models_columns(client, name, wire):
    frame = mixed()
    model = client.train(name, frame, target="price", **QUICK)
    assert [(column["name"], column["type"], column["may_be_missing"]) for column in model.columns] == [
        ("size", "number", True),
        ("7", "number", True),
        ("zip", "category", True),
        ("colour, main", "category", True),
        ("lit", "boolean", True),
        ("when", "date", True),
    ]
    expected = client.predict(name, frame.to_csv(index=False).encode(), header=True)
    assert not expected.notes
    for data in frame, pl.from_pandas(frame.rename(columns=str).astype({"zip": "Int64"})), frame.to_dict("records"):
        assert client.predict(name, data).predictions == expected.predictions


@pytest.mark.parametrize("labels", [["007", "12"], [False, True], pd.Categorical([3, 10])])
def test_labels_come_back_with_their_type(client, name, wire, labels):
    x, y = np.array([0.0, 0.1, 0.2, 3.0, 3.1, 3.2]), pd.Series(labels).repeat(3)
    data = pd.DataFrame({"x": x}) if wire == "file" else x
    client.train(name, data, y, **QUICK)
    assert [(type(label), label) for label in client.predict(name, data).predictions] == [(type(v), v) for v in y]
    assert client.evaluate(name, data, y).accuracy == 1


def test_weights_and_several_targets_go_beside_a_frame_or_an_array(client, name, wire):
    random = np.random.default_rng(1)
    X, y, weights = random.normal(size=(20, 2)), random.normal(size=(20, 2)), random.uniform(1, 3, 20)
    data = pd.DataFrame(X, columns=["y0", "weights"]) if wire == "file" else X
    client.train(name, data, y, weights=weights, standardize=False, intercept=False, **QUICK)
    gram = np.exp(-0.2 * np.square(X[:, None] - X).sum(axis=2))
    expected = gram @ np.linalg.solve(gram + np.diag(0.1 / weights), y)
    np.testing.assert_allclose(client.predict(name, X).predictions, expected, atol=1e-10)


def test_settings_name_columns_as_the_frame_does(client, name, wire):
    frame = pd.DataFrame(np.random.default_rng(2).normal(size=(12, 4)))
    model = client.train(name, frame, target=0, ignore=[np.int64(2)], time=np.arange(12), folds=2, **QUICK)
    assert (model.target, model.features) == ("0", ["1", "3"])


def test_a_target_taken_from_the_frame_is_not_a_feature(client, name):
    frame = mixed()[["size", "price"]]
    assert client.train(name, frame, frame["price"], **QUICK).features == ["size"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "Several columns are called '1'"),
        ({"x": [1, 2], "z": [1]}, "2 rows, and `z` has 1"),
        ([[1], [1, 2]], "row 2"),
        ([{"x": 1}, 2], "Row 2"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        (None, "is a NoneType"),
        (np.array([1j]), "Complex"),
        ({"x": [[1, 2]]}, "row 1"),
        ({"x": ["\ud800"]}, "cannot be sent"),
    ],
)
def test_data_that_is_not_a_table_is_refused(client, echo, wire, data, words):
    with pytest.raises(UnusableError, match=words):
        client.predict(echo, data)


def test_a_missing_file_is_named(client, echo, tmp_path):
    with pytest.raises(UnreadableError, match=r"absent\.csv.*No such file"):
        client.predict(echo, tmp_path / "absent.csv")


def test_an_arrays_empty_rows_keep_their_places(client, name, wire):
    client.import_model(name, {"kernel": "linear", "points": [[1, 10]], "alpha": [1]})
    rows = np.array([[np.nan, np.nan], [1, 2], [np.nan, 3], [4, 5], [np.nan, np.nan]])
    assert client.predict(name, rows, on_error="skip").predictions == [None, 21, None, 54, None]


def test_a_file_takes_no_values_beside_it(client, name):
    with pytest.raises(UnusableError, match="give `weights` as the name"):
        client.train(name, b"x,y\n1,2\n", weights=[1])
