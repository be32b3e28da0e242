"""The code blocks of the manual, and what a comment on the line before each says about running it."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

STARTS = "starts the service"
INSTALLS_AND_STARTS = "installs the project and starts the service"
RUNS_TESTS = "runs the tests"
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Snippet(NamedTuple):
    mark: str
    language: str
    code: str

    @property
    def is_program(self):
        return self.language in ("bash", "python")


def snippets(page):
    return [Snippet(*found) for found in BLOCK.findall(page.read_text(encoding="utf-8"))]


def marked(mark):
    return [snippet.code for page in PAGES for snippet in snippets(page) if snippet.mark == mark]
