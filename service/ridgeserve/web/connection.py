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


class Wait(NamedTuple):
    """`ended_by` is the shutdown that wakes the waiting thread."""

    since: float
    until: float
    ended_by: int


class Connection:
    """It has as much of a socket's interface as gunicorn uses. Its thread blocks; another calls `give_up`.

    A request holds one of the `seats` while it is worked on, but not while it waits for its own body.
    """

    def __init__(self, accepted: socket.socket, seats: SimpleQueue[None], patience: float) -> None:
        self._socket = accepted
        self._seats = seats
        self._full_patience = self._patience = patience
        self._unsent = b""
        self._is_seated = self.is_given_up = False
        self.is_idle = True
        self.wait: Wait | None = None

    def await_request(self, seconds: float) -> None:
        self.is_idle, self._patience = True, seconds

    def begin_request(self) -> None:
        self.is_idle, self._patience = False, self._full_patience

    def work(self, task: Callable[..., Result], *arguments: Any) -> Result:
        self._seats.get()
        self._is_seated = True
        try:
            return task(*arguments)
        finally:
            self._is_seated = False
            self._seats.put(None)

    def recv(self, size: int) -> bytes:
        data = b"" if self.is_given_up else self._waiting(socket.SHUT_RD, self._socket.recv, size)
        if self.is_given_up and not data and not self.is_idle:
            raise RequestTimeoutError(
                "request_timeout",
                "The request came too slowly, or stopped. Send it again without pauses, or raise --client-timeout.",
            )
        if self.is_idle and data:
            self.begin_request()
        self._earn(len(data))
        return data

    def send(self, data: bytes) -> int:
        self.sendall(data)
        self.flush()
        return len(data)

    def sendall(self, data: bytes) -> None:
        """Held back, so that a reply's head and a small body go in one packet."""
        self._unsent += data
        if len(self._unsent) > WRITE_BYTES:
            self.flush()

    def flush(self) -> None:
        data, self._unsent = memoryview(self._unsent), b""
        for start in range(0, len(data), WRITE_BYTES):
            self._waiting(socket.SHUT_RDWR, self._socket.sendall, data[start : start + WRITE_BYTES])
            self._earn(WRITE_BYTES)

    def give_up(self) -> None:
        if wait := self.wait:
            self.is_given_up = True
            with suppress(OSError):
                self._socket.shutdown(wait.ended_by)

    def close(self) -> None:
        """Closing on unread bytes resets the connection, and the client may then never see why it was refused."""
        with self._socket, suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            self._patience, deadline = LINGER_SECONDS, time.monotonic() + LINGER_SECONDS
            while not (self.is_idle or self.is_given_up) and time.monotonic() < deadline:
                if not self._waiting(socket.SHUT_RD, self._socket.recv, 4 * WRITE_BYTES):
                    break

    def _waiting(self, ended_by: int, call: Callable[[Any], Result], argument: Any) -> Result:
        if self._is_seated:
            self._seats.put(None)
        started = time.monotonic()
        self.wait = Wait(started, started + self._patience, ended_by)
        try:
            return call(argument)
        finally:
            self.wait = None
            self._patience -= time.monotonic() - started
            if self._is_seated:
                self._seats.get()

    def _earn(self, size: int) -> None:
        self._patience = min(self._patience + size / SLOWEST_BYTES_A_SECOND, self._full_patience)
