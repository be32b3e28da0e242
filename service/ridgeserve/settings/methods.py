"""Each method: its tasks, own settings, loss and solvers. Refusals, defaults and tests derive from this file.

Solvers are imported when first asked for, since a web worker checks settings and never fits.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.settings.spec import MethodName, Spec, Task

if TYPE_CHECKING:
    from ridgeserve.numerics.solvers import Solver


@dataclass(frozen=True)
class Method:
    """A subclass's fields are the settings that it alone has, with their defaults."""

    name: ClassVar[MethodName]
    tasks: ClassVar[tuple[Task, ...]] = ("classification",)
    # Which of `lambda` and `std` it takes.
    takes: ClassVar[tuple[str, ...]] = ("lambda",)
    # Whether its loss is the squared error. Leave-one-out then needs no refits, and a learnt kernel's noise is its λ.
    squared: ClassVar[bool] = False
    # Whether its scores are log odds, and whether a few wild targets leave its fit alone.
    log_odds: ClassVar[bool] = False
    robust: ClassVar[bool] = False
    # Whether Newton's method can fit it, as Nyström and a blend need.
    smooth: ClassVar[bool] = False
    # Relative to the kernel's diagonal.
    usual_penalty: ClassVar[float] = 0.1

    @classmethod
    def settings(cls) -> tuple[str, ...]:
        return (*cls.takes, *(field.name for field in fields(cls)))

    @classmethod
    def of(cls, spec: Spec) -> Self:
        return cls(**{own.name: value for own in fields(cls) if (value := getattr(spec, own.name)) is not None})

    def solvers(self) -> tuple["Solver", ...]:
        """The exact ones. The first that suits a problem gets it."""
        raise NotImplementedError

    def losses(self, residuals: Floats) -> Mapping[str, Floats]:
        """Each row's loss in a regression, by each measure that is reported. Tuning goes by the last."""
        return {"mse": np.einsum("...t,...t->...", residuals, residuals) / residuals.shape[-1]}

    def penalty_unit(self, targets: Floats) -> float:
        """What λ must be divided by to weigh the same in any unit of the targets."""
        return 1.0


class Ridge(Method):
    name, tasks, takes = "ridge", ("regression", "classification"), ("lambda", "std")
    squared = smooth = True

    def solvers(self) -> tuple["Solver", ...]:
        from ridgeserve.numerics.solvers.primal import PrimalRidge
        from ridgeserve.numerics.solvers.ridge import ExactRidge

        return PrimalRidge(), ExactRidge()


@dataclass(frozen=True)
class Absolute(Method):
    name, tasks = "absolute", ("regression",)
    robust, usual_penalty = True, 0.3
    quantile: float = 0.5

    def solvers(self) -> tuple["Solver", ...]:
        from ridgeserve.numerics.solvers.piecewise_linear import Quantile

        return (Quantile(self.quantile),)

    def losses(self, residuals: Floats) -> Mapping[str, Floats]:
        pinball = np.maximum(self.quantile * residuals, (self.quantile - 1) * residuals)
        return {**super().losses(residuals), "loss": 2 * pinball.mean(axis=-1)}

    def penalty_unit(self, targets: Floats) -> float:
        """This loss has the target's unit, where the penalty has its square."""
        deviations = np.abs(targets - np.median(targets, axis=0))
        return float(np.median(deviations) or deviations.mean() or 1.0)


class SVM(Method):
    name = "svm"

    def solvers(self) -> tuple["Solver", ...]:
        from ridgeserve.numerics.solvers.piecewise_linear import SupportVectors

        return (SupportVectors(),)


class LogisticRegression(Method):
    name = "logistic"
    log_odds = smooth = True
    usual_penalty = 0.03

    def solvers(self) -> tuple["Solver", ...]:
        from ridgeserve.numerics.solvers.newton.logistic import Logistic

        return (Logistic(),)


@dataclass(frozen=True)
class KernelPerceptron(Method):
    name, takes = "perceptron", ()
    max_epochs: int = 100

    def solvers(self) -> tuple["Solver", ...]:
        from ridgeserve.numerics.solvers.perceptron import Perceptron

        return (Perceptron(self.max_epochs),)


METHODS: dict[str, type[Method]] = {
    method.name: method for method in (Ridge, Absolute, SVM, LogisticRegression, KernelPerceptron)
}


def named_method(spec: Spec) -> type[Method]:
    """Ridge where none is named, until the target is known."""
    return METHODS[spec.method or "ridge"]
