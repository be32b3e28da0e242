"""Named columns of cells, where each row came from, and how columns are found by name."""

import copy
import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ridgeserve.arrays import Floats, Indices
from ridgeserve.errors import UnusableError
from ridgeserve.notes import Note
from ridgeserve.tables.cells import Cells, cells_of
from ridgeserve.tables.options import ReadOptions
from ridgeserve.tables.wording import counted, listed, quoted

_INVISIBLE = str.maketrans("\u00a0\u202f", "  ", "\u200b\ufeff")
_TYPOGRAPHY = str.maketrans("‘’“”–—_\0", "''\"\"--  ")


class Origin(NamedTuple):
    """How the table was saved."""

    named: bool = True
    # In text files and worksheets, the cell "1" is the number 1; JSON and Parquet say which they mean.
    typed: bool = True
    delimiter: str | None = None
    decimal: str | None = None
    # Each row's number in the file, and the word for it.
    lines: Indices | None = None
    line_word: str = "line"
    # With `on_error: skip`: what is wrong with the rows that only hold a place, by their index.
    faults: Mapping[int, UnusableError] | None = None
    # For a part of a file: the rows before it, and what they showed of each (setting, column).
    start: int = 0
    settled: dict[tuple[str, str], str] | None = None
    # For rows that were added to a model's: by name, the columns whose type is known.
    columns: dict[str, Any] | None = None


class Table:
    """Columns load when first used, so those that nothing reads cost nothing and cannot fail.

    `width` counts the columns as sent, without those appended. Where these are all numbers `matrix` may hold
    them, and `rows` holds JSON's own lists or objects; both are shortcuts for the encoder.
    """

    def __init__(
        self,
        names: tuple[str, ...],
        n_rows: int,
        load: Callable[[int], Cells],
        options: ReadOptions,
        origin: Origin,
        notes: Sequence[Note] = (),
        matrix: Floats | None = None,
        rows: list[Any] | None = None,
    ) -> None:
        self.names = names
        self.n_rows = n_rows
        self.width = len(names)
        self.options = options
        self.categorical = split_names(options.categorical, names)
        self.text = split_names(options.text, names)
        self.origin = origin
        self.notes = list(notes)
        self.matrix = matrix
        self.rows = rows
        self._load = load
        self._loaded: dict[str, Cells] = {}
        self._indices: dict[str, int] | None = None
        self._taken: Indices | None = None
        self._whole: Table | None = None

    @property
    def whole(self) -> "Table":
        """The table that these rows were taken from."""
        return self._whole or self

    @property
    def faults(self) -> Mapping[int, UnusableError]:
        faults = self.origin.faults or {}
        if self._taken is None or not faults:
            return faults
        return {row: faults[index] for row, index in enumerate(self._taken.tolist()) if index in faults}

    @property
    def positions(self) -> Indices:
        """Each row's number, from 0, in the data as it was sent."""
        return self.origin.start + (np.arange(self.n_rows) if self._taken is None else self._taken)

    def place(self, row: int) -> str:
        index = int(row if self._taken is None else self._taken[row])
        position = self.origin.start + index
        if self.origin.lines is None:
            return f"row {position + 1} (index {position})"
        return f"row {position + 1} ({self.origin.line_word} {self.origin.lines[index]})"

    def settled(self, setting: str, name: str) -> str | None:
        """How earlier parts of the file spelt a column."""
        return self.origin.settled.get((setting, name)) if self.origin.settled else None

    def settle(self, setting: str, name: str, spelling: str) -> None:
        """Holds the other parts of the file to the way this one spells a column."""
        if self.origin.settled is not None and self.origin.settled.setdefault((setting, name), spelling) != spelling:
            raise UnusableError(
                "ambiguous_decimal" if setting == "decimal" else "ambiguous_date",
                f"From {self.place(0)} on, column {quoted(name)} reads as {quoted(spelling)}, but the rows above were "
                f"read as {quoted(self.settled(setting, name))}. Set `{setting}`, and send the whole file again.",
            )

    def column(self, name: str) -> Cells:
        if name not in self._loaded:
            self._indices = self._indices or {name: index for index, name in enumerate(self.names)}
            self._loaded[name] = self._load(self._indices[name])
        return self._loaded[name]

    def cells(self, name: str) -> list[Any]:
        return self.column(name).given()

    def find(self, name: str, setting: str) -> str:
        """The column that the user means by `name` in a setting."""
        if name in self.names:
            return name
        for key in tidy, folded:
            matches = [column for column in self.names if key(column) == key(name)]
            if len(matches) == 1:
                return matches[0]
        raise UnusableError(
            "missing_column",
            f"`{setting}` names the column {quoted(name)}, which the data lacks."
            f"{suggestion(name, self.names)} The columns are {listed(self.names, 40) or 'none'}."
            + ("" if self.origin.named or self.origin.typed else " If the first row holds names, set `header`."),
        )

    def take(self, indices: Sequence[int] | NDArray[Any]) -> "Table":
        """The rows at these indices, or where this mask is true."""
        everything = np.arange(self.n_rows)
        rows = everything[np.asarray(indices)] if len(indices) else everything[:0]
        if np.array_equal(rows, everything):
            return self
        part = self._derive(lambda index: self.column(self.names[index]).take(rows))
        part.n_rows, part._taken = len(rows), rows if self._taken is None else self._taken[rows]
        part.matrix, part.rows, part._whole = None, None, self.whole
        return part

    def with_column(self, name: str, values: list[Any] | NDArray[Any]) -> "Table":
        """The table with a column added at the end, or replaced if it has one of that name."""
        added = cells_of(values)
        names = self.names if name in self.names else (*self.names, name)
        wider = self._derive(lambda index: added if names[index] == name else self.column(names[index]))
        wider.names = names
        if name in self.names:
            wider.matrix = wider.rows = None
        return wider

    def renamed(self, sources: dict[str, str]) -> "Table":
        """Only these columns, each under its key."""
        old = list(sources.values())
        table = self._derive(lambda index: self.column(old[index]))
        table.names, table.width, table.matrix, table.rows = tuple(sources), len(sources), None, None
        table.origin = self.origin._replace(named=True)
        return table

    def _derive(self, load: Callable[[int], Cells]) -> "Table":
        derived = copy.copy(self)
        derived._load, derived._loaded, derived._indices, derived._whole = load, {}, None, None
        derived.notes = list(self.notes)
        return derived


