"""What a model predicts, numbers or classes: how outputs become answers, and how they are scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, cast

import numpy as np

from ridgeserve.arrays import Floats, Indices, finite
from ridgeserve.errors import UnusableError
from ridgeserve.model.calibration import Calibration
from ridgeserve.model.class_figures import ClassFigures
from ridgeserve.model.reports import Label, Metrics, Scoring
from ridgeserve.numerics.expansion import probabilities
from ridgeserve.numerics.folds import sample_rows
from ridgeserve.settings.methods import Method
from ridgeserve.settings.parsing import as_whole
from ridgeserve.settings.spec import Metric, Task

RANKING_FIGURES = ("auc", "average_precision")
# Those of which more is better. Each is at most 1.
GAINS = (*RANKING_FIGURES, "f1", "balanced_accuracy")
CLASS_FIGURES = ("error_rate", "log_loss", *GAINS)
MOST_CONFUSED_CLASSES = 100
# The share of a sample that is spread evenly over the classes, so that a rare one can be plotted.
EVEN_SHARE = 0.4
# One row that is further above its prediction than this, in logarithms, would raise all the others.
MOST_LOG_RATIO = 5.0


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """Targets and outputs are both rows × `width`. `metric` is what tuning chooses by, if not the usual."""

    names: tuple[str, ...]
    classes: tuple[Label, ...] = ()
    metric: Metric | None = None
    task: ClassVar[Task]

    @property
    @abstractmethod
    def output_names(self) -> tuple[Label, ...]: ...

    @property
    def width(self) -> int:
        return len(self.output_names)

    @property
    def facts(self) -> dict[str, Any]:
        """What a model tells of its target besides the name and the classes."""
        return {}

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that give this target again."""
        return {}

    def in_units(self, outputs: Floats) -> Floats:
        """From the scale that is fitted, on which tuning works too, to that of answers and of `metrics`."""
        return outputs

    def fitted_scale(self, targets: Floats) -> Floats:
        return targets

    @abstractmethod
    def decode(self, outputs: Floats) -> list[Any]:
        """A label, a number or a list of numbers for each row."""

    @abstractmethod
    def actual(self, targets: Floats) -> list[Any]:
        """The same for targets."""

    def probabilities(self, outputs: Floats) -> Floats | None:
        """rows × classes, if there are any."""
        return None

    def linked(self, method: type[Method], calibration: Calibration | None) -> Self:
        """The target as a model with these reads it."""
        return self

    def calibrated(self, method: Method, targets: Floats, outputs: Floats, weights: Floats) -> Self:
        """The target as it would read these held-out outputs. Quick enough for every candidate of a search."""
        return self

    def with_threshold(self, threshold: float | None) -> Self:
        if threshold is not None:
            raise UnusableError(
                "unsupported",
                "`threshold` is for two classes with probabilities, which this model lacks. Leave it out.",
            )
        return self

    def scoring(self, method: Method) -> Scoring:
        """The figure that tuning chooses by."""
        return self.metric or cast(Scoring, self.usual_figures(method)[-1])

    @abstractmethod
    def usual_figures(self, method: Method) -> tuple[str, ...]:
        """Those that a CV report gives for the training rows too. Without a `metric`, tuning goes by the last."""

    def further_figures(self) -> tuple[str, ...]:
        """Those that it gives for the held-out rows only."""
        return ()

    @abstractmethod
    def figures(
        self, names: Sequence[str], method: Method, targets: Floats, outputs: Floats, weights: Floats
    ) -> dict[str, float]:
        """NaN for one that these rows cannot give."""

    @abstractmethod
    def losses(self, method: Method, targets: Floats, outputs: Floats) -> Mapping[str, Floats]:
        """Each row's part in the figures that are means over rows."""

    def worsened(self, method: Method, targets: Floats, outputs: Floats, freedom: float) -> Floats:
        """Held-out outputs as they would be on new rows, if so many parameters were tuned on these.

        As in Akaike's criteria, each adds about 2/n of the squared error, or one nat to the summed log loss.
        """
        share = min(freedom / len(targets), 0.5)
        return outputs - (np.sqrt((1 + share) / (1 - share)) - 1) * self.residuals(targets, outputs)

    def margin(self, targets: Floats, outputs: Floats, weights: Floats) -> float:
        """A smooth loss that can part candidates whose figures are equal."""
        return 0.0

    @abstractmethod
    def residuals(self, targets: Floats, outputs: Floats) -> Floats: ...

    @abstractmethod
    def metrics(self, targets: Floats, outputs: Floats, weights: Floats) -> Metrics: ...

    def sample(self, targets: Floats, count: int, seed: int) -> tuple[Indices, Floats]:
        """Up to `count` rows in order, for plots, and how many rows each stands for."""
        rows = np.sort(sample_rows(len(targets), count, seed))
        return rows, np.full(len(rows), len(targets) / len(rows))


