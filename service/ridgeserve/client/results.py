"""The service's replies, as types. Fields that a newer service adds are passed over."""

import reprlib
from typing import Any, Literal

import msgspec

from ridgeserve.notes import Note

Label = str | int | float | bool

_brief = reprlib.Repr()
_brief.maxstring, _brief.maxother = 200, 400


class Result(msgspec.Struct, frozen=True, kw_only=True):
    def __repr__(self) -> str:
        """Long lists are cut short, so that a million predictions do not flood a console."""
        given = {name: value for name, value in msgspec.structs.asdict(self).items() if value is not None}
        return f"{type(self).__name__}({', '.join(f'{name}={_brief.repr(value)}' for name, value in given.items())})"


class Candidate(Result, frozen=True, kw_only=True):
    kernel: str
    penalty: float | None = msgspec.field(default=None, name="lambda")
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    nu: float | None = None
    mse: float | None = None
    rmse: float | None = None
    mae: float | None = None
    loss: float | None = None
    error_rate: float | None = None
    log_loss: float | None = None
    auc: float | None = None
    average_precision: float | None = None
    f1: float | None = None
    balanced_accuracy: float | None = None
    confusion: list[list[int | float]] | None = None
    std_error: float
    train_mse: float | None = None
    train_rmse: float | None = None
    train_mae: float | None = None
    train_loss: float | None = None
    train_error_rate: float | None = None
    train_log_loss: float | None = None
    train_auc: float | None = None
    train_average_precision: float | None = None
    train_f1: float | None = None
    train_balanced_accuracy: float | None = None


class CvReport(Result, frozen=True, kw_only=True):
    """`scoring` names the field by which `best` was chosen; `train(name, data, **settings)` gives the winner."""

    best: Candidate
    candidates: list[Candidate]
    scoring: str
    rows: int
    settings: dict[str, Any]
    notes: list[Note]


class Metrics(Result, frozen=True, kw_only=True):
    """Error figures beside a baseline that predicts the mean, or the commonest class."""

    rows: int
    mse: float | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    baseline_rmse: float | None = None
    baseline_mae: float | None = None
    error_rate: float | None = None
    accuracy: float | None = None
    baseline_error_rate: float | None = None
    log_loss: float | None = None
    auc: float | None = None
    average_precision: float | None = None
    f1: float | None = None
    balanced_accuracy: float | None = None
    confusion: list[list[int | float]] | None = None
    targets: "dict[str, Metrics] | None" = None
    latest_fifth: "Metrics | None" = None
    optimism: float | None = None


class Evaluation(Metrics, frozen=True, kw_only=True):
    model: str
    version: int
    notes: list[Note]


class Lineage(Result, frozen=True, kw_only=True):
    data_sha256: str | None
    parent: int | None
    release: str
    tags: list[str]


class Decision(Result, frozen=True, kw_only=True):
    """What `promote` decided, and why."""

    promoted: bool
    reason: str
    serving: int | None
    rows: int | None = None
    metric: str | None = None
    serving_figure: float | None = None
    new_figure: float | None = None
    difference: dict[str, float | None] | None = None


class VersionMetrics(Result, frozen=True, kw_only=True):
    version: int
    metrics: Metrics


class Difference(Result, frozen=True, kw_only=True):
    """The second version's figure less the first's, with a 95% interval."""

    versions: list[int]
    mean: float
    lower: float | None
    upper: float | None


class Comparison(Result, frozen=True, kw_only=True):
    model: str
    metric: str
    versions: list[VersionMetrics]
    best: int
    difference: Difference
    notes: list[Note]


class Shift(Result, frozen=True, kw_only=True):
    drifted: bool
    distance: float
    importance: float | None = None


class Drift(Result, frozen=True, kw_only=True):
    model: str
    version: int
    rows: int
    drifted: bool
    columns: dict[str, Shift]
    joint: Shift | None
    notes: list[Note]


class RecordedEvaluation(Metrics, frozen=True, kw_only=True):
    version: int
    created_at: float


class StepError(Result, frozen=True, kw_only=True):
    step: int
    forecasts: int
    mae: float
    rmse: float
    seasonal_naive_mae: float


