"""Who does independent pieces of work: this process, unless a cluster stands in for it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ridgeserve.arrays import Floats

Result = TypeVar("Result")
Calls = Sequence[tuple[Any, ...]]
# Takes the amount of work just done.
Step = Callable[[float], None]


def unwatched(amount: float) -> None:
    """For when nobody follows the steps."""


class Workers:
    """A call is a function's arguments. Each one that finishes is a step of 1 / len(calls)."""

    remote = False

    def keep(self, value: Any) -> Any:
        """A handle that stands for the value among a call's arguments, so that it travels only once."""
        return value

    def map(self, function: Callable[..., Result], calls: Calls, step: Step = unwatched) -> list[Result]:
        results = []
        for call in calls:
            results.append(function(*call))
            step(1 / len(calls))
        return results

    def total(self, function: Callable[..., Floats], calls: Calls, step: Step = unwatched) -> Floats:
        """The sum of the results, added in an order that depends only on their number."""
        total = function(*calls[0])
        for call in calls[1:]:
            step(1 / len(calls))
            total += function(*call)
        step(1 / len(calls))
        return total


THIS_PROCESS = Workers()