@dataclass(frozen=True, eq=False)
class Numbers(Target):
    """One output for each target column. Answers stay within `bounds`, of which either may be None.

    With `log_shift`, the outputs are logarithms, and adding it makes their exponential a mean and not a median.
    """

    task = "regression"
    log_shift: Floats | None = None
    bounds: tuple[float | None, float | None] | None = None

    def __post_init__(self) -> None:
        if self.log_shift is not None and self.log_shift.shape != (len(self.names),):
            raise ValueError("`log_shift` needs a value for each target")

    @property
    def settings(self) -> dict[str, Any]:
        transform = {} if self.log_shift is None else {"transform": "log"}
        return transform | ({"bounds": list(self.bounds)} if self.bounds else {})

    def in_units(self, outputs: Floats) -> Floats:
        return self.quantiles(outputs if self.log_shift is None else outputs + self.log_shift)

    def quantiles(self, outputs: Floats) -> Floats:
        """The same for the ends of an interval, which take no shift."""
        if self.log_shift is not None:
            with np.errstate(over="ignore"):
                outputs = np.exp(outputs)
        low, high = self.bounds or (None, None)
        outputs = outputs if low is None else np.maximum(outputs, low)
        return outputs if high is None else np.minimum(outputs, high)

    def fitted_scale(self, targets: Floats) -> Floats:
        return targets if self.log_shift is None else np.log(targets)

    def calibrated(self, method: Method, targets: Floats, outputs: Floats, weights: Floats) -> Self:
        """Duan's smearing estimate. A quantile of the logarithm is already the logarithm of that quantile."""
        if self.log_shift is None or not method.squared:
            return self
        ratios = np.exp(np.minimum(targets - outputs, MOST_LOG_RATIO))
        return replace(self, log_shift=np.log(np.average(ratios, axis=0, weights=weights)))

    @property
    def output_names(self) -> tuple[Label, ...]:
        return self.names

    def decode(self, outputs: Floats) -> list[Any]:
        return per_row(outputs)

    def actual(self, targets: Floats) -> list[Any]:
        return per_row(targets)

    def residuals(self, targets: Floats, outputs: Floats) -> Floats:
        return targets - outputs

    def usual_figures(self, method: Method) -> tuple[str, ...]:
        return tuple(method.losses(np.zeros((1, 1))))

    def figures(
        self, names: Sequence[str], method: Method, targets: Floats, outputs: Floats, weights: Floats
    ) -> dict[str, float]:
        shares = weights / weights.sum()
        means = {name: float(losses @ shares) for name, losses in self.losses(method, targets, outputs).items()}
        return {name: means["mse"] ** 0.5 if name == "rmse" else means[name] for name in names}

    def losses(self, method: Method, targets: Floats, outputs: Floats) -> Mapping[str, Floats]:
        errors = (targets if self.log_shift is None else np.exp(targets)) - self.in_units(outputs)
        return {**method.losses(errors), **({"mae": np.abs(errors).mean(axis=1)} if self.metric == "mae" else {})}

    def metrics(self, targets: Floats, outputs: Floats, weights: Floats) -> Metrics:
        return self.pooled_metrics(lambda: [(targets, outputs, weights)])

    def pooled_metrics(self, blocks: Callable[[], Iterable[tuple[Floats, Floats, Floats]]]) -> Metrics:
        """Of blocks of targets, outputs and weights, which are gone through several times."""
        anchor = next(iter(blocks()))[0][0]
        rows, total = np.sum([(len(weights), weights.sum()) for *_, weights in blocks()], axis=0)
        shift = sum(weights @ (targets - anchor) for targets, _, weights in blocks()) / total
        sums = np.zeros((4, self.width))
        for targets, outputs, weights in blocks():
            errors = targets - outputs, targets - anchor - shift
            sums += [weights @ size(error) for error in errors for size in (np.square, np.abs)]
        return self._summary(int(rows), sums / total)

    def _summary(self, rows: int, means: Floats) -> Metrics:
        """Averaged over targets, with each one's own figures as well if there are several."""
        mse, mae, baseline_mse, baseline_mae = means
        names = self.names if self.width > 1 else ()
        each = {name: Numbers((name,))._summary(rows, means[:, [column]]) for column, name in enumerate(names)}
        return Metrics(
            rows=rows,
            mse=float(mse.mean()),
            rmse=float(np.sqrt(mse.mean())),
            mae=float(mae.mean()),
            r2=float(np.mean(1 - mse / baseline_mse)) if baseline_mse.all() else None,
            baseline_rmse=float(np.sqrt(baseline_mse.mean())),
            baseline_mae=float(baseline_mae.mean()),
            targets=each or None,
        )


