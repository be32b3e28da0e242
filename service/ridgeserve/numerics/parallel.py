"""Independent pieces of work, on threads or on whoever stands in for this process, such as a cluster."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from ridgeserve.arrays import Floats

Item = TypeVar("Item")
Result = TypeVar("Result")
Calls = Sequence[tuple[Any, ...]]
# Takes the amount of work just done.
Step = Callable[[float], None]


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Results in order. Each thread gets one BLAS thread, so a nested call runs serially."""
    if len(items) > 1:
        blas = _blas("scipy.linalg" in sys.modules)
        threads = min((library["num_threads"] for library in blas.info()), default=1)
        if threads > 1:
            with blas.limit(limits=1), ThreadPoolExecutor(threads) as pool:
                return list(pool.map(function, items))
    return [function(item) for item in items]


@cache
def _blas(with_scipy: bool) -> ThreadpoolController:
    """Looking for the libraries takes milliseconds. SciPy brings a second one."""
    return ThreadpoolController().select(user_api="blas")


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
