"""Whether the parts of an imported model fit together. Each check raises ValueError with the reason."""

from typing import Any

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.model.model import Model, Records, Sample, sample_size
from ridgeserve.model.stored import to_plain
from ridgeserve.numerics.expansion import Expansion
from ridgeserve.numerics.kernels.kernel import Term

MOST_TERMS = 16


def check_model(model: Model) -> None:
    encoder, target = model.encoder, model.target
    _require(len(model.others) <= MOST_TERMS, f"`terms` may have at most {MOST_TERMS} entries")
    for name, part in to_plain(model).items():
        _require(name == "records" or _is_finite(part), f"`{name}` holds a null or a number that is not finite")
    for expansion in filter(None, (*model.function.expansions, model.dual)):
        check_expansion(expansion, encoder.levels, target.width)
    for forest in model.function.forests:
        fits = forest.alpha.shape[2] == target.width and len(forest.coordinates.center) == len(encoder.levels)
        _require(fits, "a forest needs a `center` for each feature, and an `alpha` for each output")
    _require(model.info.features == list(encoder.names) and model.info.rows > 0, "`info` does not fit `encoder`")
    _require(model.extent.low.shape == (len(encoder.levels),), "`extent` needs a value for each feature")
    if model.records:
        _check_records(model.records, model)
    if model.sample:
        _check_sample(model.sample, model)
    if model.intervals:
        _check_rows(model.intervals.difficulty.points, encoder.levels, "intervals")
        _require(len(model.intervals.spread) == target.width, "`intervals` must cover each target")
    if model.calibration:
        _require(model.calibration.n_classes == len(target.classes), "`calibration` does not fit the classes")
    if model.forecaster:
        _require(not target.classes and target.width == 1, "a forecaster has one numeric target")
        model.forecaster.check(encoder)
    if model.posterior:
        model.posterior.check(model.expansion)


def check_expansion(expansion: Expansion, levels: tuple[int, ...], outputs: int) -> None:
    points, alpha, terms = expansion.points, expansion.alpha, expansion.kernel.terms
    _check_rows(points, levels, "points")
    _require(expansion.kernel.levels == levels, "the kernel does not fit `encoder`")
    _require(
        alpha.shape == (len(points), outputs),
        f"`alpha` must have {outputs} for each of the {len(points)} `points`, and has the shape {alpha.shape}",
    )
    _require(expansion.intercept.shape == (outputs,), f"`intercept` must have one value for each of {outputs} outputs")
    _require(0 < len(terms) <= MOST_TERMS, f"`kernel` must have from 1 to {MOST_TERMS} terms")
    for term in terms:
        _check_term(term, levels)
        _require(term.family.signed or points.min() >= 0, f"the {term.family.name} kernel needs `points` of 0 or more")
    _require(np.isfinite(expansion(points[:10])).all(), "the sum overflows at its own `points`")


def _check_term(term: Term, levels: tuple[int, ...]) -> None:
    parameters = term.family.parameters
    _require(0 < parameters.get("gamma", 1) <= 1e150, "`gamma` must be above 0 and at most 1e150")
    _require(1 <= parameters.get("degree", 1) <= 100, "`degree` must be from 1 to 100")
    _require(parameters.get("nu", 0.5) in (0.5, 1.5, 2.5), "`nu` must be 0.5, 1.5 or 2.5")
    _require(term.weight >= 0, "a term's `weight` cannot be negative")
    _require(term.scales is not None or term.family.name != "precomputed", "a precomputed kernel needs its `scales`")
    if term.scales is not None:
        _require(term.scales.shape == (len(levels),) and term.scales.min() >= 0, "`scales` needs one for each feature")
    if term.warp is not None:
        _require(len(term.warp.knots) == len(term.warp.values) == len(levels), "`warp` needs one for each feature")
        for knots, values, count in zip(term.warp.knots, term.warp.values, levels, strict=True):
            rising = knots.ndim == 1 and knots.shape == values.shape and (knots[1:] > knots[:-1]).all()
            _require(rising and (not len(knots) or (len(knots) > 1 and not count)), "a warp's `knots` must rise")


def _check_rows(rows: Floats, levels: tuple[int, ...], name: str) -> None:
    _require(rows.ndim == 2 and len(rows) and rows.shape[1] == len(levels), f"`{name}` needs rows of {len(levels)}")
    counts = np.array(levels)
    codes = rows[:, counts > 0]
    valid = (codes == np.round(codes)) & (codes >= -1) & (codes < counts[counts > 0])
    _require(valid.all(), f"`{name}` holds a category that `encoder` lacks")


def _check_records(records: Records, model: Model) -> None:
    count, names = len(model.by_rows.points), set(model.encoder.names)
    fits = (
        names.issuperset(records.others)
        and all(len(cells) == count for cells in (records.positions, *records.others.values()))
        and records.numbers.shape == (count, len(names) - len(records.others))
        and records.targets.shape == (count, model.target.width)
    )
    _require(fits and _is_finite(records.targets), "`records` needs every column and target for each point")


def _check_sample(sample: Sample, model: Model) -> None:
    problem, levels = sample.problem, model.encoder.levels
    _check_rows(problem.features, levels, "sample")
    fits = problem.targets.shape == (len(problem), model.target.width) and problem.weights.shape == (len(problem),)
    _require(fits and min(problem.weights.min(), sample.total_weight) > 0, "`sample` needs targets and weights")
    _require(len(problem) <= min(sample_size(len(levels)), model.info.rows), "`sample` has too many rows")


def _is_finite(part: Any) -> bool:
    if isinstance(part, dict | list):
        return all(map(_is_finite, part.values() if isinstance(part, dict) else part))
    return bool(np.isfinite(part).all()) if isinstance(part, np.ndarray) else True


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise ValueError(reason)
