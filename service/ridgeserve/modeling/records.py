"""The training rows that a model keeps, so that it can show what lies behind a prediction."""

import numpy as np

from ridgeserve.arrays import Indices
from ridgeserve.modeling.dataset import Dataset
from ridgeserve.modeling.model import Records
from ridgeserve.numerics.categories import expand_categories
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.problem import Problem
from ridgeserve.tables import Encoder

# A linear model of more values than this keeps its weights alone, and stays small.
MOST_DUAL_VALUES = 1_000_000


def records_of(dataset: Dataset, encoder: Encoder, rows: Indices) -> Records:
    table = dataset.table.take(rows)
    columns = dict(zip(encoder.names, encoder.stored_cells(table), strict=True))
    numbers = [cells for cells in columns.values() if isinstance(cells, np.ndarray)]
    return Records(
        positions=table.positions.tolist(),
        numbers=np.column_stack(numbers) if numbers else np.empty((len(rows), 0)),
        others={name: cells for name, cells in columns.items() if isinstance(cells, list)},
        targets=dataset.targets[rows],
    )


@np.errstate(over="ignore", invalid="ignore")
def dual_form(primal: Expansion, problem: Problem, ridge_penalty: float) -> Expansion | None:
    """Linear weights as a sum over training rows: ridge's own α where λ > 0, else the least-norm α."""
    if len(problem) * len(primal.points) > MOST_DUAL_VALUES:
        return None
    if ridge_penalty > 0:
        alpha = problem.weights[:, None] * (problem.targets - primal(problem.features)) / ridge_penalty
    else:
        columns = expand_categories(problem.features, primal.kernel.levels)
        alpha = np.linalg.lstsq((columns - problem.intercept * columns.mean(axis=0)).T, primal.alpha)[0]
    return Expansion(primal.kernel, problem.features, alpha, primal.intercept) if np.isfinite(alpha).all() else None
