"""Appending rows to a version, and the lineage that this records."""

import hashlib
import io
import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import ridgeserve
from ridgeserve.config import Config
from tests.lifecycle.rows import RBF, both, codes, trained, wavy
from tests.released.test_releases import bearer, recorded
from tests.services import PENGUINS, eventually, in_process, ok, refused

RELEASE = Path(__file__).parents[1] / "released" / "0.1.0"


def predictions(api, ref, **sent):
    return ok(api.post(f"/models/{ref}/predict", **sent))["predictions"]


@pytest.mark.parametrize(
    "settings", [RBF, {"kernel": "rbf", "solver": "nystrom", "centers": 20}, {"kernel": "linear", "method": "absolute"}]
)
def test_appends_give_the_model_that_the_whole_table_gives(api, settings):
    parts = [wavy(60, 0), wavy(1, 1), wavy(30, 2)]
    trained(api, json=parts[0] | settings)
    trained(api, "m/append", json=parts[1])
    ok(api.delete("/models/m@1"))
    last = trained(api, "m/append", json=parts[2])
    trained(api, "whole/train", json=both(*parts) | settings)
    assert (last["version"], last["rows"], last["lineage"]["parent"]) == (3, 91, 2)
    rows = {"X": wavy(5, 3)["X"]}
    assert predictions(api, "m", json=rows) == pytest.approx(predictions(api, "whole", json=rows))


@pytest.mark.parametrize("target", ["body_mass_g", "species"])
def test_parts_may_be_saved_in_different_ways(api, target):
    frame = pd.read_csv(PENGUINS).sample(150, random_state=0).assign(id=range(150), weight=[1, 2, 0.5] * 50)
    frame["day"] = pd.date_range("2020-01-01", periods=150, freq="5D")
    frame["ringed"], frame["nest"] = [True, False, False] * 50, [str(row % 7) for row in range(150)]
    frame.loc[frame.index[-3:], ["island", "species"]] = "Ross", "Emperor"
    settings = RBF | {"target": target, "weights": "weight", "groups": "nest"}
    priced = frame.assign(flipper_length_mm=frame["flipper_length_mm"].map("{:.0f} mm".format, na_action="ignore"))
    german = priced.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y").splitlines(keepends=True)
    trained(api, params=settings, content="".join(german[:101]))
    records = json.loads(frame[100:120].astype({"day": str}).drop(columns="id").to_json(orient="records"))
    trained(api, "m/append", json={"rows": records})
    american = frame[120:].iloc[:, ::-1].to_csv(index=False, date_format="%m/%d/%Y")
    last = trained(api, "m/append", params={"date_format": "%m/%d/%Y"}, content=american)
    whole = trained(api, "whole/train", params=settings, content="".join(german))
    assert [last[field] for field in ("rows", "columns", "classes")] == [
        whole[field] for field in ("rows", "columns", "classes")
    ]
    assert last["metrics"].get("rmse") == pytest.approx(whole["metrics"].get("rmse"))
    rows = "".join(german[:5])
    assert predictions(api, "m", content=rows) == pytest.approx(predictions(api, "whole", content=rows))


def test_rows_that_do_not_fit_are_refused_and_make_no_version(api):
    trained(api, params=RBF, content="a,b,y\n1,2,3\n2,3,5\nlost,6,\n4,1,5\n")
    refused(api.post("/models/m/append", content="a,y\n1,2\n"), 422, "'b'")
    refused(api.post("/models/m/append", content="a,b\n1,2\n"), 422, "'y'")
    refused(api.post("/models/m/append", content="a,b,y\n1,2,3\n1,two,3\n"), 422, "'two'", "line 3")
    refused(api.post("/models/m/append", content="a,b,y\n1,2,\n"), 422, "no row has a value")
    refused(api.post("/models/m/append", json={"rows": []}), 422, "no rows")
    refused(api.post("/models/m/append", json={"X": [[1, 2]], "y": [3], "weights": [2]}), 422, "without `weights`")
    refused(api.post("/models/m/append?gamma=1", content="a,b,y\n1,2,3\n"), 422, "no setting `gamma`")
    refused(api.post("/models/absent/append", content="a,b,y\n1,2,3\n"), 404, "absent")
    assert trained(api, "m/append", content="5,5,10\n")["version"] == 2
    assert trained(api, "m/append", json={"X": [6, 6], "y": [12]})["rows"] == 5


