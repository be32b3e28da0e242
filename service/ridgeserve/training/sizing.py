"""Fitting a plan to the size of its table: exact or Nyström, with how many centres, or not at all."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.numerics.solvers import Workload
from ridgeserve.numerics.solvers.newton import crossfit
from ridgeserve.numerics.solvers.nystrom import Nystrom, direct, falkon
from ridgeserve.settings.plan import AUTO, DEFAULT_TEST_SIZE, Plan, Shape, is_auto, nystrom_obstacle
from ridgeserve.training.tuning.search import MOST_OUTPUTS


class Allowance(NamedTuple):
    """What an `effort` pays for. A logistic blend never factorises K, so it is exact up to `iterated_rows`.

    Within their bounds, a direct solve has as many centres as keep rows × centres² to `work`.
    """

    exact_rows: int
    iterated_rows: int
    fewest_centers: int
    most_centers: int
    work: float


ALLOWANCES = {
    "fast": Allowance(8_000, 12_000, 1_000, 2_500, 1e12),
    "normal": Allowance(15_000, 25_000, 2_000, 8_000, 8e12),
    "best": Allowance(25_000, 40_000, 4_000, 12_000, 4e13),
}
# With nothing to tune, an exact fit is a single factorisation.
UNTUNED_EXACT_ROWS = 20_000
FEWEST_USEFUL_CENTERS = 100
# Nyström's leave-one-out triples the work. Past either size, it validates by default on a holdout of so many rows.
MOST_LOO_ROWS, MOST_LOO_CENTERS, HOLDOUT_ROWS = 10_000, 2_000, 10_000

BASE_BYTES = 200 * 2**20
# Falkon may keep this much of the kernel's values between its passes.
MOST_KEPT_BYTES = 2**31


class Size(NamedTuple):
    """`streamed` counts the rows of the table that these `rows` are a sample of."""

    rows: int
    levels: tuple[int, ...]
    outputs: int
    streamed: int = 0


def sized(plan: Plan, size: Size, limit: int) -> tuple[Plan, list[Note]]:
    """The plan with its solver settled. A fit that would be killed for its memory, `limit` bytes, is refused."""
    spec, fits = plan.spec, _bytes(plan, size) <= limit
    asked = spec.solver == "nystrom" or spec.centers is not None or size.streamed > 0
    may_move = spec.solver == "auto" and nystrom_obstacle(spec, plan.shapes) is None
    if not asked and not (may_move and (not fits or size.rows > _most_exact_rows(plan, size))):
        if not fits:
            raise _exact_refusal(plan, size, limit)
        return plan, []

    wanted = min(spec.centers or _usual_centers(plan, size), size.rows)
    if size.streamed and (wanted := min(wanted, size.rows // 2)) < (spec.centers or 1):
        message = f"This table is streamed, and its sample has rows for {size.rows // 2:,} `centers`. Give no more."
        raise UnusableError("invalid_setting", message)
    count = _most(wanted, lambda count: _bytes(_with_centers(plan, size, count), size) <= limit)
    if count < (wanted if spec.centers else min(wanted, FEWEST_USEFUL_CENTERS)):
        least = _with_centers(plan, size, wanted if spec.centers else min(wanted, FEWEST_USEFUL_CENTERS))
        remedy = f"lower `centers` to {count:,}" if spec.centers and count else "train on fewer rows or columns"
        raise _no_memory(size.rows, _bytes(least, size), limit, [remedy])
    moved = _with_centers(plan, size, count)
    assert moved.nystrom is not None
    moved.nystrom.spare_bytes = 0 if size.streamed else min((limit - _bytes(moved, size)) / 2, MOST_KEPT_BYTES)
    return moved, [] if asked else [_moved_note(moved, size.rows, count, "memory" if not fits else "time")]


def with_fewer_centers(plan: Plan, most: int, rows: int, notes: list[Note]) -> list[Note]:
    """Lowers the plan's centres in place, and gives the notes as they then stand."""
    if plan.nystrom is None or plan.nystrom.centers <= most:
        return notes
    plan.nystrom.centers = most
    return [_moved_note(plan, rows, most, "time") if note.code == "nystrom" else note for note in notes]


def _most_exact_rows(plan: Plan, size: Size) -> int:
    kernels = (shape.kernel(size.levels) for shape in plan.shapes)
    if not any(plan.solver_for(kernel, size.rows).is_quadratic(kernel, size.rows) for kernel in kernels):
        return size.rows
    if plan.blends and plan.method.log_odds and is_auto(plan.spec):
        return ALLOWANCES[plan.spec.effort].iterated_rows
    most = ALLOWANCES[plan.spec.effort].exact_rows
    return most if _tunes(plan) else max(most, UNTUNED_EXACT_ROWS)


