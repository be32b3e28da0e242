import json
import subprocess
import sys
import textwrap

import pytest

from tests.store.places import KINDS, new_place

RACER = """
import json, pathlib, sys
import ridgeserve_store.jobs.leases
from ridgeserve_store import *
print("ready", flush=True)
input()
store = Store(pathlib.Path(sys.argv[1]), *sys.argv[2:])
def put():
    return store.blobs.write(lambda file: file.write(b"model"))
{}
print(json.dumps(answer))
"""


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def place(kind, tmp_path):
    with new_place(kind, tmp_path / "home") as place:
        yield place


@pytest.fixture
def store(place):
    with place.open() as store:
        yield store


@pytest.fixture
def put(store):
    return lambda content=b"model": store.blobs.write(lambda file: file.write(content))


@pytest.fixture
def stored_keys(place):
    return place.keys


@pytest.fixture
def start_python():
    """Start a fresh interpreter on some code, with pipes to talk to it; it is killed when the test ends."""
    started = []

    def start(code, *arguments):
        command = [sys.executable, "-c", textwrap.dedent(code), *(str(each) for each in arguments if each is not None)]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def race(start_python):
    """Run each piece of code in its own process, all let go at one moment, and return each one's `answer`."""

    def run(place, *pieces):
        processes = [start_python(RACER.format(textwrap.dedent(piece)), *place) for piece in pieces]
        for process in processes:
            assert process.stdout.readline() == "ready\n"
        for process in processes:
            print(file=process.stdin, flush=True)
        return [json.loads(process.communicate(timeout=60)[0]) for process in processes]

    return run
