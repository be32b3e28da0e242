"""The time of one kernel value in a prediction, beside that of NumPy's exp alone on values that stay in the cache."""

import time
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.numerics.kernels.kernel import Kernel, named_term
from ridgeserve.numerics.native import INSTRUCTION_SETS

ROWS, POINTS, CACHED = 1_000, 5_120, 2_048


def nanoseconds(work: Callable[[], object]) -> float:
    """For each of ROWS × POINTS values, as the best of several tries."""
    times = []
    for _ in range(15):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return 1e9 * min(times) / (ROWS * POINTS)


def main() -> None:
    random = np.random.default_rng(0)
    values, out = -5 * random.random(CACHED), np.empty(CACHED)
    plain = nanoseconds(lambda: [np.exp(values, out=out) for _ in range(ROWS * POINTS // CACHED)])
    print(f"{INSTRUCTION_SETS[-1]}: exp alone takes {plain:.2f} ns")
    for family in ("rbf", "laplacian", "matern"):
        for width in (8, 32):
            rows, alpha = random.normal(size=(ROWS, width)), random.normal(size=(POINTS, 1))
            gram = Gram(Kernel((named_term(family, 1 / width),), (0,) * width), random.normal(size=(POINTS, width)))
            with threadpool_limits(1):
                own = nanoseconds(lambda: gram.dot(rows, alpha))  # noqa: B023
            print(f"{family:10}{width:3} features {own:5.2f} ns, {own / plain:.1f} times exp alone")


if __name__ == "__main__":
    main()
