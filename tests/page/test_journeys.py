"""From a file to a prediction, in Chromium."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.page.visits import (
    as_csv,
    check_settled,
    downloaded,
    drop,
    field,
    figure,
    follow,
    line_of,
    numbers_in,
    plotted,
    press,
    region,
    upload,
)
from tests.services import PENGUINS, clean_environment, eventually, ok

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="alert(1)">'
AWKWARD = 'it\'s, "$(echo a)" `b` \\n'


def test_the_example_is_trained_inspected_and_used(visit, served):
    page = visit(served, "train")
    press(page, "Try the example")
    expect(page.get_by_text("344 rows · 8 columns")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="sex")).to_contain_text("category11male, female")
    field(page, "Column to predict").select_option("flipper_length_mm")
    field(page, "Use of island").select_option("Leave out")
    field(page, "Use of year").select_option("Input, as category")
    field(page, "Model name").fill("page-example")
    field(page, "Effort").select_option("Fast")
    press(page, "Train")
    follow(page, "See the report")

    check_settled(page, "page-example")
    model, found = (ok(served.http.get(f"/models/page-example{part}")) for part in ("", "/diagnostics"))
    types = {column["name"]: column["type"] for column in model["columns"]}
    assert (model["target"], types["year"], "island" in types) == ("flipper_length_mm", "category", False)
    assert numbers_in(figure(page, "RMSE on unseen rows")) == pytest.approx([model["metrics"]["rmse"]], rel=1e-3)
    assert numbers_in(figure(page, "Baseline")) == pytest.approx([model["metrics"]["baseline_rmse"]], rel=1e-3)
    expect(page.get_by_text("Dropped 2 of 344 rows")).to_be_visible()
    best, held_out = model["cv"]["best"], found["held_out"]
    assert plotted(region(page, "Cross-validation"))["Chosen"][0] == pytest.approx([best["lambda"], best["mse"] ** 0.5])
    pairs = np.transpose([held_out["actual"], held_out["predicted"]]).tolist()
    assert plotted(region(page, "Predicted against actual"))[""] == pairs
    assert plotted(region(page, "Spectrum"))["Eigenvalues"][0] == [1, found["eigenvalues"][0]]
    leading = max(model["importances"], key=model["importances"].get)
    expect(region(page, "Column importances").get_by_role("listitem").first).to_contain_text(leading)

    follow(page, "Predict with it")
    field(page, "species").select_option("Gentoo")
    field(page, "body_mass_g").fill("5400")
    expect(field(page, "The call")).to_contain_text('"body_mass_g": 5400')
    check_settled(page, "Predict")
    rows = [model["example"]["rows"][0] | {"species": "Gentoo", "body_mass_g": 5400}]
    reply = ok(served.http.post("/models/page-example/predict", json={"rows": rows, "interval": 0.9}))
    expected = [*reply["predictions"], *reply["lower"], *reply["upper"], 90]
    assert numbers_in(page.locator(".answer")) == pytest.approx(expected, abs=0.051)
    (explained,) = ok(served.http.post("/models/page-example/explain", json={"rows": rows}))["explanations"]
    behind = page.get_by_role("table", name="Training rows").locator("td:first-child")
    expect(behind).to_have_text([str(point["index"]) for point in explained["points"]])


def test_a_bad_file_or_setting_is_explained_and_can_be_put_right(visit, served):
    page = visit(served, "train", refusals=(400, 422))
    upload(page, b"")
    expect(page.get_by_role("alert")).to_contain_text("no data")
    press(page, "Choose another file")
    upload(page, as_csv([["id", "x", "y"], *([row, row % 7, row % 7 * 2] for row in range(30))]), "page bäd (1).csv")
    expect(field(page, "Model name")).to_have_value("page-bad-1")
    expect(field(page, "Use of id")).to_have_value("out")
    field(page, "Use of id").select_option("Input")
    page.get_by_text("More settings").click()
    field(page, "Penalty λ").fill("-1")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("lambda cannot be")
    field(page, "Penalty λ").fill("0.5")
    field(page, "Kernel").select_option("Linear")
    field(page, "Use of x").select_option("Target")
    press(page, "Train")
    expect(page.get_by_text("page-bad-1 version 1 is ready")).to_be_visible()
    model = ok(served.http.get("/models/page-bad-1"))
    assert (model["features"], model["target"], model["settings"]["lambda"]) == (["id"], ["x", "y"], 0.5)


def test_a_running_job_outlasts_a_reload_and_is_cancelled(visit, served):
    page = visit(served, "train")
    upload(
        page, as_csv([list("abcdefgh"), *np.random.default_rng(0).normal(size=(6_000, 8)).round(3)]), "page-slow.csv"
    )
    field(page, "Effort").select_option("Best")
    press(page, "Train")
    (job,) = eventually(lambda: ok(served.http.get("/jobs?model=page-slow&status=running"))["jobs"])
    page.reload()
    expect(field(page, "Progress of page-slow")).to_be_visible()
    press(region(page, "Job for page-slow"), "Cancel")
    expect(page.get_by_text("Training page-slow was cancelled")).to_be_visible()
    assert ok(served.http.get(f"/jobs/{job['id']}"))["status"] == "cancelled"


def test_versions_are_rolled_back_promoted_and_deleted(visit, served):
    for slope in (1, 2, 3):
        ok(served.http.post("/models/page-versions/import", json=line_of(slope)), 201)
    page = visit(served, "models")
    page.get_by_role("link", name="page-versions").click()
    rows = page.get_by_role("table", name="Versions").get_by_role("row")

    def change(version, action, serving):
        # Slowly enough for the list to be redrawn between the two clicks.
        rows.filter(has_text=f"Version {version}").get_by_role("button", name=action).dblclick(delay=150)
        if action == "Delete":
            press(page.get_by_role("dialog"), "Delete")
        expect(rows.filter(has_text="serving")).to_contain_text(f"Version {serving}")
        assert ok(served.http.post("/models/page-versions/predict", json={"X": [[1]]}))["predictions"] == [serving]

    change(1, "Roll back", serving=1)
    change(2, "Promote", serving=2)
    change(2, "Unpin", serving=3)
    change(1, "Roll back", serving=1)
    change(1, "Delete", serving=3)
    press(page, "Delete the model")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Models")
    assert served.http.get("/models/page-versions").status_code == 404


def test_a_file_is_scored_and_its_bad_row_named_or_skipped(visit, served):
    settings = {"target": "body_mass_g", "kernel": "linear"}
    ok(served.http.post("/models/page-scoring/train", params=settings, content=PENGUINS.read_bytes()))
    table = b"\n".join(PENGUINS.read_bytes().split(b"\n")[:4])
    page = visit(served, "predict/page-scoring", refusals=(422,))
    expect(page.get_by_text("Drop a table to score")).to_be_visible()
    drop(page, table.replace(b"39.5", b"long"), "new.csv")
    expect(page.get_by_role("alert")).to_contain_text("'long'")
    page.get_by_label("Skip rows").check()
    expect(page.get_by_text("a remark on 1 of 3 rows")).to_be_visible()
    expect(page.get_by_text("Scored 2 of 3 rows, and skipped 1.")).to_be_visible()
    rows = downloaded(page)
    reply = ok(served.http.post("/models/page-scoring/predict?interval=0.9", content=table))
    assert [row["bill_length_mm"] for row in rows] == ["39.1", "long", "40.3"]
    assert (rows[1]["prediction"], "'long'" in rows[1]["note"]) == ("", True)
    assert [float(rows[2][name]) for name in ("prediction", "upper")] == pytest.approx(
        [reply["predictions"][2], reply["upper"][2]]
    )
    page.get_by_text("How the file is read").click()
    field(page, "Delimiter").select_option("Semicolon")
    expect(region(page, "Score a file").get_by_role("alert")).to_contain_text("island")
    field(page, "bill_length_mm").fill("long")
    expect(region(page, "Prediction").get_by_role("alert")).to_contain_text("bill_length_mm")
    expect(page.locator("output")).to_have_count(0)
    expect(field(page, "The call")).to_contain_text('"bill_length_mm": "long"')


def test_names_and_cells_stay_text_on_the_page_in_the_download_and_in_the_calls(visit, served):
    names, levels = [MARKUP, AWKWARD, "__proto__", "=1+1", "note", "<b>y</b>"], [MARKUP, "=SUM(A1)", AWKWARD]
    rows = [[levels[row % 3], row % 5, row % 4, row % 2, row % 7, row % 3 + row % 5 / 3] for row in range(40)]
    table = as_csv([names, *rows])
    page = visit(served, "train")

    def check_text(text):
        expect(page.locator("main")).to_contain_text(text)
        expect(page.locator("main img, main b")).to_have_count(0)

    upload(page, table, "<b>page-markup.csv")
    check_text(f"{MARKUP}, =SUM(A1)")
    field(page, "Model name").fill("page-markup")
    page.get_by_text("More settings").click()
    field(page, "Kernel").select_option("RBF")
    press(page, "Train")
    follow(page, "See the report")
    check_settled(page, "page-markup")
    check_text(MARKUP)
    follow(page, "Predict with it")
    field(page, MARKUP).select_option(AWKWARD)
    expect(field(page, "The call")).not_to_contain_text('": "<img')
    upload(page, table)
    scored = downloaded(page)
    check_text("<b>y</b>")
    assert [row[MARKUP] for row in scored[:3]] == [MARKUP, "'=SUM(A1)", AWKWARD]
    assert list(scored[0]) == [*names[:3], "'=1+1", *names[4:], "prediction", "lower", "upper", "note_2"]

    row = ok(served.http.get("/models/page-markup"))["example"]["rows"][0] | {MARKUP: AWKWARD}
    expected = ok(served.http.post("/models/page-markup/predict", json={"rows": [row]}))["predictions"]
    press(page, "Copy")
    expect(page.get_by_text("Copied")).to_be_visible()
    curl = page.evaluate("navigator.clipboard.readText()")
    page.get_by_label("Python").check()
    printed = run(sys.executable, "-c", field(page, "The call").inner_text())
    assert float(printed.strip("[").partition("]")[0]) == pytest.approx(expected[0])
    if not shutil.which("curl"):
        pytest.skip("The copied command needs curl.")
    assert json.loads(run("sh", "-c", curl))["predictions"] == pytest.approx(expected)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, env=clean_environment(no_proxy="127.0.0.1"))
    assert done.returncode == 0, done.stderr
    return done.stdout
