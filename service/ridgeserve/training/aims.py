"""The settings that say what a model should aim at, checked against its target and made part of it."""

from dataclasses import replace

from ridgeserve.errors import UnusableError
from ridgeserve.model.target import CLASS_FIGURES, Classes, Numbers
from ridgeserve.model.truth import class_numbers
from ridgeserve.settings.methods import named_method
from ridgeserve.settings.spec import Spec
from ridgeserve.tables.wording import listed, quoted


def aimed_classes(target: Classes, spec: Spec) -> Classes:
    name, method = target.names[0], named_method(spec)
    if spec.metric and spec.metric not in CLASS_FIGURES:
        raise UnusableError(
            "unsupported",
            f"`metric: {spec.metric}` is for regression, and the target {name!r} holds classes. "
            f"Choose one of {', '.join(CLASS_FIGURES)}.",
        )
    if spec.transform == "log" or spec.bounds:
        given = "bounds" if spec.bounds else "transform"
        _refuse(spec, (given,), f"regression, and the target {name!r} holds classes. Leave it out")
    if len(target.classes) > 2:
        _refuse(spec, ("positive", "costs"), f"two classes, and {name!r} has {len(target.classes)}. Leave it out")
    has_probabilities = method.squared or method.log_odds
    if not has_probabilities and (spec.costs or spec.metric == "log_loss"):
        raise UnusableError(
            "unsupported",
            f"`{'costs' if spec.costs else 'metric: log_loss'}` needs probabilities, and the method {spec.method} "
            "gives none. Use logistic or ridge.",
        )
    return replace(
        target,
        metric=spec.metric or ("log_loss" if has_probabilities and spec.penalty is None else None),
        positive=_positive(target, spec),
        threshold=spec.costs[0] / sum(spec.costs) if spec.costs else None,
    )


def aimed_numbers(target: Numbers, spec: Spec) -> Numbers:
    taken = f"and {target.names[0]!r} was taken as a number"
    _refuse(spec, ("positive", "costs"), f"two classes, {taken}. Leave it out, or set `task: classification`")
    if spec.metric in CLASS_FIGURES:
        raise UnusableError(
            "unsupported",
            f"`metric: {spec.metric}` is for classes, {taken}. Choose rmse or mae, or set `task: classification`.",
        )
    return replace(target, metric=spec.metric)


def _positive(target: Classes, spec: Spec) -> int:
    (number,) = [1] if spec.positive is None else class_numbers([spec.positive], target.classes)
    if number < 0:
        raise UnusableError(
            "invalid_setting",
            f"`positive` cannot be {quoted(spec.positive)}. The classes of {target.names[0]!r} are "
            f"{listed(target.classes)}.",
        )
    return number


def _refuse(spec: Spec, settings: tuple[str, ...], reason: str) -> None:
    for name in (name for name in settings if getattr(spec, name) is not None):
        raise UnusableError("unused_setting", f"`{name}` is for {reason}.")
