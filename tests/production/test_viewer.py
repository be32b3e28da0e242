import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.page.visits import Visit
from tests.services import ok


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


def test_every_body_that_the_viewer_fills_in_is_accepted(api):
    calls = [
        (method, path, operation["requestBody"]["content"]["application/json"].get("examples", {}))
        for path, operations in ok(api.get("/openapi.json"))["paths"].items()
        for method, operation in operations.items()
        if "requestBody" in operation
    ]
    assert len(calls) > 15
    ok(api.post("/models/f/train", json={"X": [1, 2, 3, 4], "y": [1, 3, 2, 4], "time": "x0", "horizon": 1}))
    # The first key closes the service to those without one.
    for method, path, examples in sorted(calls, key=lambda call: (call[1] == "/keys", "train" not in call[1])):
        assert examples, path
        for example in examples.values():
            address = path.format(ref="f" if "forecast" in path else "m@1", name="m", version=1, alias="staging")
            reply = api.request(method, address, json=example["value"])
            assert reply.is_success, (path, reply.text)


def test_the_viewer_is_found_with_a_slash_too(api):
    assert api.get("/docs/", follow_redirects=True).text == api.get("/docs").text
