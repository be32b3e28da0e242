import json

import pytest
from click.testing import CliRunner

from ridgeserve.cli import main
from ridgeserve.config import Config
from tests.services import in_process, ok, refused
from tests.store.places import embedded_only, new_place

DOUBLING = {"kernel": "linear", "points": [[1]], "alpha": [2], "intercept": 0}


def run(*arguments, status=0):
    unset = dict.fromkeys(["RIDGESERVE_DATABASE", "RIDGESERVE_BLOBS"])
    result = CliRunner().invoke(main, list(map(str, arguments)), env=unset, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.output


def serving(place):
    return in_process(Config(**place._asdict()), worker=False)


def predict(api):
    return api.post("/models/m/predict", json={"X": [[3]]})


@pytest.fixture
def client(place):
    with serving(place) as client:
        ok(client.post("/models/m/import", json=DOUBLING), 201)
        yield client


def test_a_backup_is_restored_under_a_running_service(client, kind, place, tmp_path):
    file = tmp_path / "backup.zip"
    assert run("backup", file, *place.flags, "--json")["versions"] == 1
    assert "--force" in run("backup", file, *place.flags, status=2)
    assert "versions 1" in run("backup", file, "--force", *place.flags)
    assert "cannot be merged" in run("restore", file, *place.flags, status=1)
    with new_place(kind, tmp_path / "new") as new, serving(new) as api:
        refused(predict(api), 404)
        run("restore", file, *new.flags)
        assert ok(predict(api))["predictions"] == [6]


def test_verify_finds_what_cannot_be_served_and_a_backup_repairs_it(client, store, place, put, tmp_path):
    run("backup", tmp_path / "backup.zip", *place.flags)
    assert run("verify", *place.flags, "--json") == {"versions": 1, "problems": []}
    place.overwrite(store.catalog.locate("m", 1)[1].key, b"damaged")
    store.catalog.add("junk", put(b"no model"), {})
    store.blobs.delete(store.catalog.add("lost", put(), {}).blob)
    found = run("verify", *place.flags, "--json", status=1)["problems"]
    assert {problem["model"]: problem["code"] for problem in found} == {
        "junk": "unloadable",
        "lost": "blob_missing",
        "m": "checksum_mismatch",
    }
    refused(predict(client), 503, "restore --repair")
    said = run("restore", "--repair", tmp_path / "backup.zip", *place.flags, status=1)
    assert "m@1: repaired" in said
    assert "1 of 3" in said
    assert ok(predict(client))["predictions"] == [6]
    assert len(place.keys()) == 2


def test_a_mistyped_home_is_not_taken_for_an_empty_store(tmp_path):
    for command in (["verify"], ["backup", tmp_path / "backup.zip"]):
        assert "no store in" in run(*command, "--home", tmp_path / "typo", status=1)
    assert list(tmp_path.iterdir()) == []


@embedded_only
def test_mistakes_get_one_clear_line(store, place):
    assert "--database" in run("copy-store", *place.flags, status=1)
    assert "Cannot write" in run("backup", place.home / "no" / "backup.zip", *place.flags, status=1)
    assert "not made by" in run("restore", place.home / "store.db", *place.flags, status=1)
