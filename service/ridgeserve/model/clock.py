"""The steps in which a series moves: from times to steps, and back."""

from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np

from ridgeserve.arrays import Floats
from ridgeserve.tables.columns.date_spelling import DAY

WEEK, YEAR = 7 * DAY, 365.2425 * DAY
_UNITS = {"week": WEEK, "day": DAY, "hour": 3600, "minute": 60, "second": 1}
# A time this close to a whole step is on it, as after rounding or a change to summer time.
SLACK = 0.05


class Clock(msgspec.Struct, frozen=True):
    """Step 0 is at `origin`, and each is `size` long, in `unit`. Dates are given as local seconds since 1970.

    Months fall on the day `day`, or on their last. If only some steps of a week ever have a value, `open` lists them,
    and the others are not counted.
    """

    unit: Literal["number", "second", "month"]
    origin: float
    size: Annotated[float, msgspec.Meta(gt=0)]
    day: Annotated[int, msgspec.Meta(ge=1, le=31)] = 1
    open: tuple[Annotated[int, msgspec.Meta(ge=0, le=10**6)], ...] = ()

    @classmethod
    def of(cls, times: Floats, gaps: Floats, dated: bool) -> Self:
        """`times` are distinct and rising, and `gaps` are those between neighbours within each series."""
        size = float(np.quantile(gaps, 0.5, method="lower"))
        if dated and size >= 28 * DAY and (clock := cls._monthly(times, size)):
            return clock
        counts = np.rint(gaps / size)
        if not dated and np.abs(gaps / size - counts).max() < SLACK:
            size = float(gaps.sum() / counts.sum())
        elif dated:
            unit = next((unit for unit in _UNITS.values() if abs(size / unit - max(round(size / unit), 1)) < SLACK), 0)
            size = unit * round(size / unit) if unit else size
        clock = cls("second" if dated else "number", float(times[-1]), size)
        steps = clock.steps(times)
        if dated and size >= 1 and not WEEK % size and np.ptp(times) >= 2.5 * WEEK and not (steps % 1).any():
            seen, counts = np.unique(steps % (WEEK / size), return_counts=True)
            # Steps that are missing by chance would leave others that are seen once.
            if len(seen) < WEEK / size and counts.min() > 1:
                return cls("second", clock.origin, size, open=tuple(map(int, seen)))
        return clock

    @classmethod
    def _monthly(cls, times: Floats, size: float) -> Self | None:
        months = _months(times)
        days = (times - _starts(months)) // DAY + 1
        if np.ptp(days) > 6 or (size == 28 * DAY and np.ptp(days) and days.min() < 28):
            return None
        is_last = _months(times + DAY) > months
        day = 31 if is_last.mean() > 0.5 else int(np.bincount(days.astype(np.intp)).argmax())
        return cls("month", float(months[-1]), max(round(12 * size / YEAR), 1), day)

    @np.errstate(over="ignore", invalid="ignore")
    def steps(self, times: Floats) -> Floats:
        steps = ((_months(times) if self.unit == "month" else times) - self.origin) / self.size
        steps = np.where(np.abs(steps - np.rint(steps)) < SLACK, np.rint(steps), steps)
        if not self.open:
            return steps
        weeks, rest = np.divmod(steps, length := WEEK / self.size)
        return weeks * len(self.open) + np.interp(rest, [*self.open, length], np.arange(len(self.open) + 1))

    def times(self, steps: Floats) -> Floats:
        if self.open:
            weeks, rest = np.divmod(steps, len(self.open))
            length = WEEK / self.size
            steps = weeks * length + np.interp(rest, np.arange(len(self.open) + 1), [*self.open, length])
        times = self.origin + steps * self.size
        if self.unit != "month":
            return times
        return np.minimum(_starts(np.rint(times)) + (self.day - 1) * DAY, _starts(np.rint(times) + 1) - DAY)

    def calendar(self) -> list[float]:
        """How many steps make a day, a week and a year."""
        if self.unit != "second":
            return [12 / self.size] if self.unit == "month" else []
        week, days = WEEK / self.size, 7
        if self.open:
            week, days = len(self.open), len(np.unique((self.origin + self.size * np.array(self.open)) // DAY % 7))
        return [week / days, float(week), week * YEAR / WEEK]

    def __str__(self) -> str:
        if self.unit == "number":
            return f"{self.size:g}"
        units = {"year": 12, "month": 1} if self.unit == "month" else _UNITS
        name, length = next(((name, each) for name, each in units.items() if not self.size % each), (self.unit, 1))
        return f"{self.size / length:g} {name}{'s' * (self.size != length)}"


def _months(seconds: Floats) -> Floats:
    return _converted(np.floor(seconds), "s", "M")


def _starts(months: Floats) -> Floats:
    return _converted(months, "M", "s")


def _converted(counts: Floats, unit: str, to: str) -> Floats:
    moments: Any = counts.astype(np.int64).astype(f"datetime64[{unit}]")
    return moments.astype(f"datetime64[{to}]").astype(np.int64).astype(np.float64)
