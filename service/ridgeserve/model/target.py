"""What a model predicts, numbers or classes: how outputs become answers, and how they are scored."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.model.reports import Label, Metrics
from ridgeserve.settings.methods import Method
from ridgeserve.settings.spec import Task


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """Targets and outputs are both rows × `width`."""

    names: tuple[str, ...]
    classes: tuple[Label, ...] = ()
    task: ClassVar[Task]

    @property
    @abstractmethod
    def output_names(self) -> tuple[Label, ...]: ...

    @property
    def width(self) -> int:
        return len(self.output_names)

    @abstractmethod
    def decode(self, outputs: Floats) -> list[Any]:
        """A label, a number or a list of numbers for each row."""

    @abstractmethod
    def residuals(self, targets: Floats, outputs: Floats) -> Floats: ...

    @abstractmethod
    def losses(self, method: Method, targets: Floats, outputs: Floats) -> Mapping[str, Floats]:
        """Each row's loss, by each measure that a CV report gives. Tuning goes by the last."""

    @abstractmethod
    def metrics(self, targets: Floats, outputs: Floats, weights: Floats) -> Metrics: ...


class Numbers(Target):
    """One output for each target column."""

    task = "regression"

    @property
    def output_names(self) -> tuple[Label, ...]:
        return self.names

    def decode(self, outputs: Floats) -> list[Any]:
        return per_row(outputs)

    def residuals(self, targets: Floats, outputs: Floats) -> Floats:
        return targets - outputs

    def losses(self, method: Method, targets: Floats, outputs: Floats) -> Mapping[str, Floats]:
        return method.losses(targets - outputs)

    def metrics(self, targets: Floats, outputs: Floats, weights: Floats) -> Metrics:
        """Averaged over targets, with each one's own figures as well if there are several."""
        shifted, residuals = targets - targets[0], targets - outputs
        deviations = shifted - np.average(shifted, axis=0, weights=weights)
        mse, mae, baseline_mse, baseline_mae = (
            np.average(errors, axis=0, weights=weights)
            for errors in (residuals**2, np.abs(residuals), deviations**2, np.abs(deviations))
        )
        each = {
            name: Numbers((name,)).metrics(targets[:, [column]], outputs[:, [column]], weights)
            for column, name in enumerate(self.names)
            if len(self.names) > 1
        }
        return Metrics(
            rows=len(targets),
            mse=float(mse.mean()),
            rmse=float(np.sqrt(mse.mean())),
            mae=float(mae.mean()),
            r2=float(np.mean(1 - mse / baseline_mse)) if baseline_mse.all() else None,
            baseline_rmse=float(np.sqrt(baseline_mse.mean())),
            baseline_mae=float(baseline_mae.mean()),
            targets=each or None,
        )


class Classes(Target):
    """Targets are ±1. Two classes make one output, positive for the second; more make one each."""

    task = "classification"

    @property
    def output_names(self) -> tuple[Label, ...]:
        return self.classes[1:] if len(self.classes) == 2 else self.classes

    def indicators(self, numbers: Indices) -> Floats:
        return np.where(numbers[:, None] == (np.arange(self.width) if self.width > 1 else 1), 1.0, -1.0)

    def decode(self, outputs: Floats) -> list[Any]:
        return [self.classes[index] for index in chosen_classes(outputs).tolist()]

    def residuals(self, targets: Floats, outputs: Floats) -> Floats:
        """A score beyond the margin on the right side is no error."""
        return targets * np.maximum(1 - targets * outputs, 0)

    def losses(self, method: Method, targets: Floats, outputs: Floats) -> Mapping[str, Floats]:
        return {"error_rate": (chosen_classes(outputs) != chosen_classes(targets)).astype(np.float64)}

    def metrics(self, targets: Floats, outputs: Floats, weights: Floats) -> Metrics:
        return self.metrics_by_number(chosen_classes(targets), outputs, weights)

    def metrics_by_number(self, numbers: Indices, outputs: Floats, weights: Floats) -> Metrics:
        """A number past the last class is that of a label which training never saw."""
        error_rate = float(np.average(chosen_classes(outputs) != numbers, weights=weights))
        baseline = max(float(1 - np.bincount(numbers, weights).max() / weights.sum()), 0.0)
        return Metrics(rows=len(numbers), error_rate=error_rate, accuracy=1 - error_rate, baseline_error_rate=baseline)


def per_row(values: Floats) -> list[Any]:
    """One number a row if there is one output, else a list a row."""
    return (values[:, 0] if values.shape[1] == 1 else values).tolist()


def chosen_classes(scores: Floats) -> Indices:
    return (scores[..., 0] > 0).astype(np.intp) if scores.shape[-1] == 1 else scores.argmax(axis=-1)
