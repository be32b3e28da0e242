"""Why a model predicts what it does: by training point, and by column."""

import math

import numpy as np
from msgspec.structs import replace

from ridgeserve.answers.predict import compute
from ridgeserve.arrays import Floats
from ridgeserve.errors import TooLargeError, UnusableError
from ridgeserve.model.effects import BACKGROUND_ROWS, column_effects, effects_cost
from ridgeserve.model.forecaster import refuse
from ridgeserve.model.model import Model
from ridgeserve.model.reports import Explanation, Explanations, Influence, Label
from ridgeserve.model.target import Numbers
from ridgeserve.model.truth import spelling
from ridgeserve.notes import Note
from ridgeserve.numerics.expansion import LEARNT, Expansion
from ridgeserve.settings.spec import ExplainOptions
from ridgeserve.tables import Table
from ridgeserve.tables.columns.base import RawColumn
from ridgeserve.tables.wording import listed

# For one request: about half a minute of kernel values, and a reply of some tens of megabytes.
MOST_KERNEL_VALUES = 10**10
MOST_REPLY_VALUES = 3_000_000
MOST_WORDS = 10


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def explain(model: Model, table: Table, options: ExplainOptions) -> Explanations:
    check_size(model, table.n_rows, options.top)
    (asked, is_opposite), target = _asked_output(model, options.output), model.target
    outcomes = compute(model, table, skip=False)
    background, log_shift = _background(model), target.log_shift if isinstance(target, Numbers) else None
    shift = 0.0 if log_shift is None else log_shift
    baseline, intercepts = model.function(background).mean(axis=0) + shift, model.expansion.intercept + shift
    top, notes = options.top, outcomes.notes
    if model.records is None and model.sample is not None:
        message = "A linear model this large keeps its weights and not its rows, so only `features` explains it."
        top, notes = 0, [*notes, Note("points_not_kept", message)]
    all_effects = column_effects(model.function, outcomes.features, background, model.encoder.sources)
    totals = target.fitted_scale(outcomes.values)
    # What a bound takes from the sum is shared among the columns by the size of their effects.
    clipped, sizes = totals - outcomes.sums - shift, np.abs(all_effects) + np.finfo(float).smallest_normal
    all_effects += clipped[:, None] * (sizes / sizes.sum(axis=1, keepdims=True))
    by_term = {name: function(outcomes.features) for name, function in model.others}
    has_words = table.n_rows and any(column.scorer for column in model.encoder.columns)
    raws, explanations = model.encoder.raw_columns(table) if has_words else [], []
    for row, (features, values, effects) in enumerate(zip(outcomes.features, totals, all_effects, strict=True)):
        output = asked if asked is not None else int(values.argmax()) if target.classes else 0
        points, total, intercept = (
            _influences(model, features, output, top),
            float(values[output]),
            float(intercepts[output]),
        )
        rest = total - intercept - sum(point.contribution for point in points)
        if not math.isfinite(rest + float(np.abs(effects).max()) + float(baseline[output])):
            raise UnusableError("overflow", f"Explaining {table.place(row)} overflows. Check its values and units.")
        terms = {name: float(own[row, output]) for name, own in by_term.items()}
        explanations.append(
            Explanation(
                prediction=total,
                label=target.decode(values[None])[0] if target.classes else None,
                output=target.output_names[output] if target.classes or len(values) > 1 else None,
                intercept=intercept,
                rest=rest,
                baseline=float(baseline[output]),
                features=dict(zip(model.encoder.names, effects[:, output].tolist(), strict=True)),
                points=points,
                terms={LEARNT: total - intercept - sum(terms.values()), **terms} if terms else None,
                words=_words(model, raws, row, features, output) or None,
                link=None if log_shift is None else "log",
            )
        )
    if is_opposite:
        explanations = [_negated(each, model.target.classes[0]) for each in explanations]
    return Explanations(explanations=explanations, notes=notes)


