import json
import subprocess
import sys
import textwrap

import pytest

from ridgeserve_store import Store

RACER = """
import json, pathlib, sys
import ridgeserve_store.jobs
from ridgeserve_store import *
home = pathlib.Path(sys.argv[1])
print("ready", flush=True)
input()
store = Store(home)
def put():
    return store.blobs.write(lambda file: file.write(b"model"))
{}
print(json.dumps(answer))
"""


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "home")
    yield store
    store.close()


@pytest.fixture
def put(store):
    return lambda content=b"model": store.blobs.write(lambda file: file.write(content))


@pytest.fixture
def stored_keys(store):
    return lambda: {path.name for path in store.blobs.root.rglob("*") if path.is_file()} - {"catalog-id"}


@pytest.fixture
def start_python():
    """Start a fresh interpreter on some code, with pipes to talk to it; it is killed when the test ends."""
    started = []

    def start(code, *arguments):
        command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def race(start_python):
    """Run each piece of code in its own process, all let go at one moment, and return each one's `answer`."""

    def run(home, *pieces):
        processes = [start_python(RACER.format(textwrap.dedent(piece)), home) for piece in pieces]
        for process in processes:
            assert process.stdout.readline() == "ready\n"
        for process in processes:
            print(file=process.stdin, flush=True)
        return [json.loads(process.communicate(timeout=60)[0]) for process in processes]

    return run
