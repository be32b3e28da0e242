"""How much work each `effort` does. Budgets count rows and steps, never seconds, so that results repeat."""

from typing import Literal, NamedTuple

Effort = Literal["fast", "normal", "best"]


class Budget(NamedTuple):
    """The `smoother` families are tried in turn, on the `race_rows`. Up to `whole_rows` make one block; more are cut
    into cells of `cell_rows`, up to `rows` in all. `pace` multiplies the number of steps in every descent.
    """

    smoother: tuple[str, ...]
    race_rows: int
    whole_rows: int
    cell_rows: int
    rows: int
    pace: float

    def steps(self, usual: int) -> int:
        return max(round(self.pace * usual), 1)

    def cells(self, rows: int, width: int) -> tuple[int, int]:
        """The size and the greatest number of cells. A row costs more in a wider table."""
        size = self.whole_rows if rows <= self.whole_rows else self.cell_rows
        return size, max(self.rows * 28 // (20 + max(width, 8)) // size, 2)


BUDGETS: dict[Effort, Budget] = {
    "fast": Budget((), 250, 400, 300, 2_000, 0.7),
    "normal": Budget(("matern52", "rbf"), 400, 720, 480, 8_000, 1.0),
    "best": Budget(("matern52", "rbf"), 700, 1_500, 800, 20_000, 1.7),
}
