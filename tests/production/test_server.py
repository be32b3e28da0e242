"""Which web worker serves, which requests bypass Flask, and what becomes of the files of counts."""

import socket
from pathlib import Path

import httpx
import psutil
from flask import request

from ridgeserve.config import Config
from ridgeserve.web.app import create_app
from tests.production.callers import EXPANSION, ONE_ROW, client_of, scrape
from tests.services import Served, eventually, ok


def files_of_counts(service):
    """Those that its web workers have open."""
    paths = {Path(file.path) for worker in service.processes("web") for file in worker.open_files()}
    return {path for path in paths if path.parent.name.startswith("ridgeserve-metrics-")}


def test_only_predictions_bypass_flask(tmp_path):
    app, hooked = create_app(Config(home=tmp_path)), set()
    app.before_request(lambda: hooked.add(request.url_rule.rule))
    posts = {rule.rule for rule in app.url_map.iter_rules() if "POST" in rule.methods}
    with client_of(app) as client:
        for rule in posts:
            client.post(rule.replace("<", "").replace(">", ""))
    assert posts - hooked == {
        "/models/<ref>/predict",
        "/models/<ref>/invocations",
        "/v1/models/<ref>:predict",
        "/v2/models/<ref>/infer",
        "/v2/models/<name>/versions/<version>/infer",
    }


def test_a_newer_gunicorn_serves_with_its_own_worker_and_logs_nothing_private(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import gunicorn\ngunicorn.version_info = (99, 0, 0)\n")
    with Served(tmp_path / "home", "--no-worker", "--worker-class", "auto", PYTHONPATH=str(tmp_path)) as service:
        ok(service.http.post("/models/m/import", json=EXPANSION), 201)
        reply = service.http.post("/models/m/predict", json=ONE_ROW)
        assert (reply.status_code, reply.headers["Server"]) == (200, "gunicorn")
        assert "gthread" in service.log
        with socket.create_connection(("127.0.0.1", httpx.URL(service.url).port), timeout=30) as client:
            client.sendall(b"GET /?private HTTP/1.1\r\nprivate key\r\n\r\n")
            assert client.recv(100).startswith(b"HTTP/1.1 400")
        eventually(lambda: "Invalid request" in service.log)
        assert "private" not in service.log


def test_files_of_counts_outlive_a_worker_but_not_the_service(tmp_path):
    def kill(processes):
        for process in processes:
            process.kill()
        psutil.wait_procs(processes, 30)

    def requests_counted():
        fresh = {"Connection": "close"}
        ok(service.http.get("/models", headers=fresh))
        return scrape(service.http, headers=fresh)["ridgeserve_requests_total", "GET", "/models", "200"]

    with Served(tmp_path, "--no-worker", "--workers", 1) as service:
        assert requests_counted() == 1
        (first,) = {path.parent for path in files_of_counts(service)}
        before = set(first.iterdir())
        kill(service.processes("web")[1:])
        assert requests_counted() == 2
        assert set(first.iterdir()) == before
        kill(service.processes("web"))
        assert requests_counted() == 1
        (second,) = {path.parent for path in files_of_counts(service)}
        assert not first.exists()
    assert not second.exists()
