"""Forecasters over HTTP, from the client and on the command line."""

import numpy as np
import pandas as pd
import pytest

from ridgeserve import Client
from ridgeserve.config import Config
from tests.cli.running import succeeds
from tests.services import in_process, ok, refused

TRAIN = "train?target=sales&time=date&horizon=7"
WEEK = np.array([0, 1, 2, 3, 8, 12, 5])


def shops(days, start=0):
    """Two shops with a weekly season, of which one sells more on offer."""
    random, day = np.random.default_rng(start), np.arange(start, start + days)
    dates, offer = np.datetime64("2024-01-01") + day, random.integers(0, 2, days)
    sales = {7: 50 + 0.2 * day + WEEK[day % 7] + 20 * offer, 12: 200 - 2 * WEEK[day % 7]}
    return pd.concat(
        pd.DataFrame({"offer": offer, "shop": shop, "date": dates, "sales": own + random.normal(0, 0.5, days)})
        for shop, own in sales.items()
    )


def csv(frame):
    return frame.to_csv(index=False)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with in_process(Config(home=tmp_path_factory.mktemp("home"))) as api:
        ok(api.post(f"/models/shops/{TRAIN}&series=shop", content=csv(shops(70).sample(frac=0.95, random_state=0))))
        yield api


def test_columns_known_ahead_are_used_for_each_series(api):
    future = shops(7, 70)
    found = ok(api.post("/models/shops/forecast", content=csv(future.drop(columns="sales"))))
    order = np.argsort(found["series"], kind="stable")
    assert np.array(found["times"])[order].tolist() == future["date"].astype(str).tolist()
    assert np.array(found["predictions"])[order] == pytest.approx(future["sales"], abs=2)
    predicted = ok(api.post("/models/shops/predict?interval=0.9", content=csv(future)))
    for field in ("predictions", "lower", "upper"):
        assert predicted[field] == pytest.approx(np.array(found[field])[order])
    error = np.abs(predicted["predictions"] - future["sales"]).mean()
    assert ok(api.post("/models/shops/evaluate", content=csv(future)))["mae"] == pytest.approx(error)
    untimed = ok(api.post("/models/shops/forecast", json={"rows": [{"shop": 7, "offer": x} for x in (0, 1)]}))
    assert untimed["predictions"] == pytest.approx([64, 85.2], abs=2)


def test_no_rows_are_needed(api):
    found = ok(api.post("/models/shops/forecast?series=12&horizon=9&history=2"))
    assert found["series"] == [12] * 9
    assert found["predictions"] == pytest.approx(200 - 2 * WEEK[np.arange(9) % 7], abs=1)
    assert [note["code"] for note in found["notes"]] == ["columns_not_sent", "past_horizon"]
    assert found["history"]["times"] == ["2024-03-09", "2024-03-10"]
    assert len(ok(api.post("/models/shops/forecast", json={"interval": 0.5}))["times"]) == 14


def test_the_error_is_reported_by_step(api):
    model = ok(api.get("/models/shops"))
    found = model["forecast"]
    assert (found["step"], found["series"], found["periods"]) == ("1 day", 2, [7])
    assert [each["step"] for each in found["by_step"]] == [*range(1, 8)]
    assert all(0.3 < each["mae"] < 0.8 < each["seasonal_naive_mae"] for each in found["by_step"])
    assert {"gaps_in_time", "known_ahead"} <= {note["code"] for note in model["notes"]}


@pytest.mark.parametrize(
    "times",
    [
        *(
            pd.date_range("2021-01-04", periods=34, freq=step).map(pd.Timestamp.isoformat)
            for step in ("h", "15min", "7h")
        ),
        *(
            pd.date_range("2021-01-04", periods=34, freq=step).astype(str)
            for step in ("MS", "ME", "QE", "YS", "W", "4W", "30D", "B", "D")
        ),
        pd.date_range("2021-01-04", periods=34, freq="h", tz="Asia/Kolkata").map(pd.Timestamp.isoformat),
        pd.date_range("2021-01-04", periods=184, freq="bh").map(pd.Timestamp.isoformat),
        np.arange(1990, 2024),
        np.arange(34) / 10,
    ],
    ids=lambda times: f"{times[0]} {times[1]}",
)
def test_the_next_times_follow_the_calendar(api, times):
    rows = [{"date": time, "sales": 2 * step} for step, time in enumerate(times.tolist())]
    ok(api.post(f"/models/line/{TRAIN}", json={"rows": rows[:8] + rows[10:-4]}))
    found = ok(api.post("/models/line/forecast?horizon=4"))
    assert found["times"] == times[-4:].tolist()
    assert found["predictions"] == pytest.approx([row["sales"] for row in rows[-4:]], abs=0.1)
    assert "series" not in found


