import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.page.visits import Visit


def test_the_viewers_examples_train_and_predict_with_nothing_from_another_host(served):
    if not (browser := shutil.which("chromium")):
        pytest.skip("This needs Chromium on the PATH.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser, args=["--disable-gpu"]).new_page()
        page.set_default_timeout(60_000)
        visit = Visit(page, served.url, refusals=())
        page.goto(f"{served.url}/docs")
        for part, route in (("name", "train"), ("ref", "predict")):
            page.locator(f"#link-post-models-{part}-{route}").click()
            page.locator(f"input[data-pname={part}]").fill("from-the-viewer")
            with page.expect_response(f"{served.url}/models/from-the-viewer/{route}") as answered:
                page.get_by_role("button", name="TRY").click()
            assert answered.value.status == 200, answered.value.text()
        assert answered.value.json()["predictions"] == pytest.approx([215], rel=0.05)
    assert visit.faults == []
    served.http.delete("/models/from-the-viewer").raise_for_status()
