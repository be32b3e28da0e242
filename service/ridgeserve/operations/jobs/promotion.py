"""A new model against the version that serves, on rows that this version was not trained on."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from ridgeserve.answers.compare import Comparison, compare, fresh_rows, paired
from ridgeserve.answers.predict import predict
from ridgeserve.arrays import Indices, Mask
from ridgeserve.errors import RidgeserveError
from ridgeserve.model.description import CLEARLY_WORSE, worse_note
from ridgeserve.model.model import Model
from ridgeserve.model.truth import spelling
from ridgeserve.operations.catalog import Decision, Kept
from ridgeserve.operations.jobs.kept import load_model, training_table
from ridgeserve.settings.spec import CompareOptions, Spec
from ridgeserve.tables import Table
from ridgeserve.training.copies import find_copies
from ridgeserve.training.dataset import Dataset
from ridgeserve_store import Blobs, Corrupt

FEWEST_FRESH_ROWS = 20
# The holdout is half of the fresh rows, but no more than this share of the table.
MOST_HELD_OUT = 0.25


def settled(decision: Decision, serving: int | None) -> dict[str, Any]:
    """The decision as it stands when the version is stored, by which time another may serve."""
    if serving is None:
        decision = Decision(True, "No version was serving.", None)
    elif serving != decision.serving:
        decision = Decision(False, f"Version {serving} began to serve meanwhile, and was not compared.", serving)
    return msgspec.to_builtins(decision)


def contest(
    blobs: Blobs, serving: Kept | None, table: Table, spec: Spec, model: Model, train: Callable[[Table], Model]
) -> Decision:
    """`model` has seen every row, so a twin that is trained without the holdout stands in for it."""
    if serving is None:
        return Decision(False, "", None)
    try:
        rival, fresh = _rival(blobs, serving, table)
        held = _holdout(Dataset(table, spec), fresh, model, spec.seed)
        if not held.any():
            reason = (
                f"Only {fresh.sum()} rows are not in the table of version {serving.version}, and a comparison needs "
                f"{FEWEST_FRESH_ROWS}, in two groups or at two times if the rows have those."
            )
            return Decision(False, reason, serving.version)
        options = CompareOptions(weights=spec.weights, on_error="skip")
        comparison = compare({serving.version: rival, 0: train(table.take(~held))}, table.take(held), options)
    except (RidgeserveError, Corrupt) as error:
        return Decision(False, f"It cannot be compared with version {serving.version}. {error}", serving.version)
    return _verdict(comparison, serving.version)


def _rival(blobs: Blobs, serving: Kept, table: Table) -> tuple[Model, Mask]:
    model = load_model(blobs, serving)
    return model, fresh_rows(model, training_table(blobs, serving, model), table)


def _holdout(dataset: Dataset, fresh: Mask, model: Model, seed: int) -> Mask:
    """The latest fresh rows if there are times, and else random ones, with a group or a row's copies together."""
    positions, held = dataset.table.positions, np.zeros_like(fresh)
    pool = fresh[positions]
    if pool.sum() < FEWEST_FRESH_ROWS:
        return held
    order = dataset.times
    if order is None:
        units = dataset.groups
        if units is None:
            view = dataset.view(model.expansion.kernel.terms[0].family)
            units = find_copies(view.problem, view.encoder.levels)
        order = np.random.default_rng(seed).random(len(dataset))[slice(None) if units is None else units]
    count = min(pool.sum() // 2, max(int(MOST_HELD_OUT * len(dataset)), FEWEST_FRESH_ROWS // 2))
    ranked = np.sort(order[pool])
    held[positions] = pool & (order >= ranked[-count]) & (order > ranked[0])
    return held


def _verdict(comparison: Comparison, serving: int) -> Decision:
    name, gap, promoted = comparison.metric, comparison.difference, comparison.best != serving
    old, new = (getattr(each.metrics, name) for each in comparison.versions)
    rows = comparison.versions[0].metrics.rows
    reason = (
        f"On {rows:,} held-out rows its {name} is {new:.4g}, which {'beats' if promoted else 'does not beat'} the "
        f"{old:.4g} of version {serving}."
    )
    difference = {"mean": gap.mean, "lower": gap.lower, "upper": gap.upper}
    return Decision(promoted, reason, serving, rows, name, old, new, difference)


def check_against_serving(blobs: Blobs, serving: Kept, table: Table, model: Model) -> None:
    """Where the two can be scored on the same rows, those decide the note `worse_than_serving`."""
    info, before = model.info, serving.info
    if model.residuals is None or (info.target, not info.classes) != (before.target, not before.classes):
        return
    with suppress(RidgeserveError, Corrupt):
        sample = model.residuals.held_out
        rival, fresh = _rival(blobs, serving, table.take(sample.index))
        rows = np.flatnonzero(fresh)
        if len(rows) < FEWEST_FRESH_ROWS:
            return
        old = predict(rival, table.take(sample.index).take(rows), probabilities=False).predictions
        answers = [old, *([each[row] for row in rows] for each in (sample.predicted, sample.actual))]
        if info.classes:
            answers = [list(map(spelling, each)) for each in answers]
        predicted, actual = np.split(np.reshape(answers, (3, len(rows), -1)), [2])
        losses = (predicted != actual if info.classes else np.square(predicted - actual)).mean(axis=2)
        weights = np.ones(len(rows)) if sample.weights is None else np.array(sample.weights)[rows]

        def errors(some: Indices) -> list[float]:
            return (np.average(losses[:, some], 1, weights[some]) ** (1 if info.classes else 0.5)).tolist()

        then, now = errors(np.arange(len(rows)))
        _, lower, _ = paired(lambda some: float(np.diff(errors(some))[0]), len(rows))
        info.notes = [note for note in info.notes if note.code != "worse_than_serving"]
        if now > CLEARLY_WORSE * then and (lower or 0) > (0 if info.classes else 1e-9 * actual.std()):
            texts = [f"error rate {error:.1%}" if info.classes else f"RMSE {error:.4g}" for error in (now, then)]
            where = f"On the same {len(rows):,} rows, which neither was fitted to"
            info.notes.append(worse_note(where, texts[0], texts[1], version=serving.version))
