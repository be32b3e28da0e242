"""Two-sample tests of new rows against a model's training rows, for each column and for all together.

New rows enter only through a summary of fixed length. Summaries add up, so that traffic need not be kept.
"""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
from scipy.special import erfc, gammaincc, xlogy

from ridgeserve.arrays import Floats, Indices, Mask
from ridgeserve.model.forecaster import refuse
from ridgeserve.model.model import Model, sample_size
from ridgeserve.notes import Note
from ridgeserve.numerics.folds import sample_rows
from ridgeserve.numerics.kernels.gram import Gram
from ridgeserve.tables import Table

# The chances of a false alarm, from all columns together and from the joint test.
COLUMNS_LEVEL, JOINT_LEVEL = 0.02, 0.005
BINS = 18
MOST_FEATURES = 500
MOST_LANDMARKS, ROWS_A_LANDMARK = 48, 16
FEWEST_JOINT_ROWS = 64
BLOCK_ROWS = 8_192


class Shift(msgspec.Struct, omit_defaults=True):
    """`distance` is from 0, for the same distribution, to 1. `importance` is the column's share in the model."""

    drifted: bool
    distance: float
    importance: float | None = None


class Drift(msgspec.Struct, kw_only=True):
    """`columns` starts with those that drifted, the most important first. `joint` is null for a small model."""

    model: str | None = None
    version: int | None = None
    rows: int
    drifted: bool
    columns: dict[str, Shift]
    joint: Shift | None
    notes: list[Note] = []


class Reference:
    """A model's sample of its training rows. A summary has the number of rows, the bins' counts, and the embedding.

    Stored summaries are read by this layout, so a change to it must also change their length.
    """

    def __init__(self, model: Model) -> None:
        encoder, points = model.encoder, model.expansion.points
        rows = model.sample.problem.features if model.sample else None
        if rows is None:
            rows = points[sample_rows(len(points), sample_size(points.shape[1]), 0)]
        self._importances = model.info.importances or {}
        names = [encoder.names[source] for source in encoder.sources]
        chosen = sorted(range(len(names)), key=lambda at: -self._importances.get(names[at], 0))[:MOST_FEATURES]
        self._names = {at: names[at] for at in chosen}
        # Later rows have later dates, which is no news.
        self._dates = {names[at] for at in encoder.trend_features}
        self._edges = {
            at: _edges(rows[:, at], encoder.center[at] / encoder.scale[at]) for at in chosen if not encoder.levels[at]
        }
        self._sizes = {
            at: np.bincount(rows[:, at].astype(np.intp), minlength=encoder.levels[at] + 1)
            for at in chosen
            if encoder.levels[at]
        }
        self._rows, self._counts = len(rows), self._binned(rows, own=True)
        is_date = np.isin(names, [*self._dates])
        self._embedding = _Embedding(model, rows, is_date) if len(rows) >= FEWEST_JOINT_ROWS else None
        self.length = 2 + self._counts.size + (len(self._embedding.mean) if self._embedding else 0)

    def summary(self, features: Floats, rows: int) -> Floats:
        """`features` are of some or all of that many rows."""
        total = np.zeros(self.length)
        for top in range(0, len(features), BLOCK_ROWS):
            block = features[top : top + BLOCK_ROWS]
            embedded = self._embedding(block).sum(axis=0) if self._embedding else []
            total += np.concatenate([[0, len(block)], self._binned(block).ravel(), embedded])
        total[0] = rows
        return total

    def drift(self, summary: Floats) -> Drift:
        rows, tested = map(int, summary[:2])
        if not tested:
            return Drift(rows=rows, drifted=False, columns={}, joint=None)
        counts, embedded = np.split(summary[2:], [self._counts.size])
        columns = self._columns(counts.reshape(-1, BINS), tested)
        joint = self._embedding.test(embedded, tested) if self._embedding else None
        moved = any(shift.drifted for name, shift in columns.items() if name not in self._dates)
        return Drift(rows=rows, drifted=moved or bool(joint and joint.drifted), columns=columns, joint=joint)

    def _binned(self, rows: Floats, own: bool = False) -> Indices:
        return np.array([np.bincount(self._bins(rows[:, at], at, own), minlength=BINS) for at in self._names])

    def _bins(self, values: Floats, feature: int, own: bool) -> Indices:
        if feature in self._edges:
            return np.searchsorted(self._edges[feature], values)
        # The last bin is for a level that no other row of the sample has, which is as likely for its rows as for new
        # ones. Other levels go by their code, since picking the commonest would overstate them.
        codes = values.astype(np.intp)
        return np.where(self._sizes[feature][codes] > own, codes % (BINS - 1), BINS - 1)

    def _columns(self, counts: Floats, tested: int) -> dict[str, Shift]:
        """A number is tested on its share below each edge, and a category on its share in each bin."""
        is_number = np.array([[at in self._edges] for at in self._names])
        new, old = (np.where(is_number, each.cumsum(axis=1), each) for each in (counts, self._counts))
        gaps = np.abs(new / tested - old / self._rows)
        distances = np.where(is_number[:, 0], gaps.max(axis=1), gaps.sum(axis=1) / 2)
        # The count of levels that occur once varies up to twice as much as that of a fixed set of levels.
        worth = np.append(np.ones(BINS - 1), 0.5)
        chances = _share_chances(worth * new, worth * tested, worth * old, worth * self._rows).min(axis=1)
        chances *= (counts + self._counts > 0).sum(axis=1)
        names, shifts = np.array([*self._names.values()]), {}
        for name in (columns := dict.fromkeys(self._names.values())):
            own = names == name
            drifted = bool(chances[own].min() * own.sum() * len(columns) <= COLUMNS_LEVEL)
            shifts[name] = Shift(drifted, float(distances[own].max()), self._importances.get(name))
        return dict(sorted(shifts.items(), key=lambda pair: not pair[1].drifted))


