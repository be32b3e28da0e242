"""Training on a table that is too long to hold.

A fair sample gives the types, the scales, the kernel, the trees, the centres, λ and the reported error. Every row is
then checked, and the main kernel's α is solved over all of them, a block at a time.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from ridgeserve.errors import UnavailableError
from ridgeserve.model.model import Model, Sample
from ridgeserve.notes import Note
from ridgeserve.numerics.parallel import THIS_PROCESS, Step, Workers, unwatched
from ridgeserve.numerics.problem import Problem
from ridgeserve.numerics.solvers.nystrom.system import Streamed
from ridgeserve.progress import Progress, stepper
from ridgeserve.settings.plan import Plan, is_auto, make_plan, nystrom_obstacle
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import limits
from ridgeserve.training.dataset import Dataset, View
from ridgeserve.training.streaming.blocks import Reader, Spilled, Tally
from ridgeserve.training.streaming.pieces import Piece
from ridgeserve.training.streaming.sample import draw, gather

SAMPLE_CELLS, FEWEST_SAMPLE_ROWS, MOST_SAMPLE_ROWS = 5_000_000, 100_000, 500_000
# A table is held whole up to this many times its sample, if that much memory is there for each cell.
MOST_SAMPLES_HELD, CELL_BYTES = 4, 120

_TALLIED = {
    "rows_dropped": "had no target, and were dropped",
    "zero_weight": "had weight 0, and were dropped",
    "wild_target": "had a wild target, and were left out; if it is real, set `transform: none`",
    "unseen_category": "had a category that the sample lacks, which counts as different from every known one",
    "missing_filled": "had a gap in a column that has none in the sample, which was filled as in a prediction",
}


def sample_size(pieces: Sequence[Piece], spec: Spec, memory: int) -> int | None:
    """None for a table that is to be held whole: a short one, a forecaster's, or one that Nyström may not fit."""
    rows, columns = sum(piece.rows for piece in pieces), max(piece.columns for piece in pieces)
    if rows <= FEWEST_SAMPLE_ROWS or spec.solver == "exact" or spec.horizon:
        return None
    if nystrom_obstacle(spec, make_plan(spec).shapes):
        return None
    room = min(memory // CELL_BYTES, limits.current().cells) // columns
    size = max(min(SAMPLE_CELLS // columns, MOST_SAMPLE_ROWS, room // 2), FEWEST_SAMPLE_ROWS)
    return size if rows > max(min(MOST_SAMPLES_HELD * size, room), size) else None


class Stream:
    """With `shared` pieces, remote workers read them for each pass. Otherwise this process reads them once, and hands
    the blocks to the workers, or spills them to `scratch`.
    """

    def __init__(
        self,
        pieces: Sequence[Piece],
        spec: Spec,
        size: int,
        workers: Workers,
        scratch: BinaryIO,
        *,
        shared: bool,
        progress: Progress,
    ) -> None:
        self._pieces, self._spec, self._workers, self._scratch = pieces, spec, workers, scratch
        self._readers = workers if shared else THIS_PROCESS
        self._encoded: tuple[View, Streamed] | None = None
        self._tally, self.rows, step = Tally(), sum(piece.rows for piece in pieces), stepper(progress, "reading", 1)
        while True:
            calls = [(piece, spec, size / self.rows, number) for number, piece in enumerate(pieces)]
            drawn = self._readers.map(draw, calls, step)
            lines, self.rows = self.rows, max(sum(each.rows for each in drawn), 1)
            if 2 * self.rows > lines:  # or else cells run over several lines, and too few rows were drawn
                break
        self.sample = gather(pieces, drawn, spec)

    def attach(self, plan: Plan, dataset: Dataset, progress: Progress) -> None:
        """Checks every row now, so that a bad cell fails the job early, and has the plan's last fit use them all."""

        def streamed(problem: Problem, step: Step = unwatched) -> Streamed:
            views = (dataset.view(shape.family) for shape in plan.shapes)
            view = next(view for view in views if view.problem is problem)
            if self._encoded is None or self._encoded[0] is not view:
                drops = plan.method.squared and is_auto(plan.spec) and plan.spec.transform != "none"
                usual = (dataset.targets.min(axis=0), dataset.targets.max(axis=0))
                reader = Reader(self._spec, view.encoder, dataset.target, usual if drops else None)
                self._encoded = view, self._encode(reader, step)
            return self._encoded[1]

        assert plan.nystrom is not None
        plan.nystrom.streamed = streamed
        streamed(dataset.view(plan.shapes[0].family).problem, stepper(progress, "checking every row", 1))

    def _encode(self, reader: Reader, step: Step) -> Streamed:
        tally, readers = Tally(), list[object]()
        if self._readers.remote:
            tallies = self._readers.map(reader.check, [(piece,) for piece in self._pieces], step)
            for piece, own in zip(self._pieces, tallies, strict=True):
                tally.update(own)
                readers += [partial(reader.blocks, piece)] if own["rows"] else []
        else:
            for block in (block for piece in self._pieces for block in reader.blocks(piece, tally)):
                readers.append(self._keep(block))
                step(len(block) / self.rows)
        self._tally = tally
        return Streamed(readers, tally["rows"], float(tally["weight"]))

    def _keep(self, block: Problem) -> object:
        if self._workers.remote:
            return self._workers.keep(partial(list, [block]))
        try:
            return Spilled(self._scratch, block)
        except OSError as error:
            message = f"The table's rows cannot be written to TMPDIR ({error}). It needs 8 bytes for each cell."
            raise UnavailableError("store_unavailable", message) from error

    def sampled_note(self) -> Note:
        return Note("streamed", f"These figures come from a sample of {self.sample.n_rows:,} of {self.rows:,} rows.")

    def described(self, model: Model) -> Model:
        info, tally = model.info, self._tally
        message = (
            f"All {tally['rows']:,} rows were checked and fitted in blocks, with {info.points:,} centres. The types, "
            f"the kernel, any trees, the other notes and the reported error come from a sample of {info.rows:,}."
        )
        notes = [
            Note(code, f"Of all the rows, {tally[code]:,} {told}.") for code, told in _TALLIED.items() if tally[code]
        ]
        notes += [note for note in info.notes if note.code not in {each.code for each in notes}]
        info.rows, info.notes = tally["rows"], [Note("streamed", message), *notes]
        return replace(model, sample=model.sample and Sample(model.sample.problem, float(tally["weight"])))
