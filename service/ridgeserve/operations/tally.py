"""Counters in memory that forked processes share. Each process writes to a lane of its own and reads them all.

No lock is held between processes, so a killed one blocks nobody, and its successor counts on from where it stopped.
"""

import mmap
import threading
from collections import defaultdict

SERIES = 4096
NAME_BYTES = 256
WIDTH = 20

Name = tuple[str, ...]


class Lane:
    """Up to SERIES named rows of WIDTH numbers. Only the pages that are used take memory."""

    def __init__(self) -> None:
        self._names = mmap.mmap(-1, SERIES * NAME_BYTES)
        self._numbers = memoryview(mmap.mmap(-1, (SERIES * WIDTH + 1) * 8)).cast("d")

    def rows(self) -> dict[Name, "memoryview[float]"]:
        return {self._name(index): self._row(index) for index in range(int(self._numbers[-1]))}

    def append(self, name: Name) -> "memoryview[float]":
        index = int(self._numbers[-1])
        self._names[index * NAME_BYTES : (index + 1) * NAME_BYTES] = "\t".join(name).encode().ljust(NAME_BYTES)
        self._numbers[-1] = index + 1
        return self._row(index)

    def _name(self, index: int) -> Name:
        return tuple(self._names[index * NAME_BYTES : (index + 1) * NAME_BYTES].decode().rstrip(" ").split("\t"))

    def _row(self, index: int) -> "memoryview[float]":
        return self._numbers[index * WIDTH : (index + 1) * WIDTH]


class Tally:
    """Make it before the fork. Each process then takes a lane that no living one has."""

    def __init__(self, lanes: int = 1) -> None:
        self._lanes = [Lane() for _ in range(lanes)]
        self._lock = threading.Lock()
        self.take_lane(0)

    def take_lane(self, number: int) -> None:
        self._own = self._lanes[number % len(self._lanes)]
        self._rows = self._own.rows()

    def has_room_for(self, name: Name, kept_free: int) -> bool:
        return name in self._rows or len(self._rows) < SERIES - kept_free

    def add(self, name: Name, *amounts: tuple[int, float]) -> None:
        """Each amount comes with its place in the row."""
        with self._lock:
            row = self._rows.get(name)
            if row is None:
                if len(self._rows) == SERIES:
                    return
                row = self._rows[name] = self._own.append(name)
            for place, amount in amounts:
                row[place] += amount

    def totals(self) -> dict[Name, list[float]]:
        totals: dict[Name, list[float]] = defaultdict(lambda: [0.0] * WIDTH)
        for lane in self._lanes:
            for name, row in lane.rows().items():
                totals[name] = [total + number for total, number in zip(totals[name], row, strict=True)]
        return dict(sorted(totals.items()))
