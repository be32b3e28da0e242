"""Finds a model's columns in a table: by name, or by position where it has no names."""

from collections import defaultdict
from collections.abc import Sequence

from ridgeserve.errors import UnusableError
from ridgeserve.tables.table import Table, folded, suggestion
from ridgeserve.tables.wording import counted, listed, quoted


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


def refuse_split_decimals(table: Table, name: str) -> None:
    """For a model of one column with decimal commas, lines such as 1,5 may be one number or two."""
    guessed = table.origin.delimiter == "," and not table.options.delimiter and table.options.decimal != "."
    if guessed and not table.origin.named and table.width == 2 and all(map(_is_digits, table.cells(table.names[1]))):
        raise UnusableError(
            "ambiguous_decimal",
            f"A line such as 1,5 may be one value of {quoted(name)}, which had decimal commas in training, or two "
            "columns. Add a header, or set `delimiter`: semicolon for one value, comma for two.",
        )


def _is_digits(cell: object) -> bool:
    return str(cell).removesuffix(".0").isdecimal()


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
