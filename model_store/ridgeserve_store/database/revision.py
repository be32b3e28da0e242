"""A counter in shared memory that tells every process with this home when the catalogue changed.

It is odd from just before a commit until just after. A reader that takes the counter, then queries, may
reuse the answer for as long as the counter keeps the same even value.
"""

import fcntl
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

COUNTER_BYTES = 8


class Revision:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("a+b", buffering=0) as file:
            # Written, not left sparse: touching an unallocated page on a full disk would be a SIGBUS.
            if file.tell() < COUNTER_BYTES:
                file.write(bytes(COUNTER_BYTES))
            self._counter = memoryview(mmap.mmap(file.fileno(), COUNTER_BYTES)).cast("Q")

    def current(self) -> int | None:
        value = self._counter[0]
        return self._after_dead_writer() if value % 2 else value

    @contextmanager
    def changing(self) -> Iterator[None]:
        with locked(self._path):
            self._counter[0] |= 1
            try:
                yield
            finally:
                self._counter[0] += 1

    def close(self) -> None:
        self._counter.release()

    def _after_dead_writer(self) -> int | None:
        """A live writer holds the lock, so an odd counter with a free lock was left by a dead one."""
        with suppress(OSError), locked(self._path, wait=False):
            self._counter[0] += self._counter[0] % 2
            return self._counter[0]
        return None


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Lock an existing file or folder until the holder ends. Without `wait`, raise BlockingIOError if it is taken."""
    # flock belongs to the descriptor, so each holder needs its own for threads to exclude each other.
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        # Closing alone would leave the lock with any child forked meanwhile.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
