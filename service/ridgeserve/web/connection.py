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
    """Its thread calls `step_aside` before it blocks on the client, and another thread may then call `give_up`.

    A request holds one of the `seats` while it is worked on, but not while it waits for its own body.
    """

    def __init__(
        self, accepted: socket.socket, seats: SimpleQueue[None], patience: float, step_aside: Callable[[], None]
    ) -> None:
        self._socket = accepted
        self._seats = seats
        self.step_aside = step_aside
        self._full_patience = self._patience = patience
        self._unsent = b""
        self._is_seated = self.is_given_up = self.owes_continue = False
        self.is_idle = True
        self.wait: Wait | None = None
        self.fileno, self.close = accepted.fileno, accepted.close

    def await_request(self, seconds: float) -> None:
        now = time.monotonic()
        self.is_idle, self._patience, self.wait = True, seconds, Wait(now, now + seconds, socket.SHUT_RD)

    def begin_request(self) -> None:
        self.is_idle, self._patience, self.wait = False, self._full_patience, None

    def work(self, task: Callable[..., Result], *arguments: Any) -> Result:
        self._seats.get()
        self._is_seated = True
        try:
            return task(*arguments)
        finally:
            self._is_seated = False
            self._seats.put(None)

    def recv(self, size: int) -> bytes:
        if self.owes_continue:
            self.owes_continue = False
            self.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            self.flush()
        try:
            data = b"" if self.is_given_up and not self.is_idle else self._socket.recv(size, AT_ONCE)
        except BlockingIOError:
            data = self._waiting(socket.SHUT_RD, self._socket.recv, size)
        if not self.is_idle:
            if self.is_given_up and not data:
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

    def give_up(self) -> None:
        if wait := self.wait:
            self.is_given_up = True
            with suppress(OSError):
                self._socket.shutdown(wait.ended_by)

    def linger(self) -> None:
        """Closing on unread bytes resets the connection, and the client may then never see why it was refused."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            self._patience, deadline = LINGER_SECONDS, time.monotonic() + LINGER_SECONDS
            while not self.is_given_up and time.monotonic() < deadline:
                if not self._waiting(socket.SHUT_RD, self._socket.recv, 4 * WRITE_BYTES):
                    break

    def _waiting(self, ended_by: int, call: Callable[[Any], Result], argument: Any) -> Result:
        self.step_aside()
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
