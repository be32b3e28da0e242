"""Numeric targets as they come: wild values, heavy tails, and counts or amounts that cannot be negative."""

from dataclasses import replace

import numpy as np

from ridgeserve.arrays import Floats, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.model.target import Numbers
from ridgeserve.notes import Note
from ridgeserve.numerics.folds import sample_rows
from ridgeserve.numerics.kernels.families.distances import Matern
from ridgeserve.numerics.kernels.kernel import Kernel, Term
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.ridge import ExactRidge
from ridgeserve.settings.methods import Ridge
from ridgeserve.settings.plan import is_auto
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import Table
from ridgeserve.tables.wording import counted
from ridgeserve.training.tuning.grids import usual_gamma

FEWEST_ROWS = 30
# A wild value lies this many times as far out as the next one, and so much further than the tail's own steps allow
# that a real tail does it once in some 10,000 tables. Hill's estimator gives those steps, from so many values.
WILD_RATIO, WILD_STEPS, TAIL_ROWS, MOST_WILD_SHARE = 4.0, 9.0, 20, 0.002
# An amount is skewed to the right and comes this close to 0, in standard deviations.
AMOUNT_SKEW, AMOUNT_REACH = 0.5, 2.0
# The logarithm is tried from this skew on, with a plain kernel on a sample.
HEAVY_SKEW, PILOT_ROWS = 2.0, 1_000


def wild_rows(table: Table, names: list[str], targets: Floats, dropped: bool) -> tuple[Mask, list[Note]]:
    """The rows whose target is far out of line with all others, and a note on each target that has any."""
    wild, notes = np.zeros(len(targets), bool), []
    for name, values in zip(names, targets.T, strict=True):
        if (rows := np.flatnonzero(_wild(values))).size:
            wild[rows], others = True, np.delete(values, rows)
            remedy = (
                "Left out, so that the fit and its reported error are not bent. If it is real, set `transform: none`"
                if dropped
                else "That bends a ridge fit. Correct the cell, or use `method: absolute`"
            )
            message = (
                f"The target {name!r} is wild in {counted(len(rows), 'row')}: {values[rows[0]]:g} in "
                f"{table.place(int(rows[0]))}, where the rest run from {others.min():g} to {others.max():g}. {remedy}."
            )
            notes.append(Note("wild_target", message, table.positions[rows].tolist()))
    return wild, notes


def _wild(values: Floats) -> Mask:
    distances = np.abs(values - np.median(values))
    most = max(int(MOST_WILD_SHARE * len(values)), 3)
    ordered = -np.sort(-distances)[: most + TAIL_ROWS + 1]
    for count in range(most, 0, -1) if len(values) >= FEWEST_ROWS else ():
        tail = ordered[count : count + min(TAIL_ROWS, len(values) // 5) + 1]
        if tail[-1] > 0:
            step, jump = np.log(tail[:-1] / tail[-1]).mean(), np.log(ordered[count - 1] / tail[0])
            if jump > max(np.log(WILD_RATIO), WILD_STEPS * step / count):
                return distances > tail[0]
    return np.zeros(len(values), bool)


def bounded(target: Numbers, spec: Spec, targets: Floats) -> tuple[Numbers, list[Note]]:
    if spec.bounds:
        low, high = (None if end == "" else end for end in spec.bounds)
        if low is not None and high is not None and low > high:
            raise UnusableError("invalid_setting", f"`bounds` cannot be {low:g},{high:g}. Give the least value first.")
        outside = int((replace(target, bounds=(low, high)).in_units(targets) != targets).any(axis=1).sum())
        message = f"The target lies outside `bounds` in {counted(outside, 'row')}, and no prediction will. Check both."
        return replace(target, bounds=(low, high)), [Note("outside_bounds", message)] * bool(outside)
    if not (is_auto(spec) and len(targets) >= FEWEST_ROWS and all(map(_is_amount, targets.T))):
        return target, []
    message = (
        f"The target {target.names[0]!r} looks like a count or an amount, so no prediction or interval goes below 0. "
        "To allow that, set `bounds` to two empty ends (bounds=,)."
    )
    return replace(target, bounds=(0.0, None)), [Note("bounded_target", message)]


def _is_amount(values: Floats) -> bool:
    if values.min() < 0 or not np.ptp(values):
        return False
    has_floor = np.count_nonzero(values == 0) >= max(3, len(values) / 50)
    return bool(has_floor or (_skew(values) > AMOUNT_SKEW and values.min() < AMOUNT_REACH * values.std()))


def _skew(values: Floats) -> float:
    centered = (values - values.mean()) / (np.ptp(values) or 1.0)
    return float(np.mean(centered**3) / (centered.std() or 1.0) ** 3)


def logarithmic(target: Numbers, table: Table, targets: Floats) -> Numbers:
    for row, column in np.argwhere(targets <= 0)[:1]:
        raise UnusableError(
            "invalid_value",
            f"`transform: log` needs targets above 0, and {target.names[column]!r} is {targets[row, column]:g} in "
            f"{table.place(row)}. Correct the cell, or leave `transform` out.",
        )
    return replace(target, log_shift=np.zeros(targets.shape[1]))


def logarithm_helps(target: Numbers, problem: Problem, levels: tuple[int, ...], seed: int) -> bool:
    """Whether the targets have a heavy tail, and fitting their logarithm predicts them better in their own units."""
    if len(problem) < FEWEST_ROWS or problem.targets.min() <= 0 or min(map(_skew, problem.targets.T)) < HEAVY_SKEW:
        return False
    pilot = problem.take(sample_rows(len(problem), PILOT_ROWS, seed))
    pilot = replace(pilot, weights=pilot.weights / pilot.weights.mean())
    kernel = Kernel((Term(Matern(usual_gamma(pilot, Matern(), levels) / 3)),), levels)

    def error(reader: Numbers) -> float:
        targets = reader.fitted_scale(pilot.targets)
        (trial,) = ExactRidge().validate(replace(pilot, targets=targets), kernel, np.geomspace(1e-4, 10, 11), None)
        best = trial.predicted[np.nanargmin(np.square(trial.predicted - targets).mean(axis=(1, 2)))]
        answers = reader.calibrated(Ridge(), targets, best, pilot.weights).in_units(best)
        return float(np.square((answers - pilot.targets) / pilot.spreads).mean())

    return error(replace(target, log_shift=np.zeros(target.width))) < error(target)
