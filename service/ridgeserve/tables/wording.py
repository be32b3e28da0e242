"""How cells and lists appear in messages, where users' text must stay short."""

from collections.abc import Sequence


def quoted(cell: object) -> str:
    if isinstance(cell, list | dict):
        return "a list" if isinstance(cell, list) else "an object"
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, int) and cell.bit_length() > 1024:
        return "an integer of over 300 digits"
    if isinstance(cell, str) and len(cell) > 80:
        return repr(cell[:77] + "...")
    return "null" if cell is None else repr(cell)


def listed(cells: Sequence[object], most: int = 20) -> str:
    shown = ", ".join(map(quoted, cells[:most]))
    return shown if len(cells) <= most else f"{shown} and {len(cells) - most:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