def test_appends_at_once_lose_no_rows_even_while_prod_stays(tmp_path):
    config = Config(home=tmp_path)
    with in_process(config) as api:
        trained(api, json=wavy(30, 0) | RBF)
        ok(api.put("/models/m/aliases/prod", json={"version": 1}))
    with in_process(config, worker=False) as api:
        jobs = [ok(api.post("/models/m/append?wait=0", json=wavy(count, count)), 202) for count in (1, 2, 4)]
    with in_process(config) as api:
        last = eventually(lambda: ok(api.get(f"/jobs/{jobs[-1]['id']}"))["result"])
        assert (jobs[0]["kind"], last["rows"], last["lineage"]["parent"]) == ("train", 37, 3)
        later = trained(api, "m/append", json=wavy(8, 8))
        assert (later["rows"], later["lineage"]["parent"], "rows_left_behind" in codes(later)) == (38, 1, True)


def test_an_append_is_promoted_if_it_has_learnt_something(api):
    trained(api, json=wavy(10, 0) | RBF)
    assert trained(api, "m/append?promote=if_better", json=wavy(100, 1))["promotion"]["promoted"]
    assert not trained(api, "m/append?promote=if_better", json=wavy(100, 1))["promotion"]["promoted"]
    assert ok(api.get("/models/m"))["version"] == 2


def test_a_version_without_a_kept_table_appends_to_the_rows_that_it_holds(tmp_path):
    with tarfile.open(RELEASE / "home.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    outcomes = {}
    with in_process(Config(home=tmp_path)) as api:
        api.headers.update(bearer(recorded(RELEASE, "catalog")["key"]))
        for ref, old in recorded(RELEASE, "models").items():
            model = ok(api.get(f"/models/{ref}"))
            assert model["lineage"] == {"data_sha256": None, "parent": None, "release": "0.1.0", "tags": []}
            job = api.post(f"/models/{ref}/append", content=old["rows"]).json()
            outcomes[ref] = job["error"]["code"] if job["error"] else job["result"]["rows"] - model["rows"]
    refusals = {ref.partition("@")[0] for ref, outcome in outcomes.items() if outcome == "table_not_kept"}
    # `cosine` has weights, and the others keep only some of their rows.
    assert refusals == {"auto-nystrom", "nystrom", "svm", "perceptron", "bare", "cosine"}
    assert set(outcomes.values()) == {4, "table_not_kept"}


def test_lineage_is_recorded_and_lists_filter_by_tag(api):
    first, more = b"x,y\n1,2\n2,4\n3,6\n", b"x,y\n4,8\n"
    trained(api, "m/train?kernel=linear&tags=march,trial", content=first)
    trained(api, "m/append", files={"file": io.BytesIO(more)}, data={"tags": "trial"})
    trained(api, "other/train", json=wavy(10, 0) | RBF)
    release = ridgeserve.__version__
    assert [each["lineage"] for each in ok(api.get("/models/m/versions"))["versions"]] == [
        {
            "data_sha256": hashlib.sha256(first).hexdigest(),
            "parent": None,
            "release": release,
            "tags": ["march", "trial"],
        },
        {"data_sha256": hashlib.sha256(more).hexdigest(), "parent": 1, "release": release, "tags": ["trial"]},
    ]
    assert [each["version"] for each in ok(api.get("/models/m/versions?tag=trial&tag=march"))["versions"]] == [1]
    assert [each["name"] for each in ok(api.get("/models?tag=trial"))["models"]] == ["m"]
