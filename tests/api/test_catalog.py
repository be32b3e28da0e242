"""Versions, aliases, jobs, export and import."""

import copy
import os
import random
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from ridgeserve.config import Config
from ridgeserve.model import artifact
from tests.services import PENGUINS, in_process, ok, refused

BARE = {"kernel": "rbf", "gamma": 1, "points": [[0.0], [1.0]], "alpha": [0, 0]}


def add(api, value, name="m"):
    """A version that predicts this value everywhere."""
    return ok(api.post(f"/models/{name}/import", json=BARE | {"intercept": value}), 201)["version"]


def answer(api, reference):
    return ok(api.post(f"/models/{reference}/predict", json={"X": [0]}))["predictions"][0]


def test_references_follow_aliases_and_numbers_are_never_reused(api):
    assert [add(api, 10), add(api, 20), answer(api, "m")] == [1, 2, 20]
    ok(api.put("/models/m/aliases/prod", json={"version": 1}))
    assert [answer(api, reference) for reference in ("m", "m@prod", "m@latest", "m@2")] == [10, 10, 20, 20]
    (listed,) = ok(api.get("/models"))["models"]
    assert (listed["version"], listed["versions"], listed["alias_versions"]) == (1, [1, 2], {"prod": 1})
    refused(api.delete("/models/m"), 409, "prod", "force")
    assert ok(api.delete("/models/m@2"))["deleted"] == [2]
    refused(api.post("/models/m@2/predict", json={"X": [0]}), 404, "version 2")
    ok(api.delete("/models/m?force=true"))
    refused(api.post("/models/m/predict", json={"X": [0]}), 404, "'m'")
    assert [add(api, 30), answer(api, "m")] == [3, 30]


def test_bad_aliases_are_refused(api):
    add(api, 1)
    refused(api.put("/models/m/aliases/prod", json={"version": 2}), 404, "version 2")
    refused(api.put("/models/m/aliases/prod", json={"version": "one"}), 422, "version")
    refused(api.put("/models/m/aliases/7", json={"version": 1}), 422, "digits")
    refused(api.put("/models/m/aliases/latest", json={"version": 1}), 409, "newest")
    refused(api.delete("/models/m/aliases/prod"), 404, "prod")
    refused(api.delete("/models/m@"), 404, "name@3")
    assert answer(api, "m") == 1


def test_models_evicted_from_the_cache_come_back(tmp_path):
    with in_process(Config(home=tmp_path, cache_mb=0)) as api:
        for value in range(3):
            add(api, value, f"m{value}")
        assert [answer(api, f"m{value}") for value in (0, 1, 2, 0, 1)] == [0, 1, 2, 0, 1]


def test_a_queued_job_says_that_no_worker_is_alive_and_can_be_cancelled(tmp_path):
    with in_process(Config(home=tmp_path), worker=False) as api:
        reply = api.post("/models/m/train?wait=0", json={"X": [1], "y": [1]}, headers={"Idempotency-Key": "k"})
        job = ok(reply, 202)
        assert [note["code"] for note in ok(api.get(reply.headers["Location"]))["notes"]] == ["no_worker"]
        refused(api.post("/models/m/predict", json={"X": [1]}), 404, job["id"])
        again = api.post("/models/m/train?wait=0", json={"X": [1], "y": [1]}, headers={"Idempotency-Key": "k"})
        assert ok(again, 202)["id"] == job["id"]
        assert ok(api.delete(f"/jobs/{job['id']}"))["status"] == "cancelled"
        assert [entry["status"] for entry in ok(api.get("/jobs?model=m"))["jobs"]] == ["cancelled"]


def test_a_queued_job_shows_its_place_and_goes_with_its_model(tmp_path):
    with in_process(Config(home=tmp_path), worker=False) as api:
        add(api, 1, "a")
        jobs = [ok(api.post(f"/models/{name}/train?wait=0", json={"X": [1], "y": [1]}), 202) for name in "abac"]
        assert [job["queue_position"] for job in jobs] == [1, 2, 3, 4]
        assert [ok(api.delete(f"/models/{name}"))["deleted"] for name in "ab"] == [[1], []]
        listed = ok(api.get("/jobs"))["jobs"]
        assert [(job["status"], job["queue_position"]) for job in listed] == [("queued", 1), *[("cancelled", None)] * 3]
        refused(api.delete("/models/a"), 404, "no model")