@dataclass(frozen=True, eq=False)
class Classes(Target):
    """Targets are ±1. Two classes make one output, positive for the second; more make one each.

    Of two classes, the one numbered `positive` is chosen from the probability `threshold` up; without a threshold,
    the best score is. `link` turns outputs into probabilities.
    """

    task = "classification"
    positive: int = 1
    threshold: float | None = None
    link: Callable[[Floats], Floats] | None = None

    def __post_init__(self) -> None:
        if self.positive not in (0, 1) or not 0 <= (self.threshold or 0) <= 1:
            raise ValueError("`positive` must be 0 or 1, and `threshold` from 0 to 1")
        if len(self.classes) > 2 and self.threshold is not None:
            raise ValueError("`threshold` is for two classes")

    @property
    def output_names(self) -> tuple[Label, ...]:
        return self.classes[1:] if len(self.classes) == 2 else self.classes

    @property
    def facts(self) -> dict[str, Any]:
        if self.threshold is None:
            return {} if self.positive else {"positive": self.classes[0]}
        return {"positive": self.classes[self.positive], "threshold": self.threshold}

    def indicators(self, numbers: Indices) -> Floats:
        return np.where(numbers[:, None] == (np.arange(self.width) if self.width > 1 else 1), 1.0, -1.0)

    def chosen(self, outputs: Floats) -> Indices:
        if self.threshold is None or self.link is None:
            return chosen_classes(outputs)
        return np.where(self.link(outputs)[:, self.positive] >= self.threshold, self.positive, 1 - self.positive)

    def decode(self, outputs: Floats) -> list[Any]:
        return [self.classes[index] for index in self.chosen(outputs).tolist()]

    def actual(self, targets: Floats) -> list[Any]:
        return [self.classes[index] for index in chosen_classes(targets).tolist()]

    def probabilities(self, outputs: Floats) -> Floats | None:
        return None if self.link is None else self.link(outputs)

    def linked(self, method: type[Method], calibration: Calibration | None) -> Self:
        return replace(self, link=calibration or (probabilities if method.log_odds else None))

    def calibrated(self, method: Method, targets: Floats, outputs: Floats, weights: Floats) -> Self:
        if not method.squared:
            return self.linked(type(method), None)
        return replace(self, link=Calibration.straight(outputs, chosen_classes(targets), weights, len(self.classes)))

    def with_threshold(self, threshold: float | None) -> Self:
        if threshold is None or self.link is None or len(self.classes) > 2:
            return super().with_threshold(threshold)
        return replace(self, threshold=threshold)

    def residuals(self, targets: Floats, outputs: Floats) -> Floats:
        """A score beyond the margin on the right side is no error."""
        return targets * np.maximum(1 - targets * outputs, 0)

    def worsened(self, method: Method, targets: Floats, outputs: Floats, freedom: float) -> Floats:
        """No more is taken than the outputs gain on a constant. Scores near a tie would else all turn wrong."""
        if not method.log_odds:
            own, plain = (np.square(self.residuals(targets, each)).mean() for each in (outputs, targets.mean(axis=0)))
            gain = len(targets) * (1 - own / max(plain, 1e-300)) / 2
            return super().worsened(method, targets, outputs, min(freedom, max(gain, 0.0)))
        numbers = chosen_classes(targets)
        chances = probabilities(outputs)[np.arange(len(numbers)), numbers]
        gains = np.log(np.maximum(chances * len(numbers), 1.0) / np.bincount(numbers)[numbers])
        freedom = min(freedom, max(float(gains.sum()), 0.0))
        slopes = probabilities(outputs)[:, -self.width :] - (targets > 0)
        # Where nearly every row is certain, the few others cannot carry all of it.
        return outputs + min(freedom / (np.square(slopes).sum() + 1e-300), 1.0) * slopes

    def margin(self, targets: Floats, outputs: Floats, weights: Floats) -> float:
        return float(np.square(self.residuals(targets, outputs)).mean(axis=1) @ weights / weights.sum())

    def usual_figures(self, method: Method) -> tuple[str, ...]:
        return ("error_rate",)

    def further_figures(self) -> tuple[str, ...]:
        """Ranking the rows once for each of many classes is too slow to do unasked."""
        return tuple(name for name in CLASS_FIGURES if self.width == 1 or name not in RANKING_FIGURES)

    def figures(
        self, names: Sequence[str], method: Method, targets: Floats, outputs: Floats, weights: Floats
    ) -> dict[str, float]:
        figures = self.class_figures(chosen_classes(targets), outputs, weights)
        return {name: getattr(figures, name) for name in names}

    def losses(self, method: Method, targets: Floats, outputs: Floats) -> Mapping[str, Floats]:
        figures = self.class_figures(chosen_classes(targets), outputs, np.ones(len(targets)))
        return {"error_rate": (figures.chosen != figures.actual).astype(np.float64), "log_loss": figures.surprises}

    def metrics(self, targets: Floats, outputs: Floats, weights: Floats) -> Metrics:
        return self.metrics_by_number(chosen_classes(targets), outputs, weights)

    def metrics_by_number(self, numbers: Indices, outputs: Floats, weights: Floats) -> Metrics:
        """A number past the last class is that of a label which training never saw."""
        return self.summary(self.class_figures(numbers, outputs, weights))

    def summary(self, figures: ClassFigures, **known: float) -> Metrics:
        numbers, weights = figures.actual, figures.weights
        named: dict[str, Any] = {
            name: finite(known[name] if name in known else getattr(figures, name)) for name in CLASS_FIGURES
        }
        if len(self.classes) <= MOST_CONFUSED_CLASSES:
            named["confusion"] = [as_whole(row) for row in figures.confusion.tolist()]
        baseline = max(float(1 - np.bincount(numbers, weights).max() / weights.sum()), 0.0)
        return Metrics(rows=len(numbers), **named, accuracy=1 - figures.error_rate, baseline_error_rate=baseline)

    def sample(self, targets: Floats, count: int, seed: int) -> tuple[Indices, Floats]:
        shuffled = np.random.default_rng(seed).permutation(len(targets))
        numbers = chosen_classes(targets)[shuffled]
        sizes = np.bincount(numbers)
        places = np.empty(len(numbers), dtype=np.intp)
        places[np.argsort(numbers, kind="stable")] = np.arange(len(numbers)) - np.repeat(sizes.cumsum() - sizes, sizes)
        # The first rows of every class go first, and then each class keeps pace with its size.
        turns = np.where(places < max(EVEN_SHARE * count // len(sizes), 1), 0.0, places / sizes[numbers])
        taken = np.argsort(turns, kind="stable")[:count]
        taken = taken[np.argsort(shuffled[taken])]
        return shuffled[taken], sizes[numbers[taken]] / np.bincount(numbers[taken])[numbers[taken]]

    def class_figures(self, numbers: Indices, outputs: Floats, weights: Floats) -> ClassFigures:
        positive = self.positive if self.width == 1 else None
        return ClassFigures(numbers, self.chosen(outputs), weights, outputs, self.probabilities(outputs), positive)


def as_loss(name: str, figure: float) -> float:
    return max(1 - figure, 0.0) if name in GAINS else figure


def per_row(values: Floats) -> list[Any]:
    """One number a row if there is one output, else a list a row."""
    return (values[:, 0] if values.shape[1] == 1 else values).tolist()


def chosen_classes(scores: Floats) -> Indices:
    return (scores[..., 0] > 0).astype(np.intp) if scores.shape[-1] == 1 else scores.argmax(axis=-1)
