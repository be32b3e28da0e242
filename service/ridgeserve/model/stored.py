"""The stored format: the layout of a model in an artifact and an export, and the upgrades from older layouts.

These types are what is on disk, so their field names never change. Each is matched to the code's own class by the
position of its fields, which leaves the code free to rename them. A new layout raises `FORMAT` and adds an upgrade.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnusableError
from ridgeserve.model import calibration, difficulty, extent, intervals, model, reports, target
from ridgeserve.model.forecaster import Forecaster
from ridgeserve.numerics import expansion, posterior, problem, spectrum
from ridgeserve.numerics.kernels import kernel, warp
from ridgeserve.numerics.kernels.families import FAMILIES, named_family
from ridgeserve.numerics.trees import forest
from ridgeserve.tables import Encoder

Plain = dict[str, Any]

FORMAT = 2
# By format, what turns it into the next one.
UPGRADES: dict[int, Callable[[Plain], Plain]] = {1: lambda plain: {**plain, "terms": []}}


class Whole(np.ndarray[Any, Any]):
    """An array of whole numbers."""


class Warp(msgspec.Struct):
    knots: tuple[Floats, ...]
    values: tuple[Floats, ...]


class Term(msgspec.Struct):
    """Every term carries every parameter, whether its family uses it or not."""

    family: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0
    nu: float = 1.5
    weight: float = 1.0
    scales: Floats | None = None
    warp: Warp | None = None


class Kernel(msgspec.Struct):
    terms: tuple[Term, ...]
    levels: tuple[int, ...]


class Expansion(msgspec.Struct):
    kernel: Kernel
    points: Floats
    alpha: Floats
    intercept: Floats


class Coordinates(msgspec.Struct):
    recipes: Whole
    table: Floats
    center: Floats
    scale: Floats


class Forest(msgspec.Struct):
    coordinates: Coordinates
    asked: Whole
    borders: Floats
    alpha: Floats


class KernelTerm(msgspec.Struct, tag="kernel"):
    """Its points are those of the main expansion."""

    name: str
    kernel: tuple[Term, ...]
    alpha: Floats


class ForestTerm(msgspec.Struct, tag="forest"):
    name: str
    forest: Forest


class Outputs(msgspec.Struct):
    """A field that is unset is not written, so a model without it has the layout that it always had."""

    names: tuple[str, ...]
    classes: tuple[reports.Label, ...] | None = None
    positive: int | msgspec.UnsetType = msgspec.UNSET
    threshold: float | msgspec.UnsetType = msgspec.UNSET
    log_shift: list[float] | msgspec.UnsetType = msgspec.UNSET
    bounds: tuple[float | None, float | None] | msgspec.UnsetType = msgspec.UNSET


class Extent(msgspec.Struct):
    low: Floats
    high: Floats
    least_closest: float | None


class Records(msgspec.Struct):
    positions: list[int]
    numbers: Floats
    others: dict[str, list[Any]]
    targets: Floats


class Problem(msgspec.Struct):
    features: Floats
    targets: Floats
    weights: Floats
    intercept: bool


class Sample(msgspec.Struct):
    problem: Problem
    total_weight: float


class Difficulty(msgspec.Struct):
    points: Floats
    errors: Floats
    powers: Floats
    spacing: float
    reach: float
    horizon: float


class Intervals(msgspec.Struct):
    count: int
    scores: Floats
    extremes: Floats
    spread: Floats
    difficulty: Difficulty


class Calibration(msgspec.Struct):
    n_classes: int
    knots: Floats
    slopes: Floats


class Posterior(msgspec.Struct):
    prior_variance: Floats
    factor: Floats
    intercept_variance: float
    center: Floats | None = None
    shrinkage: Floats | None = None


class Spectrum(msgspec.Struct):
    eigenvalues: Floats
    projections: Floats
    remainder: float
    freedom: float
    rows: int
    sampled_rows: int
    scale: float = 1.0


class Model(msgspec.Struct):
    """`info` and `residuals` are stored as the API gives them. The encoder and forecaster have their own types."""

    encoder: Encoder
    expansion: Expansion
    outputs: Outputs
    info: reports.ModelInfo
    extent: Extent
    dual: Expansion | None = None
    records: Records | None = None
    sample: Sample | None = None
    residuals: reports.Residuals | None = None
    intervals: Intervals | None = None
    calibration: Calibration | None = None
    posterior: Posterior | None = None
    linear_spectrum: Spectrum | None = None
    terms: tuple[KernelTerm | ForestTerm, ...] = ()
    forecaster: Forecaster | None = None


_CLASS_OF: dict[type, type] = {
    Warp: warp.Warp,
    Kernel: kernel.Kernel,
    Expansion: expansion.Expansion,
    Coordinates: forest.Coordinates,
    Forest: forest.Forest,
    Extent: extent.Extent,
    Records: model.Records,
    Problem: problem.Problem,
    Sample: model.Sample,
    Difficulty: difficulty.Difficulty,
    Intervals: intervals.Intervals,
    Calibration: calibration.Calibration,
    Posterior: posterior.Posterior,
    Spectrum: spectrum.Spectrum,
    Model: model.Model,
}
_STORED_AS = {own: stored for stored, own in _CLASS_OF.items()}


def to_plain(whole: model.Model) -> Plain:
    """Arrays and JSON-like values. A model that needs nothing newer is written in format 1, which any release reads."""
    plain = _plain(_stored(whole))
    has_newer_column = any(column["type"] == "vector" or "words" in column for column in plain["encoder"]["columns"])
    if not whole.forecaster:
        del plain["forecaster"]
    if has_newer_column or whole.forecaster or plain["terms"] or plain["outputs"].keys() - {"names", "classes"}:
        return {"format": FORMAT, **plain}
    del plain["terms"]
    return {"format": 1, **plain}


def from_plain(plain: Plain) -> model.Model:
    """Of this format or an older one. Arrays may be lists. Raises msgspec.ValidationError or ValueError if unsound."""
    found = plain.get("format")
    if type(found) not in (int, float) or found not in (*UPGRADES, FORMAT):
        raise UnusableError(
            "unknown_format",
            f"The model has the format {str(found)[:20]}, and this release reads up to format {FORMAT}. "
            "Upgrade ridgeserve.",
        )
    for older in range(int(plain["format"]), FORMAT):
        plain = UPGRADES[older](plain)
    stored = msgspec.convert(plain, Model, dec_hook=_revive)
    restored: model.Model = _restored(msgspec.structs.replace(stored, terms=()))
    return dataclasses.replace(restored, others=tuple(_member(term, restored.expansion) for term in stored.terms))


def _member(term: KernelTerm | ForestTerm, main: expansion.Expansion) -> expansion.Member:
    if isinstance(term, ForestTerm):
        return expansion.Member(term.name, _restored(term.forest))
    own = kernel.Kernel(_restored(term.kernel), main.kernel.levels)
    return expansion.Member(term.name, expansion.Expansion(own, main.points, term.alpha, 0 * main.intercept))


def _stored(value: Any) -> Any:
    if isinstance(value, kernel.Term):
        parameters: Plain = value.family.parameters
        return Term(value.family.name, **parameters, weight=value.weight, scales=value.scales, warp=_stored(value.warp))
    if isinstance(value, target.Target):
        own = {field.name: field for field in dataclasses.fields(value) if field.name in Outputs.__struct_fields__}
        parts = {name: getattr(value, name) for name in own}
        parts = {name: part.tolist() if isinstance(part, np.ndarray) else part for name, part in parts.items()}
        return Outputs(**{name: part for name, part in parts.items() if part != own[name].default})
    if isinstance(value, expansion.Member):
        name, function = value
        if isinstance(function, forest.Forest):
            return ForestTerm(name, _stored(function))
        return KernelTerm(name, _stored(function.kernel.terms), function.alpha)
    if type(value) in _STORED_AS:
        return _STORED_AS[type(value)](*(_stored(getattr(value, own.name)) for own in dataclasses.fields(value)))
    return tuple(map(_stored, value)) if isinstance(value, tuple) else value


def _restored(value: Any) -> Any:
    if isinstance(value, Term):
        if value.family not in FAMILIES:
            raise ValueError(f"a kernel's family must be one of {', '.join(FAMILIES)}")
        family = named_family(value.family, msgspec.structs.asdict(value))
        return kernel.Term(family, value.weight, value.scales, _restored(value.warp))
    if isinstance(value, Outputs):
        if not value.names or (value.classes is not None and (len(value.classes) < 2 or len(value.names) > 1)):
            raise ValueError("a model needs a target, and a classifier exactly one with two classes or more")
        kind = target.Classes if value.classes else target.Numbers
        parts = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind)}
        given: Plain = {name: part for name, part in parts.items() if part is not None and part is not msgspec.UNSET}
        given |= {name: np.array(part) for name, part in given.items() if isinstance(part, list)}
        return kind(**given)
    if type(value) in _CLASS_OF:
        return _CLASS_OF[type(value)](*map(_restored, msgspec.structs.astuple(value)))
    if isinstance(value, Whole):
        return np.asarray(value)
    return tuple(map(_restored, value)) if isinstance(value, tuple) else value


def _plain(value: Any) -> Any:
    if isinstance(value, Encoder):
        return value.to_plain()
    if isinstance(value, reports.ModelInfo | reports.Residuals):
        return msgspec.to_builtins(value)
    if isinstance(value, msgspec.Struct):
        parts = {"type": value.__struct_config__.tag or msgspec.UNSET, **msgspec.structs.asdict(value)}
        return {name: _plain(part) for name, part in parts.items() if part is not msgspec.UNSET}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _revive(kind: Any, value: Any) -> Any:
    if kind is Encoder:
        return Encoder.from_plain(value)
    array = np.asarray(value)
    if kind is Whole:
        if array.dtype.kind != "i":
            raise TypeError("Expected whole numbers")
        return array.view(Whole)
    if array.dtype.kind not in "fiu" and not all(cell is None or type(cell) in (int, float) for cell in array.flat):
        raise TypeError("Expected numbers")
    try:
        return array.astype(np.float64, copy=False)
    except OverflowError as error:
        raise ValueError(error) from None
