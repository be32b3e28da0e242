"""The types of column. A new one is a subclass of `Column` in a file of its own, and an entry in `TYPES`."""

from ridgeserve.tables.columns.base import Column, RawColumn, Typed
from ridgeserve.tables.columns.boolean import BooleanColumn
from ridgeserve.tables.columns.category import CategoryColumn
from ridgeserve.tables.columns.date import DateColumn
from ridgeserve.tables.columns.number import NumberColumn
from ridgeserve.tables.columns.quantity import QuantityColumn
from ridgeserve.tables.columns.text import TextColumn
from ridgeserve.tables.columns.time import TimeColumn
from ridgeserve.tables.columns.vector import VectorColumn
from ridgeserve.tables.table import Table

# In the order in which they are tried. Anything is a category.
TYPES: tuple[type[Column], ...] = (
    VectorColumn,
    NumberColumn,
    BooleanColumn,
    DateColumn,
    TimeColumn,
    QuantityColumn,
    TextColumn,
    CategoryColumn,
)


def infer(table: Table, name: str) -> Typed:
    """A training column's type: the one that a setting gives it, or else the first that fits all of its cells."""
    raw = RawColumn(table, name)
    if known := (table.origin.columns or {}).get(name):
        return Typed(known.describe().type, known, known.parse(raw).values)
    readers = [kind.declared for kind in reversed(TYPES)] + [kind.recognise for kind in TYPES]
    return next(typed for read in readers if (typed := read(raw)))
