"""One client's socket, which knows whether the service is waiting for that client, and for how long it will."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from ridgeserve.errors import RequestTimeoutError

Result = TypeVar("Result")

# Every this many bytes earn a client one more second, so a large upload may take as long as it keeps moving.
SLOWEST_BYTES_A_SECOND = 1024
WRITE_BYTES = 64 * 1024
LINGER_SECONDS = 5.0
AT_ONCE = int(socket.MSG_DONTWAIT)


class Wait(NamedTuple):
    """`ended_by` is the shutdown that ends the wait."""

    since: float
    until: float
    ended_by: int


class Connection:
    """Its thread calls `hand_over` before it blocks on the client, and another thread may then call `time_out`.

    A request holds the `semaphore` while it is worked on, but not while it waits for its own body. That is a queue of
    tokens, which is written in C, as threading.Semaphore is not.
    """

    def __init__(
        self, accepted: socket.socket, semaphore: SimpleQueue[None], timeout: float, hand_over: Callable[[], None]
    ) -> None:
        self._socket = accepted
        self._semaphore = semaphore
        self.hand_over = hand_over
        self._timeout = self._seconds_left = timeout
        self._unsent = b""
        self._holds_semaphore = self.is_timed_out = self.owes_continue = False
        self.is_idle = True
        self.wait: Wait | None = None
        self.fileno, self.close = accepted.fileno, accepted.close

    def await_request(self, seconds: float) -> None:
        now = time.monotonic()
        self.is_idle, self._seconds_left, self.wait = True, seconds, Wait(now, now + seconds, socket.SHUT_RD)

    def begin_request(self) -> None:
        self.is_idle, self._seconds_left, self.wait = False, self._timeout, None

    def work(self, task: Callable[..., Result], *arguments: Any) -> Result:
        self._semaphore.get()
        self._holds_semaphore = True
        try:
            return task(*arguments)
        finally:
            self._holds_semaphore = False
            self._semaphore.put(None)

    def recv(self, size: int) -> bytes:
        if self.owes_continue:
            self.owes_continue = False
            self.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            self.flush()
        try:
            data = b"" if self.is_timed_out and not self.is_idle else self._socket.recv(size, AT_ONCE)
        except BlockingIOError:
            data = self._waiting(socket.SHUT_RD, self._socket.recv, size)
        if not self.is_idle:
            if self.is_timed_out and not data:
                raise RequestTimeoutError(
                    "request_timeout",
                    "The request came too slowly, or stopped. Send it again without pauses, or raise --client-timeout.",
                )
            self._earn(len(data))
        elif data:
            self.begin_request()
        return data

    def write(self, data: bytes) -> None:
        """Held back, so that a reply's head and a small body go in one packet."""
        self._unsent += data
        if len(self._unsent) > WRITE_BYTES:
            self.flush()

    def flush(self) -> None:
        data, self._unsent = self._unsent, b""
        try:
            sent = self._socket.send(data, AT_ONCE)
        except BlockingIOError:
            sent = 0
        for start in range(sent, len(data), WRITE_BYTES):
            self._waiting(socket.SHUT_RDWR, self._socket.sendall, data[start : start + WRITE_BYTES])
            self._earn(WRITE_BYTES)

    def time_out(self) -> None:
        if wait := self.wait:
            self.is_timed_out = True
            with suppress(OSError):
                self._socket.shutdown(wait.ended_by)

    def linger(self) -> None:
        """Closing on unread bytes resets the connection, and the client may then never see why it was refused."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            self._seconds_left, deadline = LINGER_SECONDS, time.monotonic() + LINGER_SECONDS
            while not self.is_timed_out and time.monotonic() < deadline:
                if not self._waiting(socket.SHUT_RD, self._socket.recv, 4 * WRITE_BYTES):
                    break

    def _waiting(self, ended_by: int, call: Callable[[Any], Result], argument: Any) -> Result:
        self.hand_over()
        if self._holds_semaphore:
            self._semaphore.put(None)
        started = time.monotonic()
        self.wait = Wait(started, started + self._seconds_left, ended_by)
        try:
            return call(argument)
        finally:
            self.wait = None
            self._seconds_left -= time.monotonic() - started
            if self._holds_semaphore:
                self._semaphore.get()

    def _earn(self, size: int) -> None:
        self._seconds_left = min(self._seconds_left + size / SLOWEST_BYTES_A_SECOND, self._timeout)
