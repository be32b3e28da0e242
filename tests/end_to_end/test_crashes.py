import resource

import psutil

from tests.crashes import survive
from tests.services import Served, ok, refused


def test_what_was_acknowledged_survives_random_kills(tmp_path):
    assert survive(tmp_path, kills=8, seed=0)["jobs succeeded"] > 0


def test_a_disk_that_takes_no_more_gives_a_clear_error_and_harms_no_other_model(tmp_path):
    """A limit on file size stands in for a full disk, as it makes the same writes fail without needing root."""
    small = {"X": [0, 1, 2], "y": [0, 1, 2], "kernel": "linear", "lambda": 0}
    with Served(tmp_path) as service:
        ok(service.http.post("/models/other/train", json=small))
        for process in psutil.Process(service.process.pid).children(recursive=True):
            process.rlimit(resource.RLIMIT_FSIZE, (1_000_000, resource.RLIM_INFINITY))
        large_model = {"X": list(range(600)), "y": list(range(600)), "gamma": 1, "lambda": 1, "std": True}
        refused(service.http.post("/models/m/train", json=large_model), 503, "space")
        refused(service.http.post("/models/m/train", content=b"1,2\n" * 500_000), 503, "space")
        refused(service.http.post("/models/m/train", content=b"1,2\n" * 1_500_000), 503, "space")
        assert [model["name"] for model in ok(service.http.get("/models"))["models"]] == ["other"]
        assert round(ok(service.http.post("/models/other/predict", json={"X": [5]}))["predictions"][0]) == 5
        ok(service.http.post("/models/m/train", json=small))
