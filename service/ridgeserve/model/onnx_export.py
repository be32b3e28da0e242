"""A model as one ONNX graph, from its columns to its answers.

It works in double precision, and scales features by the encoder's own steps. A row that repeats a training row, or lies
on a tree's border, then has the same bits as in the service.
"""

import json
from collections.abc import Callable
from functools import reduce
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import helper

from ridgeserve.arrays import Floats, Mask
from ridgeserve.errors import UnusableError
from ridgeserve.model.calibration import LARGEST_LOG_ODDS, Calibration
from ridgeserve.model.model import Model
from ridgeserve.model.onnx_graph import DOUBLE, INTEGER, TEXT, Graph, Value
from ridgeserve.model.target import Classes, Numbers
from ridgeserve.numerics.expansion import Blend, Expansion
from ridgeserve.numerics.kernels.families.base import Shape
from ridgeserve.numerics.kernels.families.precomputed import Precomputed, nearest_columns
from ridgeserve.numerics.kernels.kernel import Term
from ridgeserve.numerics.kernels.measures import Pairing
from ridgeserve.numerics.trees.forest import Forest, Operation
from ridgeserve.tables import Encoder, from_records
from ridgeserve.tables.columns.base import Column, MeasuredColumn, RawColumn
from ridgeserve.tables.columns.boolean import BooleanColumn
from ridgeserve.tables.columns.category import UNSEEN, CategoryColumn
from ridgeserve.tables.columns.number import NumberColumn
from ridgeserve.tables.columns.spelling import Marks, level_name, marks_for
from ridgeserve.tables.wording import quoted

COLUMN_TYPES = (NumberColumn, BooleanColumn, CategoryColumn)
# Rows go in blocks whose largest tensor has about this many values.
BLOCK_VALUES = 250_000
_GAP = -2

# The families with no compiled formula, from the inner product and the squared norms of the row and the point.
_OTHER_FORMULAS: dict[str, Callable[[Any, Value, Value, Floats], Value]] = {
    "sigmoid": lambda family, product, row, point: (product + float(family.coef0)).op("Tanh"),
    "cosine": lambda family, product, row, point: product.over(row.op("Sqrt") * np.sqrt(point)),
    "tanimoto": lambda family, product, row, point: product.over(row + point - product),
}


def export_onnx(model: Model) -> bytes:
    _check(model)
    graph, target, function = Graph(model.encoder.names), model.target, model.function
    features, faults = _features(graph, model.encoder)
    if not model.expansion.kernel.terms[0].family.signed:
        faults += (features.op("Less", 0.0).cast() * np.equal(model.encoder.levels, 0).astype(float)).sum(1)
    sums = graph.in_blocks(features, _block_rows(function), lambda rows: _sums(function, rows), target.width)
    # Where the service would refuse a row, its numbers are NaN.
    sound = (faults + (features * 0.0).sum(1) + (sums * 0.0).sum(1)).op("Equal", 0.0).with_axis(1)
    if isinstance(target, Classes):
        _classes(target, sums, sound)
    else:
        assert isinstance(target, Numbers)
        _output("predictions", _in_units(target, sums), sound, target.width)
    exported = graph.model(producer_name="ridgeserve", producer_version=version("ridgeserve"))
    about = {"target": model.info.target, **({"classes": target.classes} if target.classes else {})}
    helper.set_model_props(exported, {name: json.dumps(value) for name, value in about.items()})
    return exported.SerializeToString()


def _check(model: Model) -> None:
    def refuse(cause: str, remedy: str) -> None:
        raise UnusableError("not_exportable", f"{cause}, which ONNX export cannot hold. Export as JSON, or {remedy}.")

    if model.forecaster:
        refuse(f"The model forecasts along the column {quoted(model.encoder.names[0])}", "train with no `horizon`")
    for column in model.encoder.columns:
        if type(column) not in COLUMN_TYPES:
            refuse(f"Column {quoted(column.name)} is of the type {column.describe().type}", "`ignore` it in training")
        if column.scorer:
            refuse(f"Column {quoted(column.name)} is also read by its words", "list it in `categorical` in training")
        if not column.name:
            refuse("A column has an empty name", "name it and train again")
    for term in (term for expansion in model.function.expansions for term in expansion.kernel.terms):
        if not term.family.formula and term.family.name not in (*_OTHER_FORMULAS, Precomputed.name):
            refuse(f"The model has a {term.family.name} kernel", "train with another `kernel`")


