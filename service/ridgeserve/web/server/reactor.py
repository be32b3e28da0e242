"""One thread at a time serves whichever sockets are ready, and another takes over if it is held up (leader/followers).

Threads that share the interpreter's lock spend more on passing it around than a small request costs. So quick
requests run one after another on the leading thread, and only a slow one keeps a thread to itself.
"""

import selectors
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

# A turn that outlasts the ticks is left to its thread. One long tick would also pass while the process has no core.
TICKS, TICK_SECONDS = 2, 0.004

# Serves a socket that is ready, and says whether to go on watching it. If not, the socket is done with.
Turn = Callable[[], bool]


class Reactor:
    """`before_polling` runs on the leading thread, and gives the longest that it may then sleep."""

    def __init__(self, before_polling: Callable[[], float], done_with: Callable[[Any], None]) -> None:
        self._before_polling = before_polling
        self._done_with = done_with
        self._selector = selectors.DefaultSelector()
        self._ready: deque[selectors.SelectorKey] = deque()
        self._lock = threading.Lock()
        self._busy = threading.Event()
        self._serving: selectors.SelectorKey | None = None
        self._turns = 0
        self._leader = threading.Thread(target=self._lead, daemon=True)

    def start(self) -> None:
        self._leader.start()

    def watch(self, source: Any, turn: Turn) -> None:
        self._selector.register(source, selectors.EVENT_READ, turn)

    def supervise(self, seconds: float) -> bool:
        """Call it in a loop; it sleeps up to `seconds`. False means that a thread was needed and none could be had."""
        if not self._busy.wait(seconds):
            return True
        turns = self._turns
        for _ in range(TICKS):
            time.sleep(TICK_SECONDS)
        with self._lock:
            if turns != self._turns:
                return True
            if self._serving is None:
                self._busy.clear()
                return True
            return self._replace_leader()

    def hand_over(self) -> None:
        """For a turn that knows that it is about to wait."""
        with self._lock:
            if threading.current_thread() is self._leader:
                self._replace_leader()

    def _replace_leader(self) -> bool:
        assert self._serving is not None
        successor = threading.Thread(target=self._lead, daemon=True)
        try:
            successor.start()
        except RuntimeError:
            return False
        self._selector.unregister(self._serving.fd)
        self._leader, self._serving = successor, None
        return True

    def _lead(self) -> None:
        with self._lock:
            me = self._leader
        is_leading = True
        while is_leading:
            while not self._ready:
                self._ready.extend(key for key, _ in self._selector.select(self._before_polling()))
            with self._lock:
                key = self._serving = self._ready.popleft()
                self._turns += 1
                if not self._busy.is_set():
                    self._busy.set()
            goes_on = key.data()
            with self._lock:
                if is_leading := self._leader is me:
                    self._serving = None
                if is_leading and not goes_on:
                    self._selector.unregister(key.fd)
                if goes_on and not is_leading:
                    self.watch(key.fileobj, key.data)
            if not goes_on:
                self._done_with(key.fileobj)
