"""What each release stored still opens and answers alike, and none of its names is gone. See freeze.py."""

import json
import lzma
import tarfile
from pathlib import Path

import pytest

from ridgeserve.config import Config
from ridgeserve.model.reports import SpectrumReport
from tests.cli.running import succeeds
from tests.released.names import api_names, command_names, python_names
from tests.services import eventually, in_process, ok

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/home.tar.xz"))
PROSE = {"message", "summary"}
PLACE_IN_CATALOG = {"name", "model", "version", "aliases", "created_at"}


def recorded(release, name):
    return json.loads(lzma.decompress((release / f"{name}.json.xz").read_bytes()))


def differences(old, new, place="", scale=0.0):
    """Where `new` does not say what `old` said. It may round otherwise, reword its prose, and add fields and notes."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{place}.{key} is gone"
            elif key == "notes":
                codes = {note["code"] for note in new[key]}
                yield from (f"{place} lost the note {note['code']}" for note in value if note["code"] not in codes)
            elif key not in PROSE:
                yield from differences(value, new[key], f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        scale = max((abs(value) for value in old if isinstance(value, float)), default=0.0)
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}[{index}]", scale)
    elif new != (pytest.approx(old, rel=1e-6, abs=1e-9 * (1 + scale)) if isinstance(old, float) else old):
        yield f"{place} was {old!r:.200}, and is {new!r:.200}"


def recorded_models(release):
    """Less the spectrum of a Nyström model, for which 0.1.0 wrongly gave that of the exact one."""
    models = recorded(release, "models")
    for model in models.values():
        if release.name == "0.1.0" and model["model"]["settings"].get("solver") == "nystrom":
            for name in SpectrumReport.__struct_fields__:
                del model["answers"]["diagnostics"][name]
    return models


def answers(api, ref, model):
    return {
        question: ok(api.get(f"/models/{ref}/{question}"))
        if question == "diagnostics"
        else ok(api.post(f"/models/{ref}/{question}", content=model["rows"]))
        for question in model["answers"]
    }


def without_place(reply):
    return {key: value for key, value in reply.items() if key not in PLACE_IN_CATALOG}


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(params=["home", "backup"])
def config(request, release, tmp_path):
    """A store that has what the release left behind. Its jobs are kept, however old they have grown."""
    home = tmp_path / "home"
    if request.param == "home":
        with tarfile.open(release / "home.tar.xz") as archive:
            archive.extractall(home, filter="data")
    else:
        (tmp_path / "backup.zip").write_bytes(lzma.decompress((release / "backup.zip.xz").read_bytes()))
        succeeds("restore", tmp_path / "backup.zip", "--home", home)
    return Config(home=home, keep_jobs_days=1e5)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_stored_models_answer_as_they_did(release, config):
    found = []
    with in_process(config, worker=False) as api:
        api.headers.update(bearer(recorded(release, "catalog")["key"]))
        for ref, model in recorded_models(release).items():
            found += differences(model["answers"], answers(api, ref, model), ref)
            found += differences(model["model"], ok(api.get(f"/models/{ref}")), ref)
            found += differences(model["export"], ok(api.get(f"/models/{ref}/export")), f"{ref}.export")
    assert found == []


def test_aliases_jobs_and_keys_are_kept_and_the_store_can_be_used(release, config):
    catalog = recorded(release, "catalog")
    succeeds("verify", "--home", config.home)
    with in_process(config, worker=False) as api:
        assert api.get("/models/mass").status_code == 401
        assert api.get("/models/mass", headers=bearer(catalog["revoked"])).status_code == 401
        api.headers.update(bearer(catalog["key"]))
        assert list(differences(catalog["lists"], {path: ok(api.get(path)) for path in catalog["lists"]})) == []
        assert [ok(api.get(f"/models/{ref}"))["version"] for ref in ("mass", "mass@staging")] == [1, 2]
        export = recorded(release, "models")["bare@1"]["export"]
        assert api.post("/models/deleted/import", json=export).json()["version"] == 2

    with in_process(config) as api:
        api.headers.update(bearer(catalog["key"]))
        eventually(lambda: ok(api.get(f"/jobs/{catalog['queued']}"))["status"] not in ("queued", "running"))
        assert ok(api.get(f"/jobs/{catalog['queued']}"))["result"]["rows"] == 20


def test_an_imported_expansion_keeps_its_points_from_a_key_that_may_only_predict(release, tmp_path):
    point = recorded(release, "models")["bare@1"]["export"]["points"][0]
    with in_process(Config(home=tmp_path), worker=False) as api:
        api.post("/models/old/import", json=recorded(release, "models")["bare@1"]["export"]).raise_for_status()
        new = ok(api.post("/models/new/import", json={"kernel": "linear", "points": [point], "alpha": [1]}), 201)
        api.headers.update(bearer(ok(api.post("/keys", json={"role": "predict"}), 201)["key"]))
        for model in (new, ok(api.get("/models/old")), *ok(api.get("/models"))["models"]):
            assert list(model["example"]["rows"][0].values()) != point
            ok(api.post(f"/models/{model['name']}/predict", json=model["example"]))


def test_exports_import_and_answer_as_they_did(release, api):
    found = []
    for ref, model in recorded_models(release).items():
        name = ref.replace("@", "-")
        api.post(f"/models/{name}/import", json=model["export"]).raise_for_status()
        old = {question: without_place(reply) for question, reply in model["answers"].items()}
        found += differences(old, answers(api, name, model), ref)
        # An import is the first of its name, so it has no note on how it differs from the version before.
        notes = [note for note in model["model"]["notes"] if note["code"] != "columns_changed"]
        found += differences(without_place(model["model"]) | {"notes": notes}, ok(api.get(f"/models/{name}")), ref)
    assert found == []


def test_no_name_is_gone(release, api):
    names = recorded(release, "names")
    # That default now stands for ridge, or for logistic where nothing else is set.
    assert set(names["python"]) - set(python_names()) <= {"KernelClassifier(method='ridge')"}
    assert set(names["commands"]) - set(command_names()) == set()
    assert api_names(recorded(release, "openapi")) - api_names(ok(api.get("/openapi.json"))) == set()


def test_the_comparison_allows_only_rounding_and_additions():
    old = {"values": [1.0, 2.0], "label": "a", "notes": [{"code": "far", "message": "Far."}]}
    assert RELEASES
    assert not list(differences(old, old | {"values": [1 + 1e-9, 2.0], "more": 1, "notes": [{"code": "far"}]}))
    for change in ({"values": [1.0001, 2.0]}, {"values": [1.0]}, {"values": None}, {"label": "b"}, {"notes": []}):
        assert len(list(differences(old, old | change))) == 1
    assert len(list(differences(old, {}))) == 3
