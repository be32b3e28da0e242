"""Falkon's solver beside the direct one, on the same rows and centres, in CPU seconds of one thread."""

import argparse
import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.datasets import SEED
from benchmarks.scale import GAMMA, PENALTY, TEST_ROWS, synthetic
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.kernels.families.distances import RBF
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.numerics.parallel import THIS_PROCESS, unwatched
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.centers import Centers
from ridgeserve.numerics.solvers.losses import SquaredLoss
from ridgeserve.numerics.solvers.nystrom.choosing import choose_centers
from ridgeserve.numerics.solvers.nystrom.direct import Direct
from ridgeserve.numerics.solvers.nystrom.falkon import Falkon
from ridgeserve.numerics.solvers.nystrom.system import Blocks


def compare(rows: int, count: int, solvers: list[str]) -> None:
    (X, y), (new, truth) = synthetic(rows), synthetic(TEST_ROWS, SEED + 1)
    problem, kernel = Problem(X, y[:, None], np.ones(rows), True), Kernel((Term(RBF(GAMMA)),), (0,) * X.shape[1])
    started = time.process_time()
    centers = Centers.factored(kernel, X, choose_centers(problem, kernel, count, SEED))
    print(f"{rows:,} rows, {len(centers):,} centres, chosen and factored in {time.process_time() - started:.1f} s")
    blocks, seconds = Blocks(problem, problem.offset, count, THIS_PROCESS), {}
    for name in solvers:
        started = time.process_time()
        solver = Direct(blocks, centers) if name == "direct" else Falkon(blocks, centers, SquaredLoss(np.ones(1)), 0)
        alpha, shifts, _ = solver.solve(np.ones(rows, bool), np.array([PENALTY]), unwatched)
        seconds[name] = time.process_time() - started
        del solver
        errors = Expansion(kernel, centers.points, alpha, problem.offset + shifts[0])(new)[:, 0] - truth
        print(f"{name:>8}{seconds[name]:8.1f} s, test RMSE {np.sqrt(np.mean(errors**2)):.5f}", flush=True)
    if len(seconds) == 2:
        print(f"Falkon is {seconds['direct'] / seconds['falkon']:.2f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["1000000x10000"], metavar="ROWSxCENTRES")
    parser.add_argument("--only", choices=["falkon", "direct"])
    args = parser.parse_args()
    with threadpool_limits(1):
        for size in args.sizes:
            rows, count = map(int, size.split("x"))
            compare(rows, count, [args.only] if args.only else ["falkon", "direct"])


if __name__ == "__main__":
    main()