def test_a_scikit_learn_expansion_imports_with_the_same_predictions(api):
    X, Y = np.random.default_rng(0).normal(size=(2, 30, 2))
    theirs = KernelRidge(kernel="laplacian", gamma=0.3).fit(X, Y)
    body = {"kernel": "laplacian", "gamma": 0.3, "points": theirs.X_fit_.tolist(), "alpha": theirs.dual_coef_.tolist()}
    ok(api.post("/models/m/import", json=body | {"features": ["a", "b"]}), 201)
    found = ok(api.post("/models/m/predict", json={"rows": [{"b": 0.5, "a": -1}]}))["predictions"]
    np.testing.assert_allclose(found, theirs.predict([[-1, 0.5]]), atol=1e-12)
    assert ok(api.get("/models/m/diagnostics"))["rank"] == 30


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"alpha": [1]}, "alpha"),
        ({"points": [[1], [1, 2]]}, "points"),
        ({"points": []}, "points"),
        ({"gamma": None}, "gamma"),
        ({"gamma": -1}, "gamma"),
        ({"kernel": "auto"}, "kernel"),
        ({"intercept": [1, 2]}, "intercept"),
        ({"gama": 1}, "gama"),
    ],
)
def test_a_bad_expansion_is_refused(api, change, word):
    refused(api.post("/models/m/import", json=BARE | change), 422, word)


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"target": "body_mass_g", "std": True, "effort": "fast"}, "interval=0.9&std=true"),
        ({"target": "body_mass_g,bill_depth_mm", "kernel": "linear"}, "interval=0.8"),
        ({"target": "species", "gamma": 0.1}, ""),
    ],
)
def test_an_exported_model_imports_whole(api, settings, options):
    ok(api.post("/models/first/train", params=settings, content=PENGUINS.read_bytes()))
    exported = api.get("/models/first/export").content
    ok(api.post("/models/second/import", content=exported), 201)
    assert api.get("/models/second/export").content == exported
    rows = b"".join(PENGUINS.read_bytes().splitlines(keepends=True)[:4])
    for route in (f"predict?{options}", "explain", "evaluate"):
        first, second = (ok(api.post(f"/models/{name}/{route}", content=rows)) for name in ("first", "second"))
        assert first.pop("std", []) == pytest.approx(second.pop("std", []), rel=1e-9)
        assert first | {"model": "second"} == second


def test_a_damaged_export_is_refused_or_works(api):
    rows = b"".join(PENGUINS.read_bytes().splitlines(keepends=True)[::12])
    ok(api.post("/models/m/train?target=body_mass_g&gamma=0.1&lambda=1&std=true", content=rows))
    exported, choices, statuses = ok(api.get("/models/m/export")), random.Random(0), set()
    for _ in range(120):
        damaged = part = copy.deepcopy(exported)
        while True:
            key = choices.choice(list(part) if isinstance(part, dict) else range(len(part)))
            if not isinstance(part[key], dict | list) or not part[key] or choices.random() < 0.3:
                break
            part = part[key]
        part[key] = choices.choice([None, "x", -1, 0, 1e300, [], [[]], [1.5], {}, True, 10**400])
        statuses.add(status := api.post("/models/copy/import", json=damaged).status_code)
        for route in ("predict?interval=0.5&std=true", "explain", "evaluate") if status == 201 else ():
            assert api.post(f"/models/copy/{route}", content=rows[:170]).status_code < 500, (key, part[key], route)
    assert statuses == {201, 422}


def test_an_artifact_holds_no_class_of_ours_and_may_be_mapped(api, tmp_path, monkeypatch):
    ok(api.post("/models/m/train?target=species&gamma=0.1", content=PENGUINS.read_bytes()))
    blobs = (tmp_path / "home" / "blobs").glob("?" * 32)
    (path,) = (blob for blob in blobs if blob.read_bytes().startswith(b"\x80"))
    assert b"ridgeserve" not in path.read_bytes()
    assert joblib.load(path)["format"] == 1
    monkeypatch.setattr(artifact, "MAPPED_BYTES", 0)
    assert ok(api.post("/models/m/evaluate", content=PENGUINS.read_bytes()))["accuracy"] > 0.95


def test_a_corrupted_artifact_harms_no_other_model(api, tmp_path):
    add(api, 1, "harmed")
    (path,) = (tmp_path / "home" / "blobs").glob("?" * 32)
    path.write_bytes(path.read_bytes()[:-1] + b"!")
    add(api, 2, "other")
    refused(api.post("/models/harmed/predict", json={"X": [0]}), 503, "harmed@1", "checksum")
    assert answer(api, "other") == 2


def test_a_large_model_loads_where_dev_fd_shares_its_offset(api, monkeypatch):
    """As on macOS, where opening /dev/fd/N is dup(N)."""
    real = open

    def sharing(path, *arguments, **options):
        return real(os.dup(int(path[8:])) if str(path).startswith("/dev/fd/") else path, *arguments, **options)

    ok(api.post("/models/m/train?target=species&gamma=0.1", content=PENGUINS.read_bytes()))
    monkeypatch.setattr(artifact, "MAPPED_BYTES", 0)
    monkeypatch.setattr(artifact, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr("builtins.open", sharing)
    assert ok(api.post("/models/m/evaluate", content=PENGUINS.read_bytes()))["accuracy"] > 0.95
