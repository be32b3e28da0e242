"""Values as text for a terminal. Names, labels and messages come from users' files, and must stay inert."""

import re
from datetime import datetime
from typing import Any

# Control characters but for tab and line ends, the marks that reorder text, and halves of surrogate pairs.
_ACTIVE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)")


def inert(text: str) -> str:
    """Spell out whatever a terminal would obey instead of showing."""
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def one_line(text: str) -> str:
    return inert(" ".join(text.splitlines()).replace("\t", " "))


def shown(value: Any) -> str:
    """A JSON value, short enough for a cell."""
    if isinstance(value, dict):
        return ", ".join(f"{shown(name)}={shown(item)}" for name, item in value.items() if item is not None)
    if isinstance(value, list):
        return ", ".join(shown(item) for item in value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    return "" if value is None else one_line(str(value))


def local_time(moment: float | None) -> str | None:
    return None if moment is None else f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M:%S}"