def _negated(explanation: Explanation, label: Label) -> Explanation:
    words = explanation.words
    return replace(
        explanation,
        output=label,
        words=words and {name: {word: -part for word, part in own.items()} for name, own in words.items()},
        terms=explanation.terms and {name: -part for name, part in explanation.terms.items()},
        features={name: -effect for name, effect in explanation.features.items()},
        points=[replace(point, alpha=-point.alpha, contribution=-point.contribution) for point in explanation.points],
        **{name: -getattr(explanation, name) for name in ("prediction", "intercept", "rest", "baseline")},
    )


@np.errstate(over="ignore", invalid="ignore")
def _influences(model: Model, features: Floats, output: int, top: int) -> list[Influence]:
    """A forest's points are leaves and not rows, so its part stays in `rest`."""
    kernels = {LEARNT: model.by_rows} | {name: own for name, own in model.others if isinstance(own, Expansion)}
    similarities = np.array([own.gram.block(features[None])[0] for own in kernels.values()])
    alpha, names = np.array([own.alpha[:, output] for own in kernels.values()]), [*kernels]
    contributions = similarities * alpha
    largest = np.unravel_index(np.argsort(-np.abs(contributions).ravel(), kind="stable")[:top], alpha.shape)
    influences = [
        Influence(
            index=int(point),
            similarity=float(similarities[term, point]),
            alpha=float(alpha[term, point]),
            contribution=float(contributions[term, point]),
            term=names[term] if model.others else None,
        )
        for term, point in zip(*largest, strict=True)
    ]
    if records := model.records:
        for influence in influences:
            point = influence.index
            influence.index, influence.values = records.positions[point], records.values(point, model.encoder.names)
            influence.target = model.target.actual(records.targets[[point]])[0]
    return influences


def _words(model: Model, raws: list[RawColumn], row: int, features: Floats, output: int) -> dict[str, dict[str, float]]:
    """For each text, its weightiest words, and how much lower the sum would be without each one's part in it."""
    found = {}
    for at, (column, raw) in enumerate(zip(model.encoder.columns, raws, strict=False)):
        if column.scorer and isinstance(text := raw.cells.at(row), str):
            parts = sorted(column.scorer.by_word(text).items(), key=lambda pair: -np.abs(pair[1]).max())[:MOST_WORDS]
            own = list(model.encoder.features_of(at))[-len(column.scorer.intercepts) :]
            rows = np.tile(features, (1 + len(parts), 1))
            rows[1:, own] -= np.reshape([part for _, part in parts], (len(parts), len(own))) / model.encoder.scale[own]
            whole, *without = model.function(rows)[:, output].tolist()
            effects = {word: whole - each for (word, _), each in zip(parts, without, strict=True) if each != whole}
            found[column.name] = dict(sorted(effects.items(), key=lambda pair: -abs(pair[1])))
    return found


def _background(model: Model) -> Floats:
    """The usual rows, against which a column's effect is measured."""
    if model.sample is not None:
        return model.sample.problem.features[:BACKGROUND_ROWS]
    return model.expansion.points[:: -(-len(model.expansion.points) // BACKGROUND_ROWS)]


def _asked_output(model: Model, name: str | None) -> tuple[int | None, bool]:
    """Its place, and whether its opposite is meant: two classes share one score, which is the second's."""
    if name is None:
        return None, False
    names = model.target.classes or model.target.names
    for spell in (str, spelling):
        if spell(name) in (spelt := [spell(other) for other in names]):
            place = spelt.index(spell(name))
            return (0, place == 0) if len(model.target.classes) == 2 else (place, False)
    raise UnusableError("invalid_setting", f"`output` cannot be {name[:80]!r}. This model scores {listed(names)}.")


def check_size(model: Model, rows: int, top: int) -> None:
    refuse(model.forecaster, "explain")
    columns, points = len(model.encoder.names), len(model.by_rows.points) * len(model.function.expansions)
    by_work = MOST_KERNEL_VALUES // (effects_cost(model.function, columns) + 50 * points)
    by_reply = MOST_REPLY_VALUES // ((min(top, points) + 1) * (columns + 5))
    if rows > (most := max(min(by_work, by_reply), 1)):
        raise TooLargeError(
            "too_many_rows",
            f"With a `top` of {top}, this model explains {most:,} rows a request, not {rows:,}. Send them in parts.",
        )