_references: WeakKeyDictionary[Model, Reference] = WeakKeyDictionary()


def reference_of(model: Model) -> Reference:
    refuse(model.forecaster, "drift")
    return _references.get(model) or _references.setdefault(model, Reference(model))


def drift_of_tables(model: Model, tables: Iterable[Table], skip: bool) -> Drift:
    reference, notes = reference_of(model), dict[str, Note]()
    summary = np.zeros(reference.length)
    for table in tables:
        features, _, found = model.encoder.encode(table, skip=skip)
        summary += reference.summary(features, len(features))
        notes = {note.message: note for note in table.notes + found} | notes
    return msgspec.structs.replace(reference.drift(summary), notes=list(notes.values()))


def _edges(values: Floats, origin: float) -> Floats:
    """Quantiles from end to end, moved so that a value which was rounded to single precision stays in its bin."""
    edges = np.quantile(values, np.linspace(0, 1, BINS - 1), method="inverted_cdf")
    slack = np.minimum(1e-7 * np.abs(edges + origin), 1e-3 * np.ptp(values))
    return np.append(np.nextafter(edges[0] - slack[0], -np.inf), (edges + slack)[1:])


def _share_chances(new: Floats, new_rows: Floats, old: Floats, old_rows: Floats) -> Floats:
    """The p-values of G-tests that two shares are equal, with the correction for continuity."""
    share = (new + old) / (new_rows + old_rows)
    excess = np.sign(new - new_rows * share) * np.maximum(np.abs(new - new_rows * share) - 0.5, 0)
    expected = np.array([new_rows * share, old_rows * (1 - share), new_rows * (1 - share), old_rows * share])
    found = np.maximum(expected + np.array([excess, excess, -excess, -excess]), 0)
    half_g = xlogy(found, found / np.where(expected > 0, expected, 1)).sum(axis=0)
    return erfc(np.sqrt(np.maximum(half_g, 0)))


class _Embedding:
    """The model's kernel at some landmarks, whose means differ by an MMD.

    Values are whitened, as a smooth kernel would otherwise see little but the columns' means, and cut to length 1, so
    that no row counts for much. A quarter of the sample sets this up, and the rest is tested against.
    """

    @np.errstate(all="ignore")
    def __init__(self, model: Model, rows: Floats, is_date: Mask) -> None:
        self._keep = np.where(is_date, 0.0, 1.0)
        count = min(len(rows) // ROWS_A_LANDMARK, MOST_LANDMARKS)
        landmarks, setup, others = np.split(rows[sample_rows(len(rows), len(rows), 0)], [count, len(rows) // 4])
        self._gram = Gram(model.expansion.kernel, landmarks * self._keep)
        values = np.nan_to_num(self._gram.block(setup * self._keep), posinf=0, neginf=0)
        self._center, unit = values.mean(axis=0), np.abs(values).max() or 1.0
        variances, axes = np.linalg.eigh(np.cov(values.T / unit))
        # The symmetric root is the same on every machine, whichever signs the axes have.
        self._whitening = axes / np.sqrt(variances.clip(0) + 1e-6 * variances[-1] + 1e-18) @ axes.T / unit
        embedded = self(others)
        self.mean, self._rows, covariance = embedded.mean(axis=0), len(others), np.cov(embedded.T)
        self._variance, self._squares = np.trace(covariance), np.square(covariance).sum()

    @np.errstate(all="ignore")
    def __call__(self, rows: Floats) -> Floats:
        values = (self._gram.block(rows * self._keep) - self._center) @ self._whitening
        return np.nan_to_num(values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1), posinf=0, neginf=0)

    def test(self, total: Floats, rows: int) -> Shift:
        """By chance, the squared gap is near a gamma distribution. One row's part is forgiven, for continuity."""
        gap, noise = float(np.linalg.norm(total / rows - self.mean)), 1 / rows + 1 / self._rows
        scale = 2 * self._squares / self._variance if self._variance > 1e-12 else 0.0
        chance = gammaincc(self._variance / scale, max(gap - noise, 0) ** 2 / noise / scale) if scale else 1.0
        return Shift(bool(chance <= JOINT_LEVEL), gap / 2)