def _features(graph: Graph, encoder: Encoder) -> tuple[Value, Value]:
    """rows × features, and for each row 1 if it lacks every value and may not."""
    marks = marks_for(encoder.to_plain()["missing"])
    features, gaps = [], []
    for column in encoder.columns:
        values, gap = (_numbers if isinstance(column, MeasuredColumn) else _codes)(graph, column, marks)
        nothing = np.array([np.nan])
        filler, *flag = column.expand(nothing if column.may_be_missing else column.filled(nothing, np.array([True])))
        features += [gap.op("Where", filler.astype(float), values), *(gap.cast() for _ in flag)]
        gaps.append(gap)
    matrix = graph.op("Concat", *(feature.with_axis(1) for feature in features), axis=1)
    empty = reduce(lambda one, other: one.op("And", other), gaps).cast()
    needs_values = not all(column.may_be_missing for column in encoder.columns)
    return (matrix - encoder.center) / encoder.scale, empty * float(needs_values)


def _numbers(graph: Graph, column: Column, marks: Marks) -> tuple[Value, Value]:
    values = graph.input(column.name, DOUBLE)
    marked = (values.op("Equal", mark) for mark in sorted(marks.numbers))
    return values, reduce(lambda one, other: one.op("Or", other), marked, values.op("IsNaN"))


def _codes(graph: Graph, column: Column, marks: Marks) -> tuple[Value, Value]:
    """The graph can only look text up, so the column itself reads the likely spellings ahead."""
    known = [*column.level_names(), *map(level_name, marks.extra)]
    variants = (each for text in known for each in (text, text.lower(), text.upper(), text.title(), f"{text}.0"))
    texts = sorted({*variants, *marks.spellings})
    read = column.parse(RawColumn(from_records([{"cell": text} for text in texts]), "cell", marks)).values
    pairs = zip(texts, np.nan_to_num(read, nan=_GAP).tolist(), strict=True)
    table = {text: int(code) for text, code in pairs if code != UNSEEN}
    lookup = {"keys_strings": [*table], "values_int64s": [*table.values()], "default_int64": int(UNSEEN)}
    codes = graph.input(column.name, TEXT).op("LabelEncoder", domain="ai.onnx.ml", **lookup)
    return codes.cast(), codes.op("Equal", _GAP)


