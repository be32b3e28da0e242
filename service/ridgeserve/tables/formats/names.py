"""Gives every column a name of its own."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from ridgeserve.notes import Note
from ridgeserve.tables.table import tidy
from ridgeserve.tables.wording import listed


@lru_cache(maxsize=32)
def positional_names(width: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(width))


def unique_names(header: Sequence[str]) -> tuple[tuple[str, ...], list[Note]]:
    """Empty and repeated names are replaced as pandas does it, so that records sent from there match."""
    given = [tidy(name) or f"Unnamed: {index}" for index, name in enumerate(header)]
    taken, names, renamed = set(given), [], []
    repeats: Counter[str] = Counter()
    for name in given:
        unique = name
        while repeats[name] and unique in taken:
            unique = f"{name}.{repeats[name]}"
            repeats[name] += unique in taken
        repeats[name] += 1
        taken.add(unique)
        names.append(unique)
        if unique != name:
            renamed.append(unique)
    message = f"Some columns share a name, so the later ones are called {listed(renamed)}."
    return tuple(names), [Note("duplicate_names", message)] if renamed else []
