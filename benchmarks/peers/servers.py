"""Starting each server on loopback, with two workers of one BLAS thread, and without telemetry."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import psutil

from benchmarks.load import FEATURES, ONE_THREAD, PLAIN_RIDGE, POINTS, family, flask_peer, synthetic
from ridgeserve.config import Config
from tests.services import clean_environment, in_process, ok

REQUIREMENTS = {
    # Its workers do not start on a newer uvloop.
    "mlserver": ["mlserver==1.7.1", "mlserver-sklearn==1.7.1", "uvloop<0.22"],
    "bentoml": ["bentoml==1.4.40"],
    # uvicorn's extra brings the faster event loop and HTTP parser.
    "mlflow": ["mlflow==3.18.2", "uvicorn[standard]"],
}
NO_TELEMETRY = dict.fromkeys(("DO_NOT_TRACK", "BENTOML_DO_NOT_TRACK", "MLFLOW_DISABLE_TELEMETRY"), "true")
START_SECONDS = 300
_SAVE_FOR_MLFLOW = (
    "import joblib, mlflow.sklearn, sys; mlflow.sklearn.save_model("
    "joblib.load(sys.argv[1]), 'model', serialization_format='cloudpickle', pip_requirements=[])"
)

Rows = list[list[float]]


class Protocol(NamedTuple):
    body: Callable[[Rows], Any]
    predictions: Callable[[Any], list[float]]


class Server(NamedTuple):
    """`trainers` are the processes under `pid` that take no part in serving."""

    url: str
    protocol: Protocol
    pid: int
    headers: dict[str, str] | None = None
    trainers: tuple[psutil.Process, ...] = ()

    def predict(self, rows: Rows) -> list[float]:
        reply = httpx.post(self.url, json=self.protocol.body(rows), headers=self.headers, timeout=60, trust_env=False)
        return self.protocol.predictions(reply.raise_for_status().json())


def _tensor(rows: Rows) -> dict[str, Any]:
    data = [value for row in rows for value in row]
    return {"inputs": [{"name": "X", "shape": [len(rows), FEATURES], "datatype": "FP64", "data": data}]}


PLAIN = Protocol(lambda rows: {"X": rows}, lambda reply: reply["predictions"])
BARE = Protocol(PLAIN.body, list)
SCORING = Protocol(lambda rows: {"inputs": rows}, PLAIN.predictions)
OPEN_INFERENCE = Protocol(_tensor, lambda reply: reply["outputs"][0]["data"])


def install(peer: str, environments: Path) -> Path:
    """The folder of the peer's programs. It gets the numerical libraries of this environment, to the version."""
    folder = environments.resolve() / peer
    same = [f"{name}=={version(name)}" for name in ("numpy", "scipy", "scikit-learn")]
    subprocess.run(["uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", folder, *REQUIREMENTS[peer], *same], check=True)
    return folder / "bin"


@contextmanager
def ridgeserve(path: str, protocol: Protocol) -> Iterator[Server]:
    """As it comes: with its metrics and a log line for each request, which the peers are spared, and with keys."""
    (port,), (X, y) = _free_ports(1), synthetic(POINTS)
    with tempfile.TemporaryDirectory() as folder:
        with in_process(Config(home=Path(folder, "home"))) as api:
            training = {"X": X.tolist(), "y": y.tolist(), "cv": "none", **PLAIN_RIDGE}
            ok(api.post("/models/ridge/train?wait=600", json=training))
            key = {"Authorization": "Bearer " + ok(api.post("/keys", json={"role": "predict"}), 201)["key"]}
        command = [Path(sys.executable), "-m", "ridgeserve", "serve", "--home", "home", "--workers", "2"]
        url = f"http://127.0.0.1:{port}{path}"
        with _running([*command, "--port", str(port)], folder, url, protocol, key) as server:
            assert not _answers(server._replace(headers=None))
            yield server._replace(trainers=tuple(each for each in family(server.pid) if "worker" in each.cmdline()))


@contextmanager
def flask(model: Path, threads: int) -> Iterator[Server]:
    with flask_peer(model, threads) as (url, pid):
        yield Server(url, PLAIN, pid)


@contextmanager
def mlserver(model: Path, environments: Path, batching: bool, workers: int = 2) -> Iterator[Server]:
    """With no `workers` it predicts in its one process, which spares it the queues between them."""
    programs, (http, grpc, metrics) = install("mlserver", environments), _free_ports(3)
    ports = {"host": "127.0.0.1", "http_port": http, "grpc_port": grpc, "metrics_port": metrics}
    served = {"name": "ridge", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": str(model)}}
    # Each worker's share of the 16 connections fills a batch without waiting.
    batches = {"max_batch_size": 16 // max(workers, 1), "max_batch_time": 0.002} if batching else {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "settings.json").write_text(json.dumps({**ports, "parallel_workers": workers, "debug": False}))
        Path(folder, "model-settings.json").write_text(json.dumps(served | batches))
        url = f"http://127.0.0.1:{http}/v2/models/ridge/infer"
        with _running([programs / "mlserver", "start", "."], folder, url, OPEN_INFERENCE) as server:
            yield server


@contextmanager
def bentoml(model: Path, environments: Path, batching: bool) -> Iterator[Server]:
    programs, (port,) = install("bentoml", environments), _free_ports(1)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(Path(__file__).with_name("bento_service.py"), folder)
        command = [programs / "bentoml", "serve", "bento_service:Ridge", "--host", "127.0.0.1", "--port", str(port)]
        variables = {"BENTOML_HOME": f"{folder}/home", "PEER_MODEL": str(model), "PEER_BATCHING": "yes" * batching}
        with _running(command, folder, f"http://127.0.0.1:{port}/predict", BARE, **variables) as server:
            yield server


@contextmanager
def mlflow(model: Path, environments: Path) -> Iterator[Server]:
    programs, (port,) = install("mlflow", environments), _free_ports(1)
    with tempfile.TemporaryDirectory() as folder:
        saving = [programs / "python", "-c", _SAVE_FOR_MLFLOW, model]
        subprocess.run(saving, cwd=folder, env=os.environ | NO_TELEMETRY, check=True, capture_output=True)
        flags = ["-m", "model", "--env-manager", "local", "--workers", "2", "--host", "127.0.0.1", "--port", str(port)]
        command, url = [programs / "mlflow", "models", "serve", *flags], f"http://127.0.0.1:{port}/invocations"
        with _running(command, folder, url, SCORING, UVICORN_ACCESS_LOG="false") as server:
            yield server


@contextmanager
def _running(
    command: list[Any],
    folder: str,
    url: str,
    protocol: Protocol,
    headers: dict[str, str] | None = None,
    **variables: str,
) -> Iterator[Server]:
    """Every server stays in this process's session, since Linux may share out the cores by session."""
    path = {"PATH": f"{command[0].parent}{os.pathsep}{os.environ['PATH']}"}
    log, environment = Path(folder, "log"), clean_environment() | ONE_THREAD | NO_TELEMETRY | path | variables
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
    server, deadline = Server(url, protocol, process.pid, headers), time.monotonic() + START_SECONDS
    try:
        while not _answers(server):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0].name} did not start:\n{log.read_text()}")
            time.sleep(0.5)
        yield server
    finally:
        started = family(process.pid) if process.poll() is None else []
        process.terminate()
        for straggler in psutil.wait_procs(started, timeout=5)[1]:
            with suppress(psutil.NoSuchProcess):
                straggler.kill()


def _answers(server: Server) -> bool:
    try:
        return bool(server.predict([[0.0] * FEATURES]))
    except httpx.HTTPError:
        return False


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
