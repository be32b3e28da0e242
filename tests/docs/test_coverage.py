"""The manual names every setting, route and note that the code has, and its links lead somewhere."""

import re

import pytest

from ridgeserve.settings import spec
from ridgeserve.settings.parsing import describe
from ridgeserve.web.app import routes
from tests.docs.snippets import BLOCK, PAGES, ROOT

MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def test_every_setting_is_documented():
    kinds = [kind for name, kind in vars(spec).items() if name.endswith("Options")]
    names = {name for kind in kinds for name in describe(kind)}
    assert {name for name in names if f"`{name}`" not in MANUAL} == set()


def test_every_native_route_is_documented():
    native = [route.path for route in routes if ".native." in route.view.__module__]
    assert native
    assert {path for path in native if path not in MANUAL} == set()


def test_every_note_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "service").rglob("*.py"))
    codes = set(re.findall(r'\bNote\(\s*"(\w+)"', source))
    assert len(codes) > 30
    assert {code for code in codes if f"`{code}`" not in MANUAL} == set()


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_within_the_project_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
