"""The calls that a program makes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from ridgeserve.client import following
from ridgeserve.client.connection import RETRIES, Connection, Json
from ridgeserve.client.files import export_format, replacing, uploading
from ridgeserve.client.progress import Progress, progress_bar
from ridgeserve.client.publishing import document_for
from ridgeserve.client.requests import plain_setting, table_request
from ridgeserve.client.results import (
    Comparison,
    CvReport,
    Drift,
    Evaluation,
    Explanations,
    Forecast,
    Job,
    Model,
    Prediction,
    RecordedEvaluation,
    Suggestions,
)
from ridgeserve.errors import RidgeserveError, UnavailableError, UnusableError

Reply = TypeVar("Reply")


class Client:
    """A ridgeserve service at `url`. One client may be shared between threads.

    `data` is a path or open file, a pandas, Polars or Arrow table, an array, or records. Settings and options have
    the API's names, but for λ, which is `penalty`. A `ref` is name, name@3 or name@staging.

    `timeout` is the longest silence within one request, in seconds; it does not limit a job. `progress` is whether
    to draw a bar on a terminal or in a notebook, or a function that takes a job's stage and the fraction done.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        timeout: float | None = 600,
        retries: int = RETRIES,
        progress: bool | Progress = True,
    ) -> None:
        self._api = Connection.to_url(url, key, timeout=timeout, retries=retries)
        self._progress = progress

    def __repr__(self) -> str:
        return f"Client({self._api.address!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    def train(self, name: str, data: Any = None, y: Any = None, **settings: Any) -> Model:
        """Train a new version and wait for it. Name a `target` column, or give `y`. Ctrl-C cancels the job.

        In the place of `data`, `source` names a file, folder or S3 prefix under the service's --source-root.
        """
        return self._typed(self._run(self.start_train(name, data, y, **settings)), Model)

    def append(self, ref: str, data: Any, y: Any = None, **options: Any) -> Model:
        """Train a new version on a version's rows and these, and wait for it. Options include `promote` and `tags`."""
        return self._typed(self._run(self.start_append(ref, data, y, **options)), Model)

    def cv(self, data: Any = None, y: Any = None, **settings: Any) -> CvReport:
        """Score candidate settings by cross-validation, and store no model."""
        return self._typed(self._run(self.start_cv(data, y, **settings)), CvReport)

    def start_train(self, name: str, data: Any = None, y: Any = None, **settings: Any) -> Job:
        """Queue a training job and return at once. A repeat with the same `idempotency_key` gives the same job."""
        return self._start(("models", name, "train"), data, y, settings)

    def start_append(self, ref: str, data: Any, y: Any = None, **options: Any) -> Job:
        return self._start(("models", ref, "append"), data, y, options)

    def start_cv(self, data: Any = None, y: Any = None, **settings: Any) -> Job:
        return self._start(("cv",), data, y, settings)

    def wait(self, job: Job | str, timeout: float | None = None) -> Model | CvReport:
        """The job's result, or its error. Past `timeout` seconds, RequestTimeoutError leaves the job running."""
        done = self._follow(self.job(job), timeout)
        return self._typed(done["result"], Model) if done["kind"] == "train" else self._typed(done["result"], CvReport)

    def job(self, job: Job | str) -> Job:
        return self._typed(self._api.json("GET", "jobs", _job_id(job)), Job)

    def jobs(self, *, status: str | None = None, model: str | None = None, limit: int | None = None) -> list[Job]:
        """The newest first."""
        query = _given(status=status, model=model, limit=limit)
        return self._typed(self._api.json("GET", "jobs", query=query).get("jobs"), list[Job])

    def cancel(self, job: Job | str) -> Job:
        return self._typed(self._api.json("DELETE", "jobs", _job_id(job)), Job)

    def predict(self, ref: str, data: Any, **options: Any) -> Prediction:
        """Options include `interval=0.9`, `std=True`, `threshold=0.2`, `keep` and `on_error="skip"`."""
        return self._typed(self._score(ref, "predict", data, None, options), Prediction)

    def explain(self, ref: str, data: Any, **options: Any) -> Explanations:
        """The columns and the `top` training rows behind each prediction."""
        return self._typed(self._score(ref, "explain", data, None, options), Explanations)

    def suggest(self, ref: str, data: Any = None, **options: Any) -> Suggestions:
        """The `count` rows to try next for a `goal`: from the candidates in `data`, or else within `ranges`."""
        if data is not None:
            return self._typed(self._score(ref, "suggest", data, None, options), Suggestions)
        body = {name: plain_setting(value) for name, value in options.items()}
        return self._typed(self._api.json("POST", "models", ref, "suggest", body=body), Suggestions)

    def forecast(self, ref: str, data: Any = None, **options: Any) -> Forecast:
        """The next `horizon` steps, with an `interval`. `data` has the future values of any other columns."""
        if data is not None:
            return self._typed(self._score(ref, "forecast", data, None, options), Forecast)
        body = {name: plain_setting(value) for name, value in options.items()}
        return self._typed(self._api.json("POST", "models", ref, "forecast", body=body), Forecast)

    def evaluate(self, ref: str, data: Any, y: Any = None, **options: Any) -> Evaluation:
        """The error on rows whose targets are in `data`, or in `y`."""
        return self._typed(self._score(ref, "evaluate", data, y, options), Evaluation)

    def compare(self, name: str, data: Any, y: Any = None, **options: Any) -> Comparison:
        """The `versions` of a model on the same rows, with an interval for the difference between the best two."""
        return self._typed(self._score(name, "compare", data, y, options), Comparison)

    def evaluations(self, ref: str) -> list[RecordedEvaluation]:
        """What `evaluate` has measured with `record=True`, the oldest first."""
        reply = self._api.json("GET", "models", ref, "evaluations")
        return self._typed(reply.get("evaluations"), list[RecordedEvaluation])

    def drift(self, ref: str, data: Any = None, **options: Any) -> Drift:
        """Test `data` against the training rows; or without it the rows that were predicted, `since` a Unix time."""
        if data is None:
            return self._typed(self._api.json("GET", "models", ref, "drift", query=_given(**options)), Drift)
        return self._typed(self._score(ref, "drift", data, None, options), Drift)

    def models(self, *, tag: str | list[str] | None = None) -> list[Model]:
        """For each name, the version that it serves."""
        return self._typed(self._api.json("GET", "models", query=_given(tag=tag)).get("models"), list[Model])

    def model(self, ref: str) -> Model:
        return self._typed(self._api.json("GET", "models", ref), Model)

    def versions(self, name: str, *, tag: str | list[str] | None = None) -> list[Model]:
        """The oldest first."""
        reply = self._api.json("GET", "models", name, "versions", query=_given(tag=tag))
        return self._typed(reply.get("versions"), list[Model])

    def diagnostics(self, ref: str, *, noise_variance: float | None = None) -> dict[str, Any]:
        return self._api.json("GET", "models", ref, "diagnostics", query=_given(noise_variance=noise_variance))

    def promote(self, name: str, version: int, alias: str = "prod") -> None:
        """Point an alias at a version, to release it or to roll back."""
        number = version.__index__() if hasattr(version, "__index__") else str(version)
        self._api.json("PUT", "models", name, "aliases", alias, body={"version": number})

    def delete_alias(self, name: str, alias: str) -> None:
        self._api.json("DELETE", "models", name, "aliases", alias)

    def delete(self, ref: str, *, force: bool = False) -> list[int]:
        """Delete a version, or with a bare name every version. Gives their numbers."""
        return self._typed(self._api.json("DELETE", "models", ref, query={"force": force}).get("deleted"), list[int])

    def export(self, ref: str, path: str | os.PathLike[str] | None = None, *, format: str | None = None) -> Any:
        """The model as json or onnx, which a `path` that ends in .onnx implies. Without a `path`, a dict or bytes."""
        if path is None and format != "onnx":
            return self._api.json("GET", "models", ref, "export", query=_given(format=format))
        with self._api.export(ref, export_format(format, path)) as pieces:
            if path is None:
                return b"".join(pieces)
            with replacing(Path(path).expanduser()) as file:
                file.writelines(pieces)
        return None

    def import_model(self, name: str, model: dict[str, Any] | str | os.PathLike[str] | bytes) -> Model:
        """Store what `export` gave, or a bare expansion, as a new version."""
        with uploading(msgspec.json.encode(model, enc_hook=_as_list) if isinstance(model, dict) else model) as upload:
            return self._typed(self._api.json("POST", "models", name, "import", body=upload), Model)

    def publish(self, name: str, estimator: Any) -> Model:
        """Serve a fitted KernelRegressor, KernelClassifier or scikit-learn KernelRidge as a new version."""
        return self.import_model(name, document_for(estimator))

    def _start(self, path: tuple[str, ...], data: Any, y: Any, settings: Json) -> Job:
        if "wait" in settings:
            raise UnusableError(
                "unknown_setting",
                "There is no setting `wait` here. To limit the wait, call start_train or start_cv, and then "
                "wait(job, timeout).",
            )
        key = settings.pop("idempotency_key", None)
        with _python_spelling(), table_request(data, y, settings, trains=True) as (query, body):
            return self._typed(following.submit(self._api, path, query, body, key and str(key)), Job)

    def _run(self, job: Job) -> Any:
        try:
            return self._follow(job, None)["result"]
        except KeyboardInterrupt:
            with suppress(RidgeserveError):
                following.cancel_if_unfinished(self._api, job.id)
            raise

    def _follow(self, job: Job, timeout: float | None) -> Json:
        with _python_spelling(), progress_bar(self._progress) as show:
            return following.follow(self._api, msgspec.to_builtins(job), show, timeout=timeout)

    def _score(self, ref: str, route: str, data: Any, y: Any, options: Json) -> Json:
        with table_request(data, y, options) as (query, body):
            return self._api.json("POST", "models", ref, route, query=query, body=body)

    def _typed(self, reply: Any, kind: type[Reply]) -> Reply:
        try:
            return msgspec.convert(reply, kind)
        except msgspec.ValidationError as error:
            message = f"{self._api.address} did not answer as ridgeserve does ({error}). Check the URL and its release."
            raise UnavailableError("unexpected_reply", message) from None


@contextmanager
def _python_spelling() -> Iterator[None]:
    try:
        yield
    except UnusableError as error:
        raise UnusableError(error.code, error.message.replace("`lambda`", "`penalty`")) from None


def _job_id(job: Job | str) -> str:
    return job.id if isinstance(job, Job) else job


def _given(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def _as_list(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise UnusableError("invalid_model", f"The model holds a {type(value).__name__}. Give numbers, text and lists.")
    return value.tolist()