def test_uneven_steps_and_constant_series(api):
    times = np.random.default_rng(0).uniform(0, 100, 120)
    frame = pd.DataFrame({"date": times, "sales": np.sin(times / 2)})
    ok(api.post(f"/models/uneven/{TRAIN}", content=csv(frame)))
    found = ok(api.post("/models/uneven/forecast"))
    assert found["predictions"] == pytest.approx(np.sin(np.array(found["times"]) / 2), abs=0.2)
    for value in (0, 5):
        ok(api.post(f"/models/flat/{TRAIN}", content=csv(frame.assign(sales=value))))
        assert ok(api.post("/models/flat/forecast"))["upper"] == pytest.approx([value] * 7, abs=1e-6)


def test_a_typo_or_a_late_start_does_not_blow_up_the_forecast(api):
    frame = pd.DataFrame({"date": range(100), "sales": np.random.default_rng(0).normal(100, 1, 100)})
    for sales, most in (
        (frame["sales"].mask(frame.index == 90, 99_999), 103),
        (frame["sales"] * (frame.index > 70), 250),
    ):
        ok(api.post(f"/models/odd/{TRAIN}", content=csv(frame.assign(sales=sales))))
        found = ok(api.post("/models/odd/forecast?horizon=1"))
        assert found["predictions"] == pytest.approx([100], rel=0.05)
        assert found["upper"][0] < most


def test_dates_packed_into_numbers_need_a_format(api):
    body = csv(pd.DataFrame({"date": pd.date_range("2023-01", periods=24, freq="MS").strftime("%Y%m"), "sales": 1}))
    refused(api.post(f"/models/packed/{TRAIN}", content=body), 422, "`date_format`")
    ok(api.post(f"/models/packed/{TRAIN}&date_format=%25Y%25m", content=body))
    assert ok(api.post("/models/packed/forecast"))["times"][0] == "2025-01-01"


def test_an_export_imports_whole_and_a_damaged_one_is_refused(api):
    export = ok(api.get("/models/shops/export"))
    assert export["format"] == 2
    ok(api.post("/models/copy/import", json=export), 201)
    for body in (csv(shops(7, 70)), "{}"):
        first, second = (ok(api.post(f"/models/{name}/forecast", content=body)) for name in ("shops", "copy"))
        assert first | {"model": "copy"} == second
    first, *rest = export["forecaster"]["series"]
    for damage in ({"series": rest}, {"series": [first | {"steps": [1]}, *rest]}, {"blind": []}):
        damaged = export | {"forecaster": export["forecaster"] | damage}
        refused(api.post("/models/copy/import", json=damaged), 422, "forecaster")


def test_appending_moves_the_origin(api):
    ok(api.post(f"/models/growing/{TRAIN}&series=shop", content=csv(shops(21))))
    job = ok(api.post("/models/growing/append?promote=if_better", content=csv(shops(28, 21))))
    assert job["result"]["promotion"]["rows"] > 0
    assert ok(api.post("/models/growing@2/forecast?series=7"))["times"][0] == "2024-02-19"
    assert ok(api.post("/models/growing/compare?versions=1,2", content=csv(shops(28, 49))))["best"] == 2


def test_what_a_forecaster_cannot_do_is_refused(api):
    row = {"rows": [{"shop": 7, "date": "2024-03-11", "offer": 0}]}
    for route in ("explain", "drift", "suggest", "predict?std=true", "predict?gradient=true"):
        refused(api.post(f"/models/shops/{route}", json=row), 422, "forecaster")
    for route in ("diagnostics", "drift"):
        refused(api.get(f"/models/shops/{route}"), 422, "forecaster")
    stranger = {"rows": [row["rows"][0] | {"shop": 8}]}
    for route in ("predict", "forecast"):
        refused(api.post(f"/models/shops/{route}", json=stranger), 422, "no history", "row 1")
    assert ok(api.post("/models/shops/predict?on_error=skip&interval=0.9", json=stranger))["predictions"] == [None]
    refused(api.post("/models/shops/forecast?horizon=3", json=row), 422, "a row for each step")
    refused(api.post("/models/shops/forecast?series=8"), 422, "lacks")
    ok(api.post("/models/plain/train?kernel=linear", json={"X": [1, 2, 3], "y": [1, 2, 3]}))
    refused(api.post("/models/plain/forecast"), 422, "`horizon`")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("horizon=7", "needs `time`"),
        ("time=date&series=shop", "without `horizon`"),
        ("time=date&horizon=7", "name in `series`"),
        ("time=date&horizon=7&series=shop&gamma=1", "`gamma`"),
        ("time=date&horizon=7&series=date", "other columns"),
    ],
)
def test_settings_that_make_no_forecaster_are_refused(api, settings, words):
    refused(api.post(f"/models/none/train?target=sales&{settings}", content=csv(shops(10))), 422, words)


def test_the_client_and_the_command_agree(served):
    with Client(served.url) as client:
        model = client.train("tills", shops(28), target="sales", time="date", horizon=3, series="shop")
        found = client.forecast("tills", series=[7], interval=0.8)
        assert client.forecast("tills", shops(2, 28)).series.count(12) == 2
    assert len(model.forecast.by_step) == 3
    head, *lines = succeeds("forecast", "tills", "--series", 7, "--interval", 0.8, "--url", served.url).splitlines()
    assert head == "series,time,prediction,lower,upper,note"
    assert [float(line.split(",")[3]) for line in lines] == found.lower
