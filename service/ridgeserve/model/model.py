"""A fitted model: everything that answering a request needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.model.calibration import Calibration
from ridgeserve.model.extent import Extent
from ridgeserve.model.forecaster import Forecaster
from ridgeserve.model.intervals import Intervals
from ridgeserve.model.reports import ModelInfo, Residuals
from ridgeserve.model.target import Target
from ridgeserve.numerics.expansion import Blend, Expansion, Member
from ridgeserve.numerics.posterior import Posterior
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.spectrum import Spectrum, kernel_spectrum
from ridgeserve.settings.methods import METHODS, Method, Ridge
from ridgeserve.tables import Encoder


@dataclass(frozen=True, eq=False)
class Records:
    """Training rows as they were sent. `numbers` has the columns that are not in `others`, with NaN for a gap."""

    positions: list[int]
    numbers: Floats
    others: dict[str, list[Any]]
    targets: Floats

    def values(self, row: int, names: tuple[str, ...]) -> dict[str, Any]:
        numbers = (None if np.isnan(number) else number for number in self.numbers[row].tolist())
        return {name: self.others[name][row] if name in self.others else next(numbers) for name in names}


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of the training rows, in random order, and the weight of them all."""

    problem: Problem
    total_weight: float


@dataclass(frozen=True, eq=False)
class Model:
    """`records` has a row for each point of `by_rows`. Imported expansions lack the parts that need targets.

    `dual` is the same function as `expansion`, written over training rows, where that one was solved for weights.
    In a blend, `expansion` is the learnt kernel's term, and `others` are added to it. A `forecaster` answers in
    place of both.
    """

    encoder: Encoder
    expansion: Expansion
    target: Target
    info: ModelInfo
    extent: Extent
    dual: Expansion | None = None
    records: Records | None = None
    sample: Sample | None = None
    residuals: Residuals | None = None
    intervals: Intervals | None = None
    calibration: Calibration | None = None
    posterior: Posterior | None = None
    linear_spectrum: Spectrum | None = None
    others: tuple[Member, ...] = ()
    forecaster: Forecaster | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "target", self.target.linked(self.method, self.calibration))

    @cached_property
    def function(self) -> Blend:
        return Blend(self.expansion, self.others)

    @property
    def by_rows(self) -> Expansion:
        return self.dual or self.expansion

    @cached_property
    def method(self) -> type[Method]:
        """An expansion that was imported bare counts as ridge."""
        return METHODS.get(str(self.info.settings.get("method")), Ridge)

    @cached_property
    def spectrum(self) -> Spectrum:
        """Computed when first asked for, since it can take longer than the fit did."""
        sample, kernel, points = self.sample or self._points_as_sample(), self.expansion.kernel, self.expansion.points
        # More centres than the sample or the features have directions take none of those away.
        directions = min(len(sample.problem), kernel.width if kernel.is_plain_linear else np.inf)
        centers = points if self.info.settings.get("solver") == "nystrom" and len(points) < directions else None
        if self.linear_spectrum is not None and centers is None:
            return self.linear_spectrum
        return kernel_spectrum(sample.problem, kernel, self.info.rows, sample.total_weight, centers)

    def _points_as_sample(self) -> Sample:
        points = self.expansion.points[:: -(-len(self.expansion.points) // sample_size(len(self.encoder.levels)))]
        return Sample(Problem(points, self.expansion(points), np.ones(len(points)), False), self.info.rows)


def sample_size(width: int) -> int:
    """The rows whose kernel matrix a web worker can decompose in a few seconds."""
    return int(np.clip(4_000_000 // width, 200, 2_000))
