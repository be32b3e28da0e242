"""The folds that a plan asks for, or the reason why the data cannot give them."""

import numpy as np

from ridgeserve.arrays import Floats, Indices
from ridgeserve.errors import UnusableError
from ridgeserve.modeling.plan import Plan
from ridgeserve.numerics.folds import Fold, forward, holdout, kfold


def make_folds(plan: Plan, rows: int, groups: Indices | None, times: Floats | None) -> list[Fold] | None:
    """None means leave-one-out."""
    seed = plan.spec.seed if plan.spec.shuffle and times is None else None
    units, unit_name = np.arange(rows), "rows"
    if groups is not None:
        units, unit_name = groups, "different values of `groups`"
    elif times is not None:
        units, unit_name = np.unique(times, return_inverse=True)[1], "different values of `time`"
    count = int(units.max()) + 1

    if plan.scheme == "loo":
        if rows < 2:
            raise _too_few("`cv: loo` needs 2 rows, and there is 1. Send more rows.")
        return None
    if plan.scheme == "holdout":
        folds = holdout(units, plan.test_size, seed)
        if not len(folds[0].train):
            raise _too_few(
                f"A `test_size` of {plan.test_size:g} leaves none of the {count} {unit_name} to fit on. Lower it, "
                "or send more rows."
            )
        return folds
    needed = plan.folds + (times is not None)
    if count < needed:
        raise _too_few(
            f"{plan.folds} `folds` need {needed} {unit_name}, and there are {count}. Lower `folds`, or send more rows."
        )
    return kfold(units, plan.folds, seed) if times is None else forward(times, plan.folds)


def _too_few(message: str) -> UnusableError:
    return UnusableError("too_few_rows", message)