def in_order(parts: Iterable[Table]) -> Iterator[Table]:
    """Makes tables the parts of one: their rows are numbered on, and their columns must be spelt alike."""
    settled: dict[tuple[str, str], str] = {}
    start = 0
    for part in parts:
        part.origin = part.origin._replace(start=start, settled=settled)
        start += part.n_rows
        yield part


def split_names(names: str | list[str] | None, columns: Sequence[str]) -> list[str]:
    """The names in a setting. Text lists them with commas, which one of the `columns` may also hold."""
    if not isinstance(names, str):
        return names or []
    parts, found = names.split(","), []
    present = {name.strip() for name in columns}
    longest = 1 + max((name.count(",") for name in present), default=0)
    while parts:
        lengths = range(min(longest, len(parts)), 0, -1)
        length = next((count for count in lengths if ",".join(parts[:count]).strip() in present), 1)
        found.append(",".join(parts[:length]))
        del parts[:length]
    return found


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text.translate(_INVISIBLE).strip())


def folded(text: str) -> str:
    """What is left of a name or category however it is typed: in any case, width, spacing or style of quote."""
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_TYPOGRAPHY)
    # NumPy starts a header with "# ".
    return " ".join(plain.split()).removeprefix("# ").removesuffix(".") or plain


def suggestion(name: str, names: Sequence[str]) -> str:
    by_folded = {folded(other[:100]): other for other in names}
    close = difflib.get_close_matches(folded(name[:100]), by_folded, n=1)
    return f" Did you mean {quoted(by_folded[close[0]])}?" if close else ""


def match_columns(table: Table, names: tuple[str, ...], layouts: Sequence[tuple[str, ...]]) -> Sequence[str]:
    """The table's name for each of `names`. `layouts` are the orders a file with no header may have."""
    if not table.origin.named:
        if table.origin.typed:
            # An array has the model's columns, or those of the array that it was trained on.
            layouts = [layout for layout in layouts[:1] if layout == table.names[: table.width]]
        return _by_position(table, names, layouts)
    present = set(table.names)
    if present.issuperset(names):
        return names
    # A column that training knew under exactly its name is not another spelling of a different one.
    spare = defaultdict(list)
    for name in present.difference(names, *layouts):
        spare[folded(name)].append(name)
    found, absent = [], []
    for name in names:
        candidates = [name] if name in present else spare.pop(folded(name), [])
        if len(candidates) == 1:
            found.append(candidates[0])
        else:
            absent.append(name)
    if absent:
        unused = sorted(present.difference(found))
        raise UnusableError(
            "missing_column",
            f"The data lacks {counted(len(absent), 'column')} that the model needs: {listed(absent, 40)}."
            f"{suggestion(absent[0], unused)} Its columns are {listed(table.names) or 'none'}.",
        )
    return found


def _by_position(table: Table, names: tuple[str, ...], layouts: Sequence[tuple[str, ...]]) -> Sequence[str]:
    for layout in (names, *layouts):
        if len(layout) == table.width:
            column_at = dict(zip(layout, table.names, strict=False))
            return [column_at[name] for name in names]
    raise UnusableError(
        "wrong_width",
        f"Each row has {counted(table.width, 'value')}, but the model takes {len(names)}: {listed(names)}. "
        "Send them in that order, or name the columns.",
    )
