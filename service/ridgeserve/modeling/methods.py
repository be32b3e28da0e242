"""What each method supports. Refusals, defaults and tests derive from this one table."""

from dataclasses import dataclass

from ridgeserve.modeling.spec import MethodName, Task


@dataclass(frozen=True)
class Method:
    tasks: tuple[Task, ...]
    settings: tuple[str, ...]  # which of OWN_SETTINGS it takes
    closed_form: bool = False  # leave-one-out needs no refits, and one factorisation serves every λ
    scales: bool = False  # it has a Nyström solver
    usual_penalty: float = 0.1  # relative to the kernel's diagonal


OWN_SETTINGS = ("lambda", "std", "quantile", "max_epochs")

METHODS: dict[MethodName, Method] = {
    "ridge": Method(("regression", "classification"), ("lambda", "std"), closed_form=True, scales=True),
    "absolute": Method(("regression",), ("lambda", "quantile"), usual_penalty=0.3),
    "svm": Method(("classification",), ("lambda",)),
    "logistic": Method(("classification",), ("lambda",), usual_penalty=0.03),
    "perceptron": Method(("classification",), ("max_epochs",)),
}
