"""Versions of a model, scored on the same rows."""

from collections.abc import Callable, Mapping
from functools import reduce

import msgspec
import numpy as np
from scipy.special import stdtrit

from ridgeserve.answers.evaluate import find_targets, score
from ridgeserve.arrays import Indices, Mask, finite
from ridgeserve.errors import UnusableError
from ridgeserve.model.model import Model
from ridgeserve.model.reports import Metrics
from ridgeserve.model.target import as_loss
from ridgeserve.model.truth import class_numbers, read_values
from ridgeserve.notes import Note
from ridgeserve.settings.roles import target_columns
from ridgeserve.settings.spec import CompareOptions
from ridgeserve.tables import Table, read_labels

LEVEL = 0.95
JACKKNIFE_GROUPS = 40


class Difference(msgspec.Struct):
    """The second version's figure less the first's, with a 95% interval if the rows allow one."""

    versions: list[int]
    mean: float
    lower: float | None
    upper: float | None


class VersionMetrics(msgspec.Struct):
    version: int
    metrics: Metrics


class Comparison(msgspec.Struct, kw_only=True):
    """`best` is by `metric`. `difference` is between it and the runner-up, in the order of `versions`."""

    model: str | None = None
    metric: str
    versions: list[VersionMetrics]
    best: int
    difference: Difference
    notes: list[Note]


def compare(models: Mapping[int, Model], table: Table, options: CompareOptions) -> Comparison:
    """`models` are by version. A tie goes to the first."""
    given = target_columns(table, options.target)
    if len({(model.target.task, tuple(given) or model.target.names) for model in models.values()}) > 1:
        raise UnusableError("unsupported", "These versions predict different things. Evaluate each by itself.")
    scored = {version: score(model, table, options) for version, model in models.items()}
    common = reduce(np.intersect1d, (each.positions for each in scored.values()))
    if not len(common):
        raise UnusableError("empty_table", "No row can be predicted by all of these versions. Evaluate each by itself.")
    rows = {version: np.searchsorted(each.positions, common) for version, each in scored.items()}
    metrics = {version: each.metrics(rows[version]) for version, each in scored.items()}
    name = _metric(options.metric, [*models.values()][-1], [*metrics.values()])
    ranked = sorted(models, key=lambda version: as_loss(name, getattr(metrics[version], name)))
    pair = [version for version in models if version in ranked[:2]]

    def gap(some: Indices) -> float:
        figures = [getattr(scored[version].metrics(rows[version][some]), name) for version in pair]
        return np.nan if None in figures else figures[1] - figures[0]

    return Comparison(
        metric=name,
        versions=[VersionMetrics(*entry) for entry in metrics.items()],
        best=ranked[0],
        difference=Difference(pair, *paired(gap, len(common))),
        notes=list({note.message: note for each in scored.values() for note in each.notes}.values()),
    )


def paired(gap: Callable[[Indices], float], count: int) -> tuple[float, float | None, float | None]:
    """The gap on all rows, and its interval by the grouped jackknife, which also suits figures such as AUC."""
    mean, groups = gap(np.arange(count)), min(count, JACKKNIFE_GROUPS)
    if groups < 2:
        return mean, None, None
    group = np.random.default_rng(0).permutation(count) % groups
    error = np.std([gap(np.flatnonzero(group != left_out)) for left_out in range(groups)]) * np.sqrt(groups - 1)
    reach = stdtrit(groups - 1, (1 + LEVEL) / 2) * error
    return mean, finite(mean - reach), finite(mean + reach)


def _metric(asked: str | None, last: Model, metrics: list[Metrics]) -> str:
    usual = ("rmse" if last.method.squared else "mae", "log_loss", "error_rate")
    for name in [asked] if asked else [str(last.info.settings.get("metric")), *usual]:
        if all(getattr(each, name, None) is not None for each in metrics):
            return name
    raise UnusableError("unsupported", f"Not all of these versions have a {asked} on these rows. Leave `metric` out.")


def fresh_rows(model: Model, trained_on: Table, table: Table) -> Mask:
    """The rows of `table` that the model can read, and that differ from all of its own in a feature or target."""
    (_, seen), (rows, keys) = _fingerprints(model, trained_on), _fingerprints(model, table)
    fresh = np.zeros(table.n_rows, dtype=np.bool_)
    fresh[rows] = ~np.isin(keys, seen)
    return fresh


def _fingerprints(model: Model, table: Table) -> tuple[Indices, Indices]:
    features, kept, _ = model.encoder.encode(table, skip=True)
    rows = np.arange(table.n_rows) if kept is None else kept
    targets, classes = find_targets(model, table), model.target.classes
    labels = read_labels(table, targets[0], classes) if classes else []
    truth = np.array(class_numbers(labels, classes)) if classes else read_values(table, targets)
    # Adding 0 makes -0.0 the same bytes as 0.0.
    return rows, np.array([hash(row.tobytes()) for row in np.column_stack([features, truth[rows]]) + 0.0])
