"""The limit on each key's requests a second, held across all the processes that are forked after it is made."""

import math
import mmap
import time

from ridgeserve.errors import TooBusyError

SLOTS = 2**16


class Rates:
    """A leaky bucket for each key: one number, the time at which it will have drained. It holds a second's requests.

    There is no lock, so of two requests in the same microsecond one may go uncounted.
    """

    def __init__(self, per_second: float | None) -> None:
        self._per_second = per_second
        self._drained_at = memoryview(mmap.mmap(-1, SLOTS * 8)).cast("d")

    def admit(self, key_number: int) -> None:
        if self._per_second is None:
            return
        now, slot, step = time.monotonic(), key_number % SLOTS, 1 / self._per_second
        backlog = max(self._drained_at[slot] - now, 0.0)
        if (wait := backlog - max(1 - step, 0.0)) > 0:
            error = TooBusyError(
                "rate_limited",
                f"A key may make {self._per_second:g} requests a second. Send many rows in one request, or raise "
                "--max-requests-per-second.",
            )
            error.retry_after = math.ceil(wait)
            raise error
        self._drained_at[slot] = now + backlog + step
