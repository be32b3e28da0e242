import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.page.visits import Visit

PATIENCE_MS = 60_000


# By module, because Playwright holds the thread's event loop for as long as it runs.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("The page's tests need Chromium or Chrome on the PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Opens a service's page. The test fails on a console error, or on a request to another host."""
    visits = []

    def open_page(service, place="", refusals=(), **context):
        visits.append(Visit(browser.new_page(**context), service.url, refusals))
        page = visits[-1].page
        page.set_default_timeout(PATIENCE_MS)
        page.goto(f"{service.url}/#/{place}")
        return page

    yield open_page
    for each in visits:
        each.page.close()
    assert [fault for each in visits for fault in each.faults] == []