class ForecastInfo(Result, frozen=True, kw_only=True):
    """What a forecaster found, and its errors from rolling origins."""

    horizon: int
    step: str
    series: int
    periods: list[float]
    seasonal_naive_mae: float
    by_step: list[StepError]


class Model(Result, frozen=True, kw_only=True):
    """One stored version. Lists leave out `cv`; only the list of all models has `versions` and `alias_versions`."""

    name: str
    version: int
    aliases: list[str] = msgspec.field(default_factory=list)
    imported: bool = False
    created_at: float
    lineage: Lineage | None = None
    promotion: Decision | None = None
    rows: int
    learnt_rows: int | None = None
    points: int
    features: list[str]
    target: str | list[str]
    classes: list[Label] | None = None
    positive: Label | None = None
    threshold: float | None = None
    settings: dict[str, Any]
    kernel: list[dict[str, Any]]
    terms: list[dict[str, Any]] | None = None
    forecast: ForecastInfo | None = None
    metrics: Metrics | None = None
    columns: list[dict[str, Any]]
    importances: dict[str, float] | None = None
    prior_variance: float | list[float] | None = None
    example: dict[str, Any]
    cv: CvReport | None = None
    versions: list[int] | None = None
    alias_versions: dict[str, int] | None = None
    notes: list[Note]

    @property
    def ref(self) -> str:
        """The reference to exactly this version."""
        return f"{self.name}@{self.version}"


class Prediction(Result, frozen=True, kw_only=True):
    """Each list has an entry for every row that was sent, which is None if the row was skipped."""

    model: str
    version: int
    predictions: list[Any]
    lower: list[Any] | None = None
    upper: list[Any] | None = None
    std: list[Any] | None = None
    classes: list[Label] | None = None
    scores: list[Any] | None = None
    probabilities: list[Any] | None = None
    gradients: list[Any] | None = None
    keep: dict[str, list[Any]] | None = None
    notes: list[Note]


class Influence(Result, frozen=True, kw_only=True):
    """One training point's part in a prediction: `similarity` × `alpha`."""

    index: int
    similarity: float
    alpha: float
    contribution: float
    values: dict[str, Any] | None = None
    target: Any = None
    term: str | None = None


class Explanation(Result, frozen=True, kw_only=True):
    """`prediction` is both `intercept` + the contributions + `rest`, and `baseline` + the `features`."""

    prediction: float
    label: Label | None = None
    output: Label | None = None
    intercept: float
    rest: float
    baseline: float
    features: dict[str, float]
    points: list[Influence]
    terms: dict[str, float] | None = None
    words: dict[str, dict[str, float]] | None = None
    link: str | None = None


class Explanations(Result, frozen=True, kw_only=True):
    model: str
    version: int
    explanations: list[Explanation]
    notes: list[Note]


class Suggestions(Result, frozen=True, kw_only=True):
    """The most promising first. `index` gives their places among the candidates."""

    model: str
    version: int
    rows: list[dict[str, Any]]
    index: list[int] | None = None
    predictions: list[float]
    lower: list[float]
    upper: list[float]
    notes: list[Note]


class Forecast(Result, frozen=True, kw_only=True):
    """Each list has an entry for every step of every series, one series after another."""

    model: str
    version: int
    series: list[Label] | None = None
    times: list[str | int | float]
    predictions: list[float]
    lower: list[float]
    upper: list[float]
    history: dict[str, list[Any]] | None = None
    notes: list[Note]


class JobProgress(Result, frozen=True, kw_only=True):
    stage: str
    fraction: float


class Fault(Result, frozen=True, kw_only=True):
    code: str
    message: str


class Job(Result, frozen=True, kw_only=True):
    """`result` is the route's JSON, which `Client.wait` gives as a Model or a CvReport."""

    id: str
    kind: Literal["train", "cv"]
    model: str | None
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: JobProgress
    queue_position: int | None = None
    result: dict[str, Any] | None
    error: Fault | None
    error_status: int | None
    attempts: int
    created_at: float
    started_at: float | None
    finished_at: float | None
    notes: list[Note]
