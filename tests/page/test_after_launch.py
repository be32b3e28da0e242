"""A version's tabs in Chromium, each against scikit-learn or the API's own reply."""

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn import metrics
from sklearn.calibration import calibration_curve

from tests.page.visits import (
    as_csv,
    check_settled,
    downloaded,
    field,
    figure,
    follow,
    numbers_in,
    plotted,
    press,
    region,
    upload,
)
from tests.services import ok

pytestmark = pytest.mark.slow

RBF = {"kernel": "rbf", "gamma": 0.5, "lambda": 0.1}


def test_a_classifiers_curves_and_mistakes_are_scikit_learns(visit, served):
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    labels = np.where(x + random.normal(size=200) > 1, "ill", "well")
    body = {"X": x.tolist(), "y": labels.tolist(), "positive": "ill", "costs": [1, 3], **RBF}
    ok(served.http.post("/models/page-curves/train?wait=100", json=body))
    held_out = ok(served.http.get("/models/page-curves/diagnostics"))["held_out"]
    is_ill, chances = np.array(held_out["actual"]) == "ill", np.array(held_out["probabilities"])[:, 0]
    page = visit(served, "models/page-curves")
    check_settled(page, "page-curves")

    def drawn(title):
        return np.array(plotted(region(page, title))["Model"])

    assert pytest.approx(np.array(metrics.roc_curve(is_ill, chances, drop_intermediate=False)[:2])) == drawn("ROC").T
    precision, recall, _ = metrics.precision_recall_curve(is_ill, chances)
    assert pytest.approx(np.array([recall[:-1], precision[:-1]])) == drawn("Precision and recall")[::-1].T
    assert pytest.approx(np.array(calibration_curve(is_ill, chances, n_bins=10))) == drawn("Calibration")[::-1, ::-1].T
    for threshold in (0.25, 0.6):
        if threshold != 0.25:
            field(page, "Probability from").fill(str(threshold))
        (_, alarms), (missed, _) = metrics.confusion_matrix(is_ill, chances >= threshold)
        shown = [numbers_in(figure(page, label))[0] for label in ("Missed", "False alarms", "Cost")]
        assert shown == [missed, alarms, alarms + 3 * missed]
    follow(page, "Predict with it")
    field(page, "x0").fill("3")
    expect(page.locator("output")).to_have_text("ill")
    expect(region(page, "Why")).to_contain_text("the score of ill")


def test_drift_is_found_rows_are_added_and_the_versions_compared(visit, served):
    def table(low, high, seed):
        heat = np.random.default_rng(seed).uniform(low, high, 100).round(3)
        return as_csv([["heat", "taste"], *zip(heat, np.sin(heat).round(3), strict=True)])

    ok(served.http.post("/models/page-life/train", params={"wait": 100, **RBF}, content=table(0, 3, 0)))
    later, latest = table(2, 6, 1), table(2, 6, 2)
    ok(served.http.post("/models/page-life/predict", content=later))
    page = visit(served, "models/page-life/1/monitor")
    upload(region(page, "Drift in a file"), table(0, 3, 3))
    expect(region(page, "Drift in a file")).to_contain_text("No drift found in 100 rows")
    upload(region(page, "Evaluate a file"), later)
    page.get_by_role("button", name="Record this result").dblclick()
    expect(page.get_by_role("table", name="Evaluations")).to_be_visible()
    (recorded,) = ok(served.http.get("/models/page-life/evaluations"))["evaluations"]
    assert numbers_in(figure(page, "RMSE")) == pytest.approx([recorded["rmse"]], rel=1e-3)

    follow(page, "Add rows")
    field(page, "Tags").fill("march")
    upload(page, later)
    press(page, "Add 100 rows")
    expect(region(page, "Job for page-life")).to_contain_text("Promoted. On")
    follow(region(page, "Job for page-life"), "See the report")
    expect(region(page, "Versions")).to_contain_text("adds rows to version 1 · #march")
    follow(page, "Compare")
    expect(field(page, "Version 2 against")).to_have_value("1")
    upload(page, latest)
    expect(page.get_by_text("Version 2 is better.")).to_be_visible()
    compared = ok(served.http.post("/models/page-life/compare?versions=1,2", content=latest))["versions"]
    shown = numbers_in(page.get_by_role("table", name="Comparison").get_by_role("row").nth(1))
    assert shown == pytest.approx([each["metrics"]["rmse"] for each in compared], rel=1e-3)

    follow(page, "Suggest")
    field(page, "Make taste").select_option("As low as can be")
    field(page, "Least heat").fill("4,5")
    press(page, "Suggest")
    trials = downloaded(page)
    highest = ok(served.http.get("/models/page-life"))["columns"][0]["max"]
    asked = {"goal": "minimize", "count": 3, "ranges": {"heat": [4.5, highest]}}
    expected = ok(served.http.post("/models/page-life/suggest", json=asked))["rows"]
    assert [(float(row["heat"]), row["taste"]) for row in trials] == [(row["heat"], "") for row in expected]
    page.goto(f"{served.url}/#/models/page-life/1/monitor")
    expect(region(page, "Drift in traffic")).to_contain_text("Drift found in 100 rows")
    follow(page.get_by_role("banner"), "Models")
    field(page, "Find by name or tag").fill("march")
    expect(page.locator(".tile h2")).to_have_text(["page-life"])


def test_a_series_is_forecast_with_its_history_and_band(visit, served):
    steps = np.arange(60)
    noise, offers = np.random.default_rng(0).normal(size=60), steps % 5 == 0
    days = (np.datetime64("2024-01-01") + steps).astype(str)
    sales = (steps % 7 + 4 * offers + noise).round(2)
    rows = [
        row
        for shop, base in (("a", 20), ("b", 50))
        for row in zip(days, [shop] * 60, offers, sales + base, strict=True)
    ]
    page = visit(served, "train")
    upload(page, as_csv([["day", "shop", "offer", "sales"], *rows]), "page-series.csv")
    field(page, "Forecast it over time").check()
    field(page, "Steps ahead").fill("4")
    field(page, "Series").select_option("shop")
    press(page, "Train")
    follow(page, "See the report")
    check_settled(page, "page-series")
    expect(region(page, "Forecast for a")).to_contain_text("One step is 1 day")
    follow(page, "Predict with it")
    expect(field(page, "The call")).to_contain_text("page-series@1/forecast")
    field(page, "Series").select_option("b")
    reply = ok(served.http.post("/models/page-series/forecast", json={"series": ["b"]}))
    drawn = {name: [y for _, y in points] for name, points in plotted(region(page, "Forecast")).items()}
    expected = [sales + 50, reply["predictions"], reply["lower"], reply["upper"]]
    assert list(drawn.values()) == [pytest.approx(each) for each in expected]
    assert [row["time"] for row in downloaded(page)] == reply["times"] * 2
    future = as_csv([["shop", "offer"], ["b", True], ["b", False]])
    upload(page, future)
    reply = ok(served.http.post("/models/page-series/forecast", content=future))
    saved = downloaded(region(page, "With what is known ahead"))
    assert [float(row["prediction"]) for row in saved] == reply["predictions"]
