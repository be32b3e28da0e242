import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from ridgeserve.config import Config
from tests.page.visits import Visit
from tests.services import in_process

PATIENCE_MS = 60_000


# Not for the session, because Playwright holds the thread's event loop for as long as it runs.
@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("The page's tests need Chromium or Chrome on the PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        context = chromium.new_context(permissions=["clipboard-read", "clipboard-write"], reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        yield context


@pytest.fixture
def visit(browser):
    """Opens a service's page. The test fails on a console error, or on a request to another host."""
    visits = []

    def open_page(service, place="", refusals=()):
        visits.append(Visit(browser.new_page(), service.url, refusals))
        page = visits[-1].page
        page.goto(f"{service.url}/#/{place}")
        return page

    yield open_page
    for each in visits:
        each.page.close()
    assert [fault for each in visits for fault in each.faults] == []


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """One app for a module, as these routes store nothing."""
    with in_process(Config(home=tmp_path_factory.mktemp("home"))) as client:
        yield client
