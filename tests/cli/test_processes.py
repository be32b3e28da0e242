"""What only a process of its own shows: terminals, pipes, signals and start-up."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

from tests.cli.running import LINE, QUICK, started, succeeds
from tests.services import PENGUINS, eventually, ok


def test_help_loads_no_slow_library():
    command = [sys.executable, "-X", "importtime", "-m", "ridgeserve", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "httpx", "flask", "sqlalchemy", "rich", "pyarrow"}


def test_local_training_from_a_pipe_shows_a_bar_and_is_served_at_once(served, name):
    screen, terminal = pty.openpty()
    words, drawn = ("train", name, "-", *QUICK, "--json", "--home", served.home), b""
    with started(*words, stdin=subprocess.PIPE, stderr=terminal) as process, os.fdopen(screen, "rb", 0) as shown:
        os.close(terminal)
        process.stdin.write(PENGUINS.read_bytes())
        process.stdin.close()
        with suppress(OSError):
            while piece := shown.read(4096):
                drawn += piece
        job = json.load(process.stdout)
        assert (process.wait(), job["status"]) == (0, "succeeded")
    assert b"0%" in drawn
    assert ok(served.http.post(f"/models/{name}/predict", json=job["result"]["example"]))["version"] == 1


def test_ctrl_c_cancels_a_local_job_and_leaves_no_process(tmp_path):
    slow = ("--target", "body_mass_g", "--kernel", "rbf", "--gamma", ",".join(map(str, range(1, 2000))))
    with started("cv", PENGUINS, *slow, "--home", tmp_path) as process:
        children = eventually(psutil.Process(process.pid).children)
        os.killpg(process.pid, signal.SIGINT)
        printed, said = process.communicate(timeout=60)
    (job,) = json.loads(succeeds("jobs", "--json", "--home", tmp_path))["jobs"]
    assert (process.returncode, printed, said.decode()) == (130, b"", f"Interrupted: job {job['id']} was cancelled.\n")
    assert job["status"] == "cancelled"
    assert not psutil.wait_procs(children, timeout=30)[1]


def test_a_closed_pipe_ends_it_quietly(served, name, tmp_path):
    succeeds("import", name, "-", "--url", served.url, stdin=LINE)
    (rows := tmp_path / "rows.csv").write_text("x\n" + "1\n" * 50_000)
    with started("predict", name, rows, "--url", served.url) as process:
        assert process.stdout.readline().startswith(b"prediction")
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() != 0
