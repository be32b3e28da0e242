"""What users are told about a model, as types. Their JSON is part of the API."""

from typing import Any, Literal

import msgspec

from ridgeserve.notes import Note
from ridgeserve.settings.spec import Metric
from ridgeserve.tables import ColumnInfo

Label = str | int | float | bool
Scoring = Literal["mse", "loss", Metric]


class SpectrumReport(msgspec.Struct, frozen=True):
    """Sums and condition numbers run over the non-zero eigenvalues. A figure that is undefined or infinite is None."""

    eigenvalues: list[float]
    shifted_eigenvalues: list[float]
    rank: int
    estimated: bool
    trace_inverse: float | None
    trace_inverse_ridge: float | None
    noise_variance: float | None
    least_squares_mse: float | None
    ridge_variance: float | None
    ridge_bias_squared: float | None
    ridge_mse: float | None
    effective_dof: float | None
    condition: float | None
    condition_ridge: float | None
    summary: str = ""


class ResidualReport(msgspec.Struct, frozen=True):
    """Each likelihood is at its own best scale, summed over targets; None if the residuals are all 0."""

    gaussian_log_likelihood: float | None
    laplacian_log_likelihood: float | None
    better_fit: Literal["gaussian", "laplacian"]


class Candidate(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One combination of settings and its scores. `loss` is the absolute or pinball loss of `absolute`.

    Only the winner has a `confusion`.
    """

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


class CvReport(msgspec.Struct):
    """`scoring` names the field by which `best` was chosen; `settings`, posted to train, give the winner."""

    best: Candidate
    candidates: list[Candidate]
    scoring: Scoring
    rows: int
    settings: dict[str, Any]
    notes: list[Note]


class Metrics(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Error figures beside a baseline that predicts the mean, or the commonest class.

    `confusion` has a row for each actual class and a column for each predicted one, in the order of `classes`.
    """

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

    @property
    def error(self) -> float:
        """The one figure by which models are compared."""
        return (self.error_rate if self.rmse is None else self.rmse) or 0.0

    @property
    def error_text(self) -> str:
        return f"error rate {self.error:.1%}" if self.rmse is None else f"RMSE {self.error:.4g}"


class StepError(msgspec.Struct):
    """The error of so many `forecasts` that looked this `step` ahead."""

    step: int
    forecasts: int
    mae: float
    rmse: float
    seasonal_naive_mae: float


class ForecastInfo(msgspec.Struct, kw_only=True):
    """`step` is one step's length, and `periods` are in steps. The errors are from rolling origins."""

    horizon: int
    step: str
    series: int
    periods: list[float]
    seasonal_naive_mae: float
    by_step: list[StepError]


class ModelInfo(msgspec.Struct, kw_only=True):
    """`kernel` lists the parts of the main kernel, and `terms` those of a blend; `example` is a body for predict.

    `learnt_rows` is given if the kernel was taken from an earlier version: the rows that it was learnt on.
    """

    rows: int
    learnt_rows: int | msgspec.UnsetType = msgspec.UNSET
    points: int
    features: list[str]
    target: str | list[str]
    classes: list[Label] | None = None
    positive: Label | msgspec.UnsetType = msgspec.UNSET
    threshold: float | msgspec.UnsetType = msgspec.UNSET
    settings: dict[str, Any]
    kernel: list[dict[str, Any]]
    terms: list[dict[str, Any]] | msgspec.UnsetType = msgspec.UNSET
    forecast: ForecastInfo | msgspec.UnsetType = msgspec.UNSET
    metrics: Metrics | None = None
    columns: list[ColumnInfo]
    importances: dict[str, float] | None = None
    prior_variance: float | list[float] | None = None
    example: dict[str, Any]
    cv: CvReport | None = None
    notes: list[Note] = []


class WorstRow(msgspec.Struct):
    """`predicted` is what the model says of this training row when fitted without it."""

    index: int
    target: Any
    predicted: Any
    residual: float
    values: dict[str, Any]


class HeldOut(msgspec.Struct, omit_defaults=True):
    """A sample of training rows with their out-of-sample predictions, for plots.

    A rare class has more than its share. `weights`, given unless all are equal, say how much each row stands for.
    """

    index: list[int]
    actual: list[Any]
    predicted: list[Any]
    probabilities: list[list[float]] | None = None
    weights: list[float] | None = None


class Residuals(msgspec.Struct):
    likelihood: ResidualReport | None
    worst_rows: list[WorstRow]
    held_out: HeldOut


class Prediction(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Each list has an entry for every row that was sent, which is null if the row was skipped."""

    model: str | None = None
    version: int | None = None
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


class Evaluation(Metrics, kw_only=True, omit_defaults=True):
    model: str | None = None
    version: int | None = None
    notes: list[Note]


class Influence(msgspec.Struct, omit_defaults=True):
    """One training point's part in a prediction: `similarity` × `alpha`."""

    index: int
    similarity: float
    alpha: float
    contribution: float
    values: dict[str, Any] | None = None
    target: Any = None
    term: str | None = None


class Explanation(msgspec.Struct, kw_only=True, omit_defaults=True):
    """`prediction` is both `intercept` + the contributions + `rest`, and `baseline` + the `features`.

    For a classifier it is the score of the class `output`, and `label` is the class that is predicted. With a `link`,
    all figures are on that scale. A blend's `terms` say what each adds to `intercept`.
    """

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
    link: Literal["log"] | None = None


class Explanations(msgspec.Struct, kw_only=True, omit_defaults=True):
    model: str | None = None
    version: int | None = None
    explanations: list[Explanation]
    notes: list[Note]


class Diagnostics(SpectrumReport, kw_only=True, frozen=True):
    """`weights` and `intercept` are given for the linear kernel, in the features' own units."""

    model: str | None = None
    version: int | None = None
    weights: dict[str, float | list[float]] | None = None
    intercept: float | list[float] | None = None
    gaussian_log_likelihood: float | None = None
    laplacian_log_likelihood: float | None = None
    worst_rows: list[WorstRow] = msgspec.field(default_factory=list)
    held_out: HeldOut | None = None
    notes: list[Note]
