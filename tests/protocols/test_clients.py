"""The other servers' own clients against a real service. They need the interpreter in RIDGESERVE_TEST_CLIENTS."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.protocols.catalogue import MATRIX, RECORDS, SUMS, TRAINED, native
from tests.services import Served

PYTHON = os.environ.get("RIDGESERVE_TEST_CLIENTS")
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "NO_PROXY": "127.0.0.1"}

pytestmark = pytest.mark.skipif(not PYTHON, reason="RIDGESERVE_TEST_CLIENTS is not set; see docs/protocols.md")


@pytest.fixture(scope="module")
def service(home):
    """Not the shared one, so that it can start on models that are already trained."""
    with Served(home, "--no-worker") as service:
        yield service


def run(service, client):
    """The script's findings, once its predictions have been found to equal those of the native route."""
    done = subprocess.run(
        [PYTHON, Path(__file__).parent / "clients" / f"{client}_calls.py"],
        input=json.dumps({"url": service.url, "matrix": MATRIX, "records": RECORDS}),
        env=os.environ | QUIET,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    expected = {name: native(service.http, name)["predictions"] for name in TRAINED}
    for model, predictions in (expected | {"sum": SUMS, "sum@2": 2 * np.array(SUMS)}).items():
        assert found[model]
        for answer in found[model]:
            assert len(answer) == len(predictions)
            assert np.ravel(answer).tolist() == pytest.approx(np.ravel(predictions).tolist(), abs=1e-9), model
    np.testing.assert_allclose(found["probabilities"], native(service.http, "size")["probabilities"])
    return found


def test_tritonclient(service):
    found = run(service, "triton")
    assert (found["up"], found["down"]) == ([True] * 3, [False] * 2)
    assert (found["server"], found["dims"], found["index"], found["id"]) == ("ridgeserve", [-1, 3], ["1", "2"], "r-1")
    assert found["failure"][0] == "422"
    assert "'area'" in found["failure"][1]
    assert np.ravel(found["upper"]) == pytest.approx(native(service.http, "price", interval=0.8)["upper"])


def test_mlserver_codecs(service):
    found = run(service, "mlserver")
    assert (found["inputs"], found["index"]) == (list(RECORDS[0]), ["1", "2"])


def test_kserve_client(service):
    found = run(service, "kserve")
    assert (found["up"], found["down"]) == ([True] * 5, [False])
    assert "the model takes 3" in found["failure"]


def test_mlflow_client(service):
    assert run(service, "mlflow")["failure"] == "RESOURCE_DOES_NOT_EXIST"