def _block_rows(function: Blend) -> int:
    sizes = [function.main.points.size]
    sizes += [forest.asked.size * forest.alpha.shape[2] for forest in function.forests]
    terms = (term for expansion in function.expansions for term in expansion.kernel.terms)
    sizes += [len(term.warp.knots) * max(map(len, term.warp.knots)) for term in terms if term.warp]
    return max(BLOCK_VALUES // max(sizes), 1)


def _sums(function: Blend, rows: Value) -> Value:
    parts = [
        _kernel(term, expansion, rows) @ (term.weight * expansion.alpha)
        for expansion in function.expansions
        for term in expansion.kernel.terms
    ]
    parts += [_forest(forest, rows) for forest in function.forests]
    return reduce(Value.__add__, parts) + function.main.intercept


def _kernel(term: Term, expansion: Expansion, rows: Value) -> Value:
    """rows × points"""
    family, levels = term.family, expansion.kernel.levels
    if isinstance(family, Precomputed) and term.scales is not None:
        return rows.columns(nearest_columns(expansion.points, term.scales))
    weights, coded = term.feature_weights(len(levels)), np.array(levels) > 0
    if term.warp and (pieces := term.warp.pieces):
        lines = [pieces.get(feature, np.array([[0.0, 0.0, 1.0]] * 2)) for feature in range(len(levels))]
        longest = max(map(len, lines))
        even = np.array([np.pad(line, [(0, longest - len(line)), (0, 0)], "edge") for line in lines])
        rows = _piecewise(rows, even[:, 1:, 0], even[:, :, 2]) + term.warp(np.zeros((1, len(levels))))
    measure = _measure(term, rows, term.warped(expansion.points), weights, coded)
    if family.formula is None:
        own = (rows * rows @ (weights * ~coded)[:, None]) + weights[coded].sum()
        return _OTHER_FORMULAS[family.name](family, measure, own, term.norms(expansion.points, levels))
    shape, a, b = family.formula
    if shape == Shape.POWER:
        return (measure + float(a)).op("Pow", float(b))
    if shape == Shape.DECAY:
        return measure.op("Neg").op("Exp")
    radius = measure.op("Sqrt")
    return ((radius * float(b) + float(a)) * radius + 1.0) * radius.op("Neg").op("Exp")


def _measure(term: Term, rows: Value, points: Floats, weights: Floats, coded: Mask) -> Value:
    """Features of weight 0 are left out, but for one if that would leave none."""
    measure, used = term.family.measure, (weights != 0) | (np.arange(len(weights)) == weights.argmax())
    parts = []
    if len(at := np.flatnonzero(used & ~coded)):
        pairing, center, *_ = measure.plan(points[:, at], weights[at], term.family.cusped)
        parts.append(_between_numbers(pairing, rows.columns(at), points[:, at], weights[at], center))
    if len(at := np.flatnonzero(used & coded)):
        codes = np.where(points[:, at] < 0, np.nan, points[:, at])  # an unseen level does not even equal itself
        same = rows.columns(at).with_axis(2).op("Equal", codes.T)
        counted = same if measure.pairing == Pairing.PRODUCT else same.op("Not")
        parts.append(_weighted(counted.cast(), measure.category * weights[at]))
    return reduce(Value.__add__, parts)


def _between_numbers(pairing: Pairing, rows: Value, points: Floats, weights: Floats, center: Any) -> Value:
    if pairing == Pairing.PRODUCT:
        return rows @ (points * weights).T
    if pairing == Pairing.SQUARE_BY_PRODUCT:
        rows, points = rows - center, points - center
        squares = rows * rows @ weights[:, None] + np.square(points) @ weights
        return (squares - rows @ (2 * points * weights).T).op("Max", 0.0)
    apart = rows.with_axis(2) - points.T
    if pairing == Pairing.CHI_SQUARE:
        return _weighted((apart * apart).over(rows.with_axis(2) + points.T), weights)
    return _weighted(apart * apart if pairing == Pairing.SQUARE else apart.op("Abs"), weights)


def _weighted(amounts: Value, weights: Floats) -> Value:
    """From rows × features × points to rows × points."""
    return amounts.graph.op("MatMul", weights[None], amounts).op("Squeeze", [1])


def _piecewise(values: Value, knots: Floats, slopes: Floats) -> Value:
    """For each column, the curve through 0 that has its `slopes` before, between and after its `knots`."""
    edges = np.pad(knots, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
    low, high = edges[:, :-1], edges[:, 1:]
    return ((values.with_axis(2).op("Max", low).op("Min", high) - np.clip(0, low, high)) * slopes).sum(2)


def _forest(forest: Forest, rows: Value) -> Value:
    graph, coordinates, (trees, leaves, outputs) = rows.graph, forest.coordinates, forest.alpha.shape
    operation, first, second = coordinates.recipes.T
    is_level = operation == Operation.LEVEL
    own = rows * coordinates.scale + coordinates.center
    own = (own.op("Abs") > 1e-12 * np.abs(coordinates.center)).op("Where", own, 0.0)
    a, b, values = own.columns(first), own.columns(np.where(is_level, 0, second)), rows.columns(first)
    if is_level.any():
        entries = graph.op("Where", is_level, values + (second + 1.0), 0.0).cast(INTEGER)
        values = graph.op("Where", is_level, graph.op("Gather", coordinates.table, entries), values)
    values = graph.op("Where", operation == Operation.DIFFERENCE, a - b, values)
    values = graph.op("Where", operation == Operation.RATIO, a.over(b), values)
    answers = (values.columns(forest.asked.T.astype(np.int64)) > forest.borders.T).cast()
    reached = _weighted(answers, np.exp2(range(forest.asked.shape[1]))).cast(INTEGER) + leaves * np.arange(trees)
    return graph.op("Gather", forest.alpha.reshape(-1, outputs), reached).sum(1)


def _in_units(target: Numbers, sums: Value) -> Value:
    values = sums if target.log_shift is None else (sums + target.log_shift.astype(float)).op("Exp")
    for limit, bound in zip(("Max", "Min"), target.bounds or (None, None), strict=True):
        values = values if bound is None else values.op(limit, float(bound))
    return values


def _classes(target: Classes, scores: Value, sound: Value) -> None:
    def for_each_class(values: Value) -> Value:
        return values if target.width > 1 else values.op("Pad", [0, 1, 0, 0])

    graph, link, logits = scores.graph, target.link, for_each_class(scores)
    chosen = logits.op("ArgMax", axis=1, keepdims=0)
    if isinstance(link, Calibration):
        logits = for_each_class(_piecewise(scores, link.knots[None], link.slopes[None]))
        logits = (logits - logits.op("ReduceMax", axes=[1])).op("Max", -LARGEST_LOG_ODDS)
    chances = None if link is None else logits.op("Softmax", axis=1)
    if chances and target.threshold is not None:
        is_positive = chances.columns(target.positive).op("GreaterOrEqual", float(target.threshold))
        chosen = is_positive.op("Where", target.positive, 1 - target.positive)
    labels = np.array(target.classes)
    labels = labels if labels.dtype.kind in "bif" else np.array(list(map(str, target.classes)), object)
    graph.output("predictions", graph.op("Gather", labels, chosen), helper.np_dtype_to_tensor_dtype(labels.dtype))
    if chances:
        _output("probabilities", chances, sound, len(labels))
    _output("scores", scores, sound, target.width)


def _output(name: str, values: Value, sound: Value, width: int) -> None:
    """One number a row if there is one column, as in the service's reply."""
    values = sound.op("Where", values, np.nan)
    values.graph.output(name, values if width > 1 else values.columns(0), DOUBLE, *[width] * (width > 1))
