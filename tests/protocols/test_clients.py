"""The other servers' own clients against a real service. They need the interpreter in RIDGESERVE_TEST_CLIENTS."""

import json
import os
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from tests.protocols.catalogue import MATRIX, RECORDS, SUMS, TRAINED, native
from tests.services import Served, ok

PYTHON = os.environ.get("RIDGESERVE_TEST_CLIENTS")
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "NO_PROXY": "127.0.0.1"}

pytestmark = pytest.mark.skipif(not PYTHON, reason="RIDGESERVE_TEST_CLIENTS is not set; see docs/protocols.md")


@pytest.fixture(scope="module", params=["open", "with keys"])
def service(request, home, tmp_path_factory):
    """Not the shared one, so that it can start on models that are already trained."""
    copy = shutil.copytree(home, tmp_path_factory.mktemp("clients") / "home")
    with Served(copy, "--no-worker") as service:
        service.key = {}
        if request.param == "with keys":
            key = ok(service.http.post("/keys", json={"role": "train"}), 201)["key"]
            service.key = {"Authorization": f"Bearer {key}"}
            service.http.headers.update(service.key)
        yield service


def run(service, client):
    """The script's findings, once its predictions have been found to equal those of the native route."""
    done = subprocess.run(
        [PYTHON, Path(__file__).parent / "clients" / f"{client}_calls.py"],
        input=json.dumps({"url": service.url, "headers": service.key, "matrix": MATRIX, "records": RECORDS}),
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
    for call in ("unload", "statistics"):
        assert found[call][0] == "404"
        assert found[call][1].startswith("There is no route")
    assert (found["keyless"] and found["keyless"][0]) == ("401" if service.key else None)
    assert found["notes"] == "parameters_ignored"
    assert np.ravel(found["upper"]) == pytest.approx(native(service.http, "price", interval=0.8)["upper"])


def test_mlserver_codecs(service):
    found = run(service, "mlserver")
    assert (found["inputs"], found["index"]) == (list(RECORDS[0]), ["1", "2"])


def test_kserve_client(service):
    found = run(service, "kserve")
    assert (found["up"], found["down"]) == ([True] * 5, [False])
    assert "the model takes 3" in found["failure"]
    assert found["notes"] == "parameters_ignored, far_from_data"


def test_mlflow_client(service):
    found = run(service, "mlflow")
    assert found["failure"] == "RESOURCE_DOES_NOT_EXIST"
    assert service.key or found["version"] == version("ridgeserve")
