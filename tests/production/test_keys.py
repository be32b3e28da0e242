import json
import sqlite3
import stat
import time
from contextlib import closing

import pytest
from click.testing import CliRunner

from ridgeserve.cli import main
from ridgeserve.config import Config
from ridgeserve.errors import UnusableError
from ridgeserve.operations.keys import provide_admin_key
from ridgeserve.operations.storage import open_store
from tests.production.callers import EXPANSION, ONE_ROW, TRAINING, bearer, new_key, owner_of, scrape
from tests.services import in_process, ok, refused


@pytest.fixture
def owner(api, tmp_path):
    with owner_of(tmp_path / "home") as client:
        yield client


def run_sql(home, statement):
    """A change that no process with this home is told of, like one made on another machine."""
    (path,) = [path for path in home.iterdir() if path.is_file() and path.read_bytes().startswith(b"SQLite")]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


def start(config, given=""):
    with closing(open_store(config)) as store:
        return provide_admin_key(store, config, given)


def test_the_first_key_closes_the_service_and_revoking_it_does_not_open_it(api, owner):
    ok(api.get("/models"))
    key = new_key(api, "admin")
    refused(api.get("/models"), 401, "Authorization: Bearer")
    ok(api.get("/models", headers={"Authorization": f"bearer {key['key']}"}))
    ok(api.delete(f"/keys/{key['id']}", headers=bearer(key["key"])))
    refused(api.get("/models", headers=bearer(key["key"])), 401, "revoked")
    refused(api.get("/models"), 401)
    ok(owner.get("/models"))


def test_a_key_is_never_stored_or_listed(api, owner, tmp_path):
    key = new_key(owner, "train", "a", "b", "a")
    assert ok(owner.get("/keys"))["keys"] == [{name: value for name, value in key.items() if name != "key"}]
    assert key["models"] == ["a", "b"]
    assert not any(key["key"].encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "wanted",
    [
        {},
        {"role": "root"},
        {"role": "admin", "models": ["a"]},
        {"role": "train", "models": [""]},
        {"role": "train", "model": "a"},
        {"role": "train", "label": "\0"},
    ],
)
def test_an_unclear_request_makes_no_key(api, wanted):
    refused(api.post("/keys", json=wanted), 422)
    assert ok(api.get("/keys")) == {"keys": []}


def test_a_revocation_made_elsewhere_takes_at_most_a_second(api, owner, tmp_path):
    headers = bearer(new_key(owner, "predict")["key"])
    ok(api.get("/models", headers=headers))
    run_sql(tmp_path / "home", "UPDATE api_keys SET revoked_at = 1")
    time.sleep(1)
    refused(api.get("/models", headers=headers), 401)


def test_keys_and_metrics_outlast_the_database(tmp_path):
    with in_process(Config(home=tmp_path), worker=False) as api:
        ok(api.post("/models/m/import", json=EXPANSION), 201)
        headers = bearer(new_key(api, "predict")["key"])
        ok(api.post("/models/m/predict", json=ONE_ROW, headers=headers))
        for table in ("api_keys", "versions", "jobs"):
            run_sql(tmp_path, f"ALTER TABLE {table} RENAME TO lost_{table}")
        time.sleep(1)
        refused(api.get("/models", headers=headers), 503)
        ok(api.post("/models/m/predict", json=ONE_ROW, headers=headers))
        refused(api.post("/models/m/predict", json=ONE_ROW), 401)
        counts = scrape(api, headers=headers)
        assert (counts["ridgeserve_database_up",], counts["ridgeserve_predicted_rows_total", "m"]) == (0, 2)


def test_a_scoped_key_has_only_its_models_jobs(tmp_path):
    with in_process(Config(home=tmp_path), worker=False) as api:
        paths = ("/models/a/train", "/models/other/train", "/cv", "/models/b/train", "/models/a/train")
        first, other, cv, second, third = (ok(api.post(f"{path}?wait=0", json=TRAINING), 202)["id"] for path in paths)
        api.headers.update(bearer(new_key(api, "train", "a", "b")["key"]))
        for query, ids in {
            "": [third, second, first],
            "limit=2": [third, second],
            "model=b": [second],
            "model=other": [],
        }.items():
            assert [job["id"] for job in ok(api.get(f"/jobs?{query}"))["jobs"]] == ids
        for hidden in (other, cv):
            refused(api.get(f"/jobs/{hidden}"), 404)
            refused(api.delete(f"/jobs/{hidden}"), 404)
        assert ok(api.delete(f"/jobs/{first}"))["status"] == "cancelled"
        refused(api.post("/cv", json=TRAINING), 403, "/cv")


def test_a_predict_key_sees_no_training_row(api, owner):
    lines = ["Payroll of Ada Example", "", "age,pay", *(f"{20 + row}.125,{4000 + row * row}.75" for row in range(12))]
    ok(api.post("/models/m/train?kernel=rbf&gamma=1&lambda=0.1", content="\n".join(lines)))
    assert "Ada Example" in api.get("/models/m", headers=bearer(new_key(owner, "train")["key"])).text
    headers = bearer(new_key(owner, "predict")["key"])
    for path in ("/models", "/models/m", "/models/m/versions"):
        shown = api.get(path, headers=headers).text
        assert "title_rows" in shown
        assert not any(cell in shown for cell in ("Ada Example", "22.125", "4004.75"))


def test_on_a_network_address_the_first_start_writes_a_private_key(tmp_path, caplog):
    config, path = Config(home=tmp_path, host="0.0.0.0"), tmp_path / "admin.key"
    with in_process(config, worker=False) as api:
        refused(api.get("/models"), 401)
        assert start(config)
        key = path.read_text().strip()
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert str(path) in caplog.text
        assert key not in caplog.text
        path.unlink()
        assert start(config)
        assert not path.exists()
        assert len(ok(api.get("/keys", headers=bearer(key) | {"Host": "models.internal:8000"}))["keys"]) == 1
        ok(api.get("/health", headers={"Host": "models.internal:8000"}))


def test_a_given_admin_key_is_used_but_never_revived(api, tmp_path, caplog):
    config, key = Config(home=tmp_path / "home"), "given-in-the-environment"
    assert not start(config)
    with pytest.raises(UnusableError, match="RIDGESERVE_ADMIN_KEY"):
        start(config, "two words")
    assert start(config, key)
    (stored,) = ok(api.get("/keys", headers=bearer(key)))["keys"]
    ok(api.delete(f"/keys/{stored['id']}", headers=bearer(key)))
    assert start(config, key)
    refused(api.get("/keys", headers=bearer(key)), 401)
    assert "revoked" in caplog.text
    assert not (config.home / "admin.key").exists()


@pytest.mark.parametrize("remote", [False, True])
def test_the_commands_work_on_the_store_and_over_http(guarded, remote):
    def run(*words):
        where = ["--url", guarded.url, "--key", guarded.key] if remote else ["--home", str(guarded.home)]
        result = CliRunner().invoke(main, ["keys", *words, *where])
        assert result.exit_code == 0, result.output
        return result.stdout

    key = json.loads(run("create", "--role", "predict", "--models", "m,n", "--json"))
    assert key["models"] == ["m", "n"]
    ok(guarded.http.post("/models/m/predict", json=ONE_ROW, headers=bearer(key["key"])))
    ok(guarded.http.get("/jobs", headers=bearer(run("create", "--role", "train").strip())))
    assert key["id"] in run("list")
    run("revoke", key["id"])
    refused(guarded.http.post("/models/m/predict", json=ONE_ROW, headers=bearer(key["key"])), 401)
