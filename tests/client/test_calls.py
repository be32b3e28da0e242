import subprocess
import sys
import threading

import msgspec
import numpy as np
import pytest
from werkzeug.serving import make_server

import ridgeserve
from ridgeserve import Client, ConflictError, NotFoundError, RequestTimeoutError, UnusableError
from ridgeserve.client import results
from ridgeserve.config import Config
from ridgeserve.model import reports
from ridgeserve.operations import catalog, jobs
from ridgeserve.web.app import create_app
from tests.services import PENGUINS

QUICK = {"target": "body_mass_g", "kernel": "rbf", "gamma": 0.05, "penalty": 0.1}
LINE = {"kernel": "linear", "points": np.array([[1.0]]), "alpha": [2.0]}


def test_the_client_loads_no_heavy_library():
    code = "import sys; from ridgeserve import Client, Model, UnusableError; Client(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "httpx" in loaded
    assert not {"scipy", "flask", "sklearn", "numpy", "pandas", "sqlalchemy"}.intersection(loaded)


def test_every_public_name_resolves():
    assert all(getattr(ridgeserve, name) for name in dir(ridgeserve))
    assert not hasattr(ridgeserve, "Connection")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (results.Model, catalog.ListedModel),
        (results.Job, jobs.Job),
        *((getattr(results, name), getattr(reports, name)) for name in ("Candidate", "CvReport", "Evaluation")),
        *((getattr(results, name), getattr(reports, name)) for name in ("Prediction", "Explanation", "Influence")),
    ],
)
def test_results_have_every_field_that_the_service_sends(ours, theirs):
    assert set(ours.__struct_encode_fields__) == set(theirs.__struct_encode_fields__)


def test_train_predict_explain_and_evaluate(served, client, name):
    model = client.train(name, str(PENGUINS), **QUICK)
    assert (model.ref, model.rows, model.settings["lambda"]) == (f"{name}@1", 342, 0.1)
    assert model.metrics.rmse < model.metrics.baseline_rmse / 2
    assert "rows_dropped" in [note.code for note in model.notes]

    faulty = PENGUINS.read_bytes().replace(b"Torgersen,,", b"Torgersen,long,")
    result = client.predict(name, faulty, interval=0.9, on_error="skip")
    raw = served.http.post(f"/models/{name}/predict?interval=0.9&on_error=skip", content=faulty).json()
    assert (result.predictions, result.lower, result.upper) == (raw["predictions"], raw["lower"], raw["upper"])
    assert result.notes[0].rows == [row for row, value in enumerate(result.predictions) if value is None] != []
    assert len(repr(result)) < 1500

    (why,) = client.explain(name, model.example["rows"], top=2).explanations
    assert len(why.points) == 2
    assert why.intercept + sum(point.contribution for point in why.points) + why.rest == pytest.approx(why.prediction)
    assert client.evaluate(name, PENGUINS).rmse < model.metrics.rmse
    assert client.diagnostics(name, noise_variance=4)["noise_variance"] == 4


def test_a_reports_settings_train_its_winner(client, name):
    report = client.cv(PENGUINS, "body_mass_g", kernel="rbf", gamma=(0.05,), penalty=np.logspace(-3, 1, 5))
    assert [candidate.penalty for candidate in report.candidates] == np.logspace(-3, 1, 5).tolist()
    assert client.train(name, PENGUINS, **report.settings).cv.best.mse == pytest.approx(report.best.mse)


def test_the_catalogue(client, name, tmp_path):
    client.import_model(name, LINE)
    client.import_model(name, LINE | {"alpha": [3.0]})
    client.promote(name, np.int64(1))
    assert client.predict(name, [1]).predictions == [2]
    assert [(m.versions, m.alias_versions) for m in client.models() if m.name == name] == [([1, 2], {"prod": 1})]
    with pytest.raises(ConflictError):
        client.delete(f"{name}@1")

    client.export(name, tmp_path / "model.json")
    assert msgspec.json.decode((tmp_path / "model.json").read_bytes()) == client.export(name)
    assert client.predict(client.import_model(name, tmp_path / "model.json").ref, [1]).predictions == [2]
    client.delete_alias(name, "prod")
    assert client.model(name).version == 3
    assert client.delete(name) == [1, 2, 3]
    with pytest.raises(NotFoundError):
        client.model(name)


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ({"target": "mass"}, "missing_column", "'mass'"),
        ({"wait": 5}, "unknown_setting", "start_train"),
        ({"alpha": 1}, "unknown_setting", "called `penalty`"),
        ({"penalty": float("nan")}, "invalid_setting", "`penalty` cannot be"),
        ({"penalty": []}, "invalid_setting", "`penalty` cannot be"),
        ({"penalty": 1, "lambda": 2}, "invalid_setting", "same setting"),
    ],
)
@pytest.mark.parametrize("data", [PENGUINS, {"x": [1, 2, 3], "z": [2, 4, 7]}])
def test_errors_are_typed_whether_the_request_or_the_job_fails(client, name, data, settings, code, words):
    with pytest.raises(UnusableError, match=words) as caught:
        client.train(name, data, **settings)
    assert (caught.value.code, caught.value.status) == (code, 422)


@pytest.mark.parametrize("ref", ["a/versions", "..", "", None, "a?force=true", "a#b"])
def test_a_name_cannot_choose_another_route(client, ref):
    with pytest.raises((UnusableError, NotFoundError), match=r"cannot be a name|No model can be called"):
        client.delete(ref)


@pytest.fixture
def workerless(tmp_path):
    """The URL of the app with no training worker, so that its jobs stay queued."""
    server = make_server("127.0.0.1", 0, create_app(Config(home=tmp_path)))
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    thread.join()


def test_waiting_timing_out_and_interrupting(workerless):
    stages = []

    def interrupt(stage, fraction):
        stages.append(stage)
        raise KeyboardInterrupt

    client = Client(workerless)
    job = client.start_cv(PENGUINS, **QUICK)
    with pytest.raises(RequestTimeoutError, match=f"{job.id} is still queued.*No training worker"):
        client.wait(job, timeout=0.05)
    assert client.cancel(job.id).status == "cancelled"
    with pytest.raises(ConflictError, match="cancelled"):
        client.wait(job)
    with pytest.raises(KeyboardInterrupt):
        Client(workerless, progress=interrupt).train("stopped", PENGUINS, **QUICK)
    assert stages == ["waiting for a training worker"]
    assert [job.model for job in client.jobs(status="cancelled")] == ["stopped", None]
