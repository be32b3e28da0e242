"""What the page's tests share: the watch on a visit, and ways to use the page."""

import csv
import io
import re

from playwright.sync_api import expect


class Visit:
    """Chromium logs every refused request as an error, so a test lists the statuses that it provokes."""

    def __init__(self, page, url, refusals):
        self.page, self.faults = page, []
        self._refusals = tuple(f"Failed to load resource: the server responded with a status of {n}" for n in refusals)
        self._own = (f"{url}/", f"blob:{url}/")
        page.on("console", self._check_message)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("request", self._check_request)

    def _check_message(self, message):
        if message.type == "error" and not message.text.startswith(self._refusals):
            self.faults.append(message.text)

    def _check_request(self, request):
        # The browser draws a date field's icon from a data: address.
        if not request.url.startswith((*self._own, "data:")):
            self.faults.append(f"a request to {request.url}")


def line_of(slope):
    return {"kernel": "linear", "points": [[1]], "alpha": [slope], "intercept": 0}


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def upload(page, content, name="table.csv"):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


def drop(page, content, name):
    """On the heading, and so beside any drop zone."""
    dropped = page.evaluate_handle(
        "([text, name]) => { const data = new DataTransfer(); data.items.add(new File([text], name)); return data; }",
        [content.decode(), name],
    )
    page.get_by_role("heading", level=1).dispatch_event("drop", {"dataTransfer": dropped})


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def field(page, label):
    return page.get_by_label(label, exact=True)


def figure(page, label):
    return page.locator(".figures > div").filter(has=page.get_by_text(label, exact=True)).locator("dd").first


def numbers_in(locator):
    text = locator.inner_text().replace(",", "").replace("−", "-")
    return [float(found) for found in re.findall(r"-?\d+(?:\.\d+)?", text)]


def plotted(scope):
    """The points of each labelled series of the chart in `scope`."""
    return scope.locator("canvas").evaluate(
        """(canvas) => Object.fromEntries(Chart.getChart(canvas).data.datasets.map(
            ({ label, data }) => [label, data.map(({ x, y }) => [x, y])]))"""
    )


def downloaded(scope):
    with getattr(scope, "page", scope).expect_download() as download:
        follow(scope, "Download CSV")
    with download.value.path().open(newline="", encoding="utf-8") as file:
        assert file.read(1) == "\ufeff"
        return list(csv.DictReader(file))


def check_settled(page, title):
    """The view is drawn in full, has no value that went missing on the way, and fits the window's width."""
    expect(page.get_by_role("heading", level=1)).to_contain_text(title)
    expect(page.locator(".spinner, [aria-busy=true]")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)
    assert not re.search(r"undefined|NaN|\bnull\b|\[object", page.locator("main").inner_text())
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
