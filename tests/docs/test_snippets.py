"""Every command in the manual is run as typed, page by page, against a real service."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from ridgeserve.config import Config
from tests.docs.snippets import INSTALLS_AND_STARTS, PAGES, ROOT, RUNS_TESTS, STARTS, marked, snippets
from tests.services import PENGUINS, Served, clean_environment, eventually, in_process, ok

OUTPUT_LANGUAGES = ("text", "json", "yaml", "nginx")


@pytest.fixture(scope="module")
def home_with_penguins(tmp_path_factory):
    home = tmp_path_factory.mktemp("penguins")
    with in_process(Config(home=home)) as api:
        ok(api.post("/models/penguins/train?target=body_mass_g", content=PENGUINS.read_bytes()))
    return home


def environment(folder, **variables):
    """curl is made to fail on an error status, and to stay clear of proxies."""
    (folder / ".curlrc").write_text("silent\nshow-error\nfail\n")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return clean_environment(PATH=path, CURL_HOME=str(folder), NO_PROXY="127.0.0.1,localhost", **variables)


def as_program(code_blocks):
    """One Python program, so that a page's Python blocks share their names while keeping their place."""
    lines = ["import subprocess as _subprocess"]
    for _, language, code in code_blocks:
        shell = ["bash", "-euo", "pipefail", "-c", code]
        lines.append(code if language == "python" else f"_subprocess.run({shell!r}, check=True)")
    return "\n".join(lines)


def runnable(page):
    return [snippet for snippet in snippets(page) if snippet.is_program and not snippet.mark]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)], ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(page, home_with_penguins, tmp_path):
    shutil.copy(PENGUINS, tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    with Served(shutil.copytree(home_with_penguins, tmp_path / "home")) as service:
        address = service.url.removeprefix("http://")
        program = re.sub(r"(localhost|127\.0\.0\.1):8000", address, as_program(runnable(page)))
        (tmp_path / "page.py").write_text(program, encoding="utf-8")
        variables = environment(tmp_path, RIDGESERVE_HOME=str(service.home))
        done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]


def comes_up(code, folder, seconds):
    log = folder / "log"
    variables = environment(folder, RIDGESERVE_HOME=str(folder / "home"), RIDGESERVE_PORT="0")
    with log.open("w") as output:
        shell = subprocess.Popen(["bash", "-ec", code], cwd=folder, env=variables, stdout=output, stderr=output)
    try:
        eventually(lambda: "http://" in log.read_text() or shell.poll() is not None, seconds)
        port = eventually(lambda: shell.poll() or re.search(r"http://[\d.]+:(\d+)", log.read_text()), seconds)
        assert shell.poll() is None, log.read_text()
        return httpx.get(f"http://127.0.0.1:{port[1]}/ready", timeout=60, trust_env=False).is_success
    finally:
        if shell.poll() is None:
            started = [psutil.Process(shell.pid), *psutil.Process(shell.pid).children()]
            for process in started:
                process.send_signal(signal.SIGTERM)
            psutil.wait_procs(started, 30)


@pytest.mark.parametrize("code", marked(STARTS))
def test_a_command_that_starts_the_service_does(code, tmp_path):
    shutil.copy(PENGUINS, tmp_path)
    assert comes_up(code, tmp_path, 60)


@pytest.mark.skipif("RIDGESERVE_TEST_INSTALL" not in os.environ, reason="needs PyPI; set RIDGESERVE_TEST_INSTALL=1")
@pytest.mark.parametrize("code", marked(INSTALLS_AND_STARTS))
def test_the_quick_start_works_in_a_fresh_copy(code, tmp_path):
    shutil.copytree(ROOT, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    assert comes_up(code, tmp_path, 600)


def test_ci_runs_the_readmes_test_command():
    (command,) = marked(RUNS_TESTS)
    assert command.strip().rpartition("&& ")[2] in (ROOT / ".ci" / "run").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_escapes_these_tests_unmarked(page):
    for snippet in snippets(page):
        assert snippet.is_program or snippet.language in OUTPUT_LANGUAGES, snippet
        assert snippet.mark in ("", STARTS, INSTALLS_AND_STARTS, RUNS_TESTS) or snippet.mark.startswith("needs: ")
