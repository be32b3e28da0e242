"""What the user has chosen, typed or started is not lost, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.page.visits import as_csv, drop, field, follow, line_of, press, region, upload
from tests.services import eventually, ok

pytestmark = pytest.mark.slow


def test_choices_outlast_another_reading_and_commas_are_read_as_meant(visit, served):
    names = [f"c{place}" for place in range(70)]
    lines = [[row % 2, *((row * (place + 3)) % 79 for place in range(70)), f"{row % 7},5"] for row in range(40)]
    lines[3][1], lines[5][-1] = "-999,0", "4,l5"
    table = "\n".join(";".join(map(str, line)) for line in [["sick", *names, "last"], *lines]).encode()
    page = visit(served, "train")
    upload(page, table, "цены.csv")
    first_name = field(page, "Model name").input_value()
    drop(page, table, "данные.csv")
    expect(page.get_by_role("heading", name="данные.csv")).to_be_visible()
    expect(field(page, "Model name")).not_to_have_value(first_name)
    expect(region(page, "Columns")).to_contain_text("The target cannot be read. Column 'last' has '4,l5'")

    field(page, "Use of c69").select_option("Leave out")
    for key in ("ArrowUp", "Home"):
        field(page, "Column to predict").press(key)
    expect(field(page, "Task")).to_have_value("classification")
    expect(region(page, "Columns")).to_contain_text("A column is left out, as it cannot be read")
    field(page, "Model name").fill("page-kept")
    page.get_by_text("How the file is read").click()
    field(page, "Missing values").fill("-999,0")
    page.get_by_text("More settings").click()
    expect(page.get_by_role("row").filter(has_text="c0").first).to_contain_text("number1")
    field(page, "Kernel").select_option("Linear")
    field(page, "Penalty λ").fill("0,5")
    expect(page.get_by_text("Read as one value: 0.5")).to_be_visible()
    field(page, "Class to detect").select_option("0")
    field(page, "False alarm").fill("1,5")
    field(page, "Miss").fill("4,5")
    press(page, "Train")
    expect(page.get_by_text("page-kept version 1 is ready")).to_be_visible()
    model = ok(served.http.get("/models/page-kept"))
    assert (model["target"], model["features"], model["settings"]["lambda"]) == ("sick", names[:69], 0.5)
    assert (model["positive"], model["threshold"], model["columns"][0]["min"]) == (0, 0.25, 0)


def test_a_job_outlasts_a_lost_reply_and_its_failure_waits_to_be_seen(visit, served):
    page = visit(served, "train", refusals=(422, 502))
    upload(page, as_csv([["x", "y"], *([row % 5 - 2, row / 3] for row in range(20))]), "page-away.csv")
    page.get_by_text("More settings").click()
    field(page, "Kernel").select_option("χ²")

    def lose_reply(route):
        route.fetch()
        route.fulfill(status=502, body="Bad gateway")

    page.route("**/train?*", lose_reply, times=1)
    with page.expect_response(lambda reply: reply.status == 502):
        press(page, "Train")
    follow(page, "Models")
    expect(page.get_by_title("A training has failed")).to_be_visible()
    (job,) = ok(served.http.get("/jobs?model=page-away"))["jobs"]
    assert job["status"] == "failed"
    page.reload()
    follow(page, "Train")
    expect(region(page, "Job for page-away")).to_contain_text("page-away could not be trained")
    press(region(page, "Job for page-away"), "Dismiss")
    page.get_by_text("Earlier trainings").click()
    expect(page.get_by_role("listitem").filter(has_text="page-away")).to_contain_text("Failed")


def test_an_open_form_keeps_its_values_as_versions_come_and_go(visit, served):
    ok(served.http.post("/models/page-open/import", json=line_of(1)), 201)
    page = visit(served, "predict/page-open")
    field(page, "x0").fill("7")
    expect(page.locator("output")).to_have_text("7")
    ok(served.http.post("/models/page-open/import", json=line_of(2)), 201)
    # Otherwise the page would learn of it within seconds.
    eventually(lambda: page.evaluate("dispatchEvent(new Event('focus'))") and page.get_by_text("Serving (2)").count())
    expect(page.locator("output")).to_have_text("14")
    field(page, "Version").select_option("1")
    expect(page.locator("output")).to_have_text("7")
    expect(field(page, "The call")).to_contain_text("page-open@1/predict")
    ok(served.http.delete("/models/page-open@1"))
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.get_by_text("Version 1 of page-open has been deleted.")).to_be_visible()
