"""Spreading array work over threads. The BLAS thread limit is the one knob for how many."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Results in order. Each thread gets one BLAS thread, so a nested call runs serially."""
    if len(items) > 1:
        blas = ThreadpoolController().select(user_api="blas")
        threads = min((library["num_threads"] for library in blas.info()), default=1)
        if threads > 1:
            with blas.limit(limits=1), ThreadPoolExecutor(threads) as pool:
                return list(pool.map(function, items))
    return [function(item) for item in items]