def _usual_centers(plan: Plan, size: Size) -> int:
    """Those of a direct solve, or more where Falkon fits more in the same time.

    That takes a short list of λ and a kernel of one term. A streamed table gets no more, to bound its memory.
    """
    *_, fewest, most, work = ALLOWANCES[plan.spec.effort]
    count = min(max(round(int((work / (size.streamed or size.rows)) ** 0.5), -2), fewest), most)
    if size.streamed or not (plan.method.squared and plan.penalties and min(plan.penalties) > 0):
        return count
    if any(shape.name == AUTO for shape in plan.shapes):
        return count
    kernel, penalties = plan.shapes[0].kernel(size.levels), len(plan.penalties)
    budget = direct.ridge_flops(size.rows, count, penalties)
    more = _most(most, lambda more: falkon.ridge_flops(kernel, size.rows, more, size.outputs, penalties) <= budget)
    return max(count, more // 100 * 100)


def _with_centers(plan: Plan, size: Size, count: int) -> Plan:
    spec, cheap = plan.spec, size.rows <= MOST_LOO_ROWS and (count <= MOST_LOO_CENTERS or count == size.rows)
    if not (
        spec.cv
        or spec.folds
        or spec.test_size
        or plan.structured
        or (cheap and plan.scheme == "loo")
        or count == size.rows
    ):
        share = min(float(f"{HOLDOUT_ROWS / size.rows:.1g}"), DEFAULT_TEST_SIZE)
        plan = replace(plan, scheme="holdout", test_size=share)
    at_random = plan.scheme == "holdout" and spec.shuffle and not plan.structured
    solver = Nystrom(count, spec.seed, plan.workers, logistic=plan.method.log_odds, extends_fold=at_random)
    return replace(plan, nystrom=solver)


def _most(start: int, allowed: Callable[[int], bool]) -> int:
    """About the largest count that is allowed, or 0."""
    while start and not allowed(start):
        start = int(start * 0.97)
    return start


def _bytes(plan: Plan, size: Size) -> float:
    workload = Workload(size.rows, size.outputs, plan.penalties, plan.scheme, plan.spec.std)
    folds = plan.folds if plan.scheme == "kfold" else 1

    def needed(shape: Shape) -> float:
        kernel = shape.kernel(size.levels)
        solver = plan.solver_for(kernel, size.rows)
        if plan.blends and shape.name == AUTO and not solver.by_blocks:
            return crossfit.memory(size.rows, folds, size.outputs, plan.method.log_odds)
        return solver.memory(kernel, workload)

    return _row_bytes(plan, size) + max(map(needed, plan.shapes))


def _row_bytes(plan: Plan, size: Size) -> float:
    """The table in its several forms, and validation's outputs for as many penalties as are scored at a time."""
    cells = size.rows * size.outputs
    scored = {"none": 0, "holdout": cells * (plan.test_size if plan.nystrom else 1)}.get(plan.scheme, cells)
    held_out = min(scored * len(plan.penalties or range(30)), max(MOST_OUTPUTS, scored))
    return BASE_BYTES + 8 * (9 * size.rows * len(size.levels) + 4 * cells + 5 * held_out)


def _tunes(plan: Plan) -> bool:
    return plan.penalties is None or any(shape.tunes_gamma or shape.name == AUTO for shape in plan.shapes)


def _moved_note(plan: Plan, rows: int, centers: int, lacking: str) -> Note:
    message = (
        f"An exact fit of {rows:,} rows would take too much {lacking}, so all of them were fitted with {centers:,} "
        "centres (Nyström). More `centers`, or a higher `effort`, may be more accurate."
    )
    if plan.scheme == "holdout" and not (plan.spec.cv or plan.spec.test_size):
        message += f" Errors were measured on a holdout of {100 * plan.test_size:g}%."
    return Note("nystrom", message)


def _exact_refusal(plan: Plan, size: Size, limit: int) -> UnusableError:
    fitting = _most(size.rows, lambda rows: _bytes(plan, size._replace(rows=rows)) <= limit)
    remedies = [f"train on at most {fitting:,} rows"] if fitting > 1 else []
    if _bytes(replace(plan, penalties=None), size) < _bytes(plan, size):
        remedies.append("leave `lambda` to be tuned")
    obstacle = nystrom_obstacle(plan.spec, plan.shapes)
    scalable = "use `solver: nystrom`, whose memory grows only in step with the rows"
    remedies.append(scalable if obstacle is None else f"{obstacle.remedy} and {scalable}")
    return _no_memory(size.rows, _bytes(plan, size), limit, remedies)


def _no_memory(rows: int, needed: float, limit: int, remedies: list[str]) -> UnusableError:
    return UnusableError(
        "not_enough_memory",
        f"Fitting {rows:,} rows needs about {needed / 2**20:,.0f} MB of memory, and the limit is "
        f"{limit / 2**20:,.0f} MB. Raise the container's memory or `--memory-limit-mb`, or {', or '.join(remedies)}.",
    )
