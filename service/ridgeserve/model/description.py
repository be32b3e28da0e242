"""A model in words and figures: its kernel, and how it differs from the version before it."""

from typing import Any

from ridgeserve.model.reports import ModelInfo
from ridgeserve.notes import Note
from ridgeserve.numerics.expansion import LEARNT, Expansion, Member
from ridgeserve.numerics.kernels.kernel import Kernel
from ridgeserve.tables import Encoder
from ridgeserve.tables.wording import listed

CLEARLY_WORSE = 1.1


def describe_kernel(kernel: Kernel, encoder: Encoder) -> list[dict[str, Any]]:
    terms = []
    for term in kernel.terms:
        entry: dict[str, Any] = {"family": term.family.name, "weight": term.weight, **term.family.parameters}
        if term.scales is not None:
            entry["scales"] = dict(zip(encoder.feature_names, term.scales.tolist(), strict=True))
        if term.warp is not None:
            knots = zip(encoder.feature_names, term.warp.knots, strict=True)
            entry["warped"] = [name for name, own in knots if len(own)]
        terms.append(entry)
    return terms


def describe_terms(
    others: tuple[Member, ...], shares: dict[str, dict[str, float]], encoder: Encoder
) -> list[dict[str, Any]]:
    terms: list[dict[str, Any]] = [{"name": LEARNT, **shares[LEARNT]}]
    for name, function in others:
        if isinstance(function, Expansion):
            own: dict[str, Any] = {"kernel": describe_kernel(function.kernel, encoder)} if name in shares else {}
        else:
            own = {"trees": len(function.asked), "depth": function.asked.shape[1]}
        terms.append({"name": name, **shares.get(name, {}), **own})
    return terms


def comparison_notes(new: ModelInfo, serving: ModelInfo, version: int) -> list[Note]:
    notes = []
    if changes := _column_changes(new, serving):
        message = f"Unlike version {version}, which was serving, this one {' and '.join(changes)}. Check its callers."
        notes.append(Note("columns_changed", message))
    now, before = new.metrics, serving.metrics
    if now and before and new.target == serving.target and (now.rmse is None) == (before.rmse is None):
        # Two standard errors of the difference, so that chance alone seldom raises the note.
        noise = 2 * ((1 / now.rows + 1 / before.rows) * (now.error if now.rmse is None else before.error**2 / 2)) ** 0.5
        if now.error > max(CLEARLY_WORSE * before.error, before.error + noise, 1e-9 * (now.baseline_rmse or 0)):
            where = "Each on its own training rows, which may differ in difficulty"
            notes.append(worse_note(where, now.error_text, before.error_text, version=version))
    return notes


def worse_note(where: str, now: str, before: str, version: int) -> Note:
    message = (
        f"{where}, this version has {now}, and version {version}, which was serving, has {before}. Compare them on "
        "new rows; to go on serving that one, point the alias `prod` at it."
    )
    return Note("worse_than_serving", message)


def _column_changes(new: ModelInfo, serving: ModelInfo) -> list[str]:
    now, before = ({column.name: column.type for column in info.columns} for info in (new, serving))
    columns = {
        "needs": [name for name in now if name not in before],
        "does without": [name for name in before if name not in now],
        "has another type for": [name for name in now if before.get(name, now[name]) != now[name]],
    }
    changes = [f"{verb} {listed(names)}" for verb, names in columns.items() if names]
    if not changes and list(now) != list(before):
        changes.append("takes the columns of `X` in another order")
    if new.target != serving.target:
        changes.append(f"predicts {new.target!r} and not {serving.target!r}")
    elif new.classes != serving.classes:
        changes.append("has other classes")
    return changes
