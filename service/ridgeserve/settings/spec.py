"""The settings of training and prediction. Request checking, OpenAPI and the CLI's flags derive from these types."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from ridgeserve.numerics.kernels.families import FAMILIES
from ridgeserve.settings.parsing import parse
from ridgeserve.tables import ReadOptions
from ridgeserve.tables.options import COLUMN_NAMES

MAX_CANDIDATES = 5_000
MAX_FOLDS = 1_000
MAX_HORIZON = 10_000

MethodName = Literal["ridge", "absolute", "svm", "logistic", "perceptron"]
Task = Literal["regression", "classification"]
Metric = Literal["rmse", "mae", "log_loss", "auc", "average_precision", "error_rate", "f1", "balanced_accuracy"]
Scheme = Literal["loo", "kfold", "holdout", "none"]
Effort = Literal["fast", "normal", "best"]
SolverName = Literal["auto", "exact", "nystrom"]
if TYPE_CHECKING:
    KernelName = str
else:
    KernelName = Literal["auto", "poly", *FAMILIES]

_Penalty = Annotated[float, Meta(ge=0, le=1e300)]
_Gamma = Annotated[float, Meta(gt=0, le=1e150)]
_Degree = Annotated[int, Meta(ge=1, le=100)]
_Share = Annotated[float, Meta(gt=0, lt=1)]
_Horizon = Annotated[int, Meta(ge=1, le=MAX_HORIZON)]
_SOME = Meta(min_length=1, max_length=MAX_CANDIDATES)
_Columns = str | Annotated[list[str], Meta(max_length=20_000)] | None


def _about(description: str) -> Meta:
    return Meta(description=description)


def _columns(description: str) -> Meta:
    return Meta(description=description, extra=COLUMN_NAMES)


_Threshold = Annotated[
    Annotated[float, Meta(ge=0, le=1)] | None,
    _about("Of two classes, predict the positive one from this probability up."),
]


class Spec(ReadOptions, kw_only=True, frozen=True, omit_defaults=True):
    """None means that the user left a setting out; `plan` decides what it then is."""

    target: Annotated[_Columns, _columns("The column or columns to predict; by default the last.")] = None
    features: Annotated[_Columns, _columns("The columns to learn from; by default all useful ones.")] = None
    ignore: Annotated[_Columns, _columns("Columns to leave out.")] = None
    weights: Annotated[str | None, _about("A column of row weights; 2 counts a row twice.")] = None
    method: Annotated[
        MethodName | None,
        _about("One of ridge, absolute, svm, logistic, perceptron; by default ridge, or logistic for classes."),
    ] = None
    task: Annotated[Task | None, _about("Either regression or classification; by default by the target.")] = None
    kernel: Annotated[
        KernelName | Annotated[list[KernelName], _SOME] | None,
        _about(f"One or more of auto, {', '.join(FAMILIES)}."),
    ] = None
    penalty: Annotated[
        _Penalty | Annotated[list[_Penalty], _SOME] | None,
        _about("The penalty λ ≥ 0, or candidates for it; tuned by default."),
    ] = msgspec.field(default=None, name="lambda")
    gamma: Annotated[
        _Gamma | Annotated[list[_Gamma], _SOME] | None,
        _about("The kernel's scale γ > 0, or candidates for it; tuned by default."),
    ] = None
    degree: Annotated[
        _Degree | Annotated[list[_Degree], _SOME] | None,
        _about("The polynomial's whole degree, or candidates for it; 3 by default."),
    ] = None
    coef0: Annotated[
        Annotated[float, Meta(ge=-1e150, le=1e150)] | None,
        _about("The constant in the polynomial and sigmoid kernels; 1 by default."),
    ] = None
    nu: Annotated[float | None, _about("The Matérn kernel's smoothness: 0.5, 1.5 (the default) or 2.5.")] = None
    standardize: Annotated[bool, _about("Whether to centre and scale numeric features; true by default.")] = True
    intercept: Annotated[bool, _about("Whether to fit an unpenalised constant; true by default.")] = True
    cv: Annotated[Scheme | None, _about("How to validate: loo, kfold, holdout or none.")] = None
    folds: Annotated[
        Annotated[int, Meta(ge=2, le=MAX_FOLDS)] | None, _about("The number of folds in kfold; 5 by default.")
    ] = None
    test_size: Annotated[_Share | None, _about("The share of rows in the holdout; 0.2 by default.")] = None
    shuffle: Annotated[bool, _about("Whether to shuffle rows before cutting folds; true by default.")] = True
    seed: Annotated[int, Meta(ge=0, lt=2**32, description="Seeds every random choice; 0 by default.")] = 0
    groups: Annotated[str | None, _about("A column whose equal values stay in one fold.")] = None
    time: Annotated[str | None, _about("A column that orders rows, so that folds only predict forward.")] = None
    horizon: Annotated[
        _Horizon | None, _about("With `time`: make a forecaster, validated up to this many steps ahead.")
    ] = None
    series: Annotated[str | None, _about("With `horizon`: a column that tells several series apart.")] = None
    effort: Annotated[Effort, _about("Trades tuning time for accuracy: fast, normal or best.")] = "normal"
    solver: Annotated[SolverName, _about("Either exact or nystrom; auto, the default, goes by the table's size.")] = (
        "auto"
    )
    centers: Annotated[
        Annotated[int, Meta(ge=1, le=10**9)] | None,
        _about("How many rows Nyström takes as centres; by default by the rows, memory and effort."),
    ] = None
    quantile: Annotated[_Share | None, _about("The quantile that `absolute` fits; 0.5 by default.")] = None
    max_epochs: Annotated[
        Annotated[int, Meta(ge=1, le=100_000)] | None, _about("The most passes that the perceptron makes.")
    ] = None
    std: Annotated[bool, _about("Whether to store what predictions with `std` need: 8n² bytes.")] = False
    metric: Annotated[Metric | None, _about(f"What tuning chooses by: {', '.join(get_args(Metric))}.")] = None
    positive: Annotated[
        str | int | float | bool | None, _about("Of two classes, the one to detect; by default the second.")
    ] = None
    costs: Annotated[
        Annotated[list[Annotated[float, Meta(gt=0, le=1e300)]], Meta(min_length=2, max_length=2)] | None,
        _about("What a false positive and a false negative cost, such as 1,5; sets the model's threshold."),
    ] = None
    transform: Annotated[
        Literal["auto", "log", "none"] | None,
        _about("With log, fit the target's logarithm; auto, the default with kernel auto, does so where that helps."),
    ] = None
    bounds: Annotated[
        Annotated[
            list[Annotated[float, Meta(ge=-1e300, le=1e300)] | Literal[""] | None], Meta(min_length=2, max_length=2)
        ]
        | None,
        _about("The least and greatest prediction, such as 0,100; leave an end empty for no bound there."),
    ] = None


_Promote = Annotated[
    Literal["if_better"] | None,
    _about("With if_better, `prod` moves to the new version only if that beats the serving one on new rows."),
]
_Tags = Annotated[
    Annotated[list[Annotated[str, Meta(min_length=1, max_length=200)]], Meta(max_length=100)] | None,
    _about("Your own labels for the version."),
]


class JobOptions(Spec, kw_only=True, frozen=True, omit_defaults=True):
    source: Annotated[
        Annotated[str, Meta(min_length=1, max_length=1_000)] | None,
        _about("In place of a body: a file, folder or S3 prefix under the service's --source-root."),
    ] = None


class TrainOptions(JobOptions, kw_only=True, frozen=True, omit_defaults=True):
    """With those that concern the version, and not the model in it."""

    promote: _Promote = None
    tags: _Tags = None


class AppendOptions(ReadOptions, kw_only=True, frozen=True, omit_defaults=True):
    target: Annotated[_Columns, _columns("The columns of targets; by default named as in training.")] = None
    weights: Annotated[str | None, _about("A column of row weights; by default named as in training.")] = None
    promote: _Promote = None
    tags: _Tags = None


class RowOptions(ReadOptions, kw_only=True, frozen=True):
    on_error: Annotated[
        Literal["fail", "skip"], _about("What an unusable row does: fail the request, or skip to give it a null.")
    ] = "fail"

    @property
    def skips(self) -> bool:
        return self.on_error == "skip"


class PredictOptions(RowOptions, kw_only=True, frozen=True):
    interval: Annotated[_Share | None, _about("The level of a prediction interval, such as 0.9.")] = None
    std: Annotated[bool, _about("Whether to add the Gaussian-process standard deviation.")] = False
    gradient: Annotated[bool, _about("Whether to add each numeric column's slope, in its own units.")] = False
    keep: Annotated[_Columns, _columns("Input columns to copy into the reply.")] = None
    threshold: _Threshold = None
    probabilities: Annotated[bool, _about("Whether a classifier adds scores and probabilities; true by default.")] = (
        True
    )


class ExplainOptions(ReadOptions, kw_only=True, frozen=True):
    top: Annotated[int, Meta(ge=0, le=100_000, description="How many training points to list; 5 by default.")] = 5
    output: Annotated[
        str | None,
        _about("The target or class to explain; by default the first target, the second of two classes, or the label."),
    ] = None


class EvaluateOptions(RowOptions, kw_only=True, frozen=True):
    target: Annotated[_Columns, _columns("The columns of true values; by default named as in training.")] = None
    weights: Annotated[str | None, _about("A column of row weights.")] = None
    threshold: _Threshold = None


class RecordingOptions(EvaluateOptions, kw_only=True, frozen=True):
    record: Annotated[bool, _about("Whether to keep the figures in the version's list of evaluations.")] = False


class CompareOptions(EvaluateOptions, kw_only=True, frozen=True):
    versions: Annotated[
        Annotated[list[int | str], Meta(min_length=2, max_length=20)] | None,
        _about("Version numbers or aliases; by default the newest, and the serving one or else the one before."),
    ] = None
    metric: Annotated[Metric | None, _about("What to compare by; by default what the last was tuned by.")] = None


_Cell = bool | int | float | str


class SuggestOptions(RowOptions, kw_only=True, frozen=True):
    goal: Annotated[Literal["maximize", "minimize"], _about("Either maximize, the default, or minimize.")] = "maximize"
    count: Annotated[int, Meta(ge=1, le=100, description="How many different rows to suggest; 1 by default.")] = 1
    ranges: Annotated[
        dict[str, _Cell | Annotated[list[_Cell], _SOME]] | None,
        _about("By column: its least and greatest number, its choices or its one value; by default those seen."),
    ] = None
    output: Annotated[str | None, _about("The target to improve; by default the first.")] = None
    interval: Annotated[_Share, _about("The level of the prediction intervals; 0.9 by default.")] = 0.9
    seed: Annotated[int, Meta(ge=0, lt=2**32, description="Seeds the search; 0 by default.")] = 0


class ForecastOptions(ReadOptions, kw_only=True, frozen=True):
    horizon: Annotated[_Horizon | None, _about("How many steps to forecast; by default as in training.")] = None
    interval: Annotated[_Share, _about("The level of the intervals; 0.9 by default.")] = 0.9
    series: Annotated[
        str | Annotated[list[_Cell], _SOME] | None, _columns("The series to forecast; by default all.")
    ] = None
    history: Annotated[int, Meta(ge=0, le=10**6, description="How many of the latest values to add; 0 by default.")] = 0


class DiagnosticsOptions(msgspec.Struct, frozen=True):
    noise_variance: Annotated[
        Annotated[float, Meta(ge=0, le=1e300)] | None, _about("The noise variance σ², if known; else it is estimated.")
    ] = None


def parse_spec(values: Mapping[str, Any]) -> Spec:
    return parse(Spec, values)
