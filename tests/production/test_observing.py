import json
import logging

import httpx
import psutil
import pytest

from ridgeserve.config import Config
from ridgeserve.model.reports import Prediction
from ridgeserve.operations.logs import JsonFormatter
from ridgeserve.operations.service import Service
from ridgeserve.operations.service.metrics import MOST_MODELS
from ridgeserve.web.app import app_for
from tests.production.callers import EXPANSION, ONE_ROW, TRAINING, bearer, client_of, scrape
from tests.services import eventually, ok, refused

PREDICT = ("POST", "/models/{ref}/predict")


def test_metrics_count_requests_rows_and_jobs(api):
    ok(api.post("/models/m/train", json=TRAINING))
    ok(api.post("/models/m@1/predict", json={"X": [1, 2, 500, "text"], "on_error": "skip"}))
    refused(api.post("/models/m/predict", json={"X": ["text"]}), 422)
    counts = scrape(api)
    assert [counts["ridgeserve_requests_total", *PREDICT, status] for status in ("200", "422")] == [1, 1]
    assert counts["ridgeserve_request_duration_seconds_count", *PREDICT] == 2
    assert counts["ridgeserve_request_duration_seconds_bucket", "120.0", *PREDICT] == 2
    assert counts["ridgeserve_request_duration_seconds_sum", *PREDICT] > 0
    assert [counts[f"ridgeserve_{name}_rows_total", "m"] for name in ("predicted", "far")] == [3, 1]
    assert counts["ridgeserve_jobs_total", "train", "succeeded"] == 1
    assert counts["ridgeserve_job_seconds_total", "train", "succeeded"] > 0
    assert [counts[f"ridgeserve_{name}",] for name in ("queued_jobs", "live_workers", "database_up")] == [0, 1, 1]


def test_clients_cannot_add_labels(api):
    def stray(number):
        api.get(f"/nowhere/{number}")
        api.post(f"/models/absent{number}/predict", json=ONE_ROW)
        api.request(f"VERB{'X' * number}", "/models")
        return set(scrape(api))

    stray(0)
    assert stray(1) == stray(2)


def test_very_many_models_share_one_label_and_leave_room_for_requests(tmp_path):
    service = Service(Config(home=tmp_path))
    for number in [*range(MOST_MODELS + 50), 0]:
        service.metrics.count_prediction(Prediction(model=f"m{number}", predictions=[0.0], notes=[]))
    with client_of(app_for(service)) as client:
        ok(client.get("/models"))
        counts = scrape(client)
    rows = {name[1]: count for name, count in counts.items() if name[0] == "ridgeserve_predicted_rows_total"}
    assert (len(rows), sum(rows.values())) == (MOST_MODELS + 1, MOST_MODELS + 51)
    assert (rows["m0"], rows["(other)"]) == (2, 50)
    assert counts["ridgeserve_requests_total", "GET", "/models", "200"] == 1


def test_counts_are_exact_across_workers_and_survive_their_death(guarded):
    def predict_and_count():
        for _ in range(20):
            ok(fresh.post("/models/counted/predict", json=ONE_ROW))
        return {scrape(fresh)["ridgeserve_predicted_rows_total", "counted"] for _ in range(6)}

    ok(guarded.http.post("/models/counted/import", json=EXPANSION), 201)
    headers = bearer(guarded.key) | {"Connection": "close"}
    with httpx.Client(base_url=guarded.url, headers=headers, timeout=60, trust_env=False) as fresh:
        _, *workers = guarded.processes("web")
        for total, resting in zip((20, 40), workers, strict=True):
            resting.suspend()
            try:
                # Until the signal has arrived, the worker may still accept a connection.
                eventually(lambda worker=resting: worker.status() == psutil.STATUS_STOPPED)
                assert predict_and_count() == {total}
            finally:
                resting.resume()
        for worker in workers:
            worker.kill()
        psutil.wait_procs(workers, 30)
        assert predict_and_count() == {60}


def test_the_log_is_json_with_request_ids_and_nothing_private(guarded):
    path = "/models/m/predict?keep=private-query"
    guarded.http.post(path, json={"rows": [{"x0": "private-cell"}]}, headers={"X-Request-ID": "mine-1"})
    guarded.http.get("/models/private-path", headers=bearer("private-key") | {"X-Request-ID": "private id"})
    guarded.http.get("/private-path")
    made = guarded.http.post("/models/m/predict", json=ONE_ROW).headers["X-Request-ID"]
    eventually(lambda: made in guarded.log and "mine-1" in guarded.log)
    entries = {entry.get("request_id"): entry for entry in map(json.loads, guarded.log.splitlines()[2:])}
    assert entries["mine-1"].items() >= {"status": 422, "route": PREDICT[1]}.items()
    assert entries[made].items() >= {"status": 200, "model": "m", "level": "info"}.items()
    assert entries[made]["key_id"] == ok(guarded.http.get("/keys"))["keys"][0]["id"]
    assert "private" not in guarded.log
    assert guarded.key not in guarded.log


def test_a_traceback_is_logged_without_the_data_that_it_quotes():
    cell = "-".join(["private", "cell"])
    with pytest.raises(ValueError, match=cell) as raised:
        float(cell)
    fault = (raised.type, raised.value, raised.tb)
    line = JsonFormatter().format(logging.makeLogRecord({"msg": "Failed.", "levelname": "ERROR", "exc_info": fault}))
    assert cell not in line
    assert "float(cell)" in json.loads(line)["traceback"]
    assert json.loads(line)["traceback"].endswith("ValueError")
