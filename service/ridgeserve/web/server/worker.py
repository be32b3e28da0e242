"""A gunicorn worker that slow clients cannot use up.

gunicorn's threaded worker reads a request on one of its few threads, with no time limit. Here a client that stalls
has a thread of its own, which costs little while it waits, and `threads` bounds only the requests being worked on.
"""

import os
import socket
import time
from queue import SimpleQueue

from gunicorn.workers.base import Worker

from ridgeserve.web.server.connection import Connection
from ridgeserve.web.server.handler import Handler
from ridgeserve.web.server.reactor import Reactor

SWEEP_SECONDS = 0.25
# After taking a connection, a worker leaves the next to the others until one of its own ends, or for this long.
# Else the first to wake takes all of a client's pool, and the other cores stay idle.
ACCEPT_PAUSE_SECONDS = 0.002
# On the way out, a kept connection gets this long to send a last request, which is answered.
LAST_CALL_SECONDS = 0.5


class ReactorWorker(Worker):  # type: ignore[misc]
    alive: bool

    def run(self) -> None:
        self._connections: set[Connection] = set()
        self._semaphore: SimpleQueue[None] = SimpleQueue()
        for _ in range(self.cfg.threads):
            self._semaphore.put(None)
        (self._listener,) = self.sockets
        self._listener.setblocking(False)
        self._address = self._listener.getsockname()
        self._is_listening, self._listen_at = False, 0.0
        self._reactor = Reactor(self._resume_listening, self._done_with)
        self._reactor.start()
        swept_at = 0.0
        while self.alive and self.ppid == os.getppid():
            if not self._reactor.supervise(SWEEP_SECONDS):
                self._make_room()
            if time.monotonic() > swept_at + SWEEP_SECONDS:
                swept_at = time.monotonic()
                self._sweep(swept_at)
        self.alive = False
        self._finish()

    def _resume_listening(self) -> float:
        if self._is_listening or not self.alive:
            return SWEEP_SECONDS
        if (pause := self._listen_at - time.monotonic()) > 0:
            return pause
        self._is_listening = True
        self._reactor.watch(self._listener, self._accept)
        return SWEEP_SECONDS

    def _accept(self) -> bool:
        if not self.alive:
            return False
        if len(self._connections) >= self.cfg.worker_connections:
            self._make_room()
            return False
        try:
            accepted, peer = self._listener.accept()
        except (BlockingIOError, ConnectionError):
            return True
        except OSError:
            self._make_room()
            return False
        accepted.setblocking(True)
        connection = Connection(accepted, self._semaphore, self.app.config.client_timeout, self._reactor.hand_over)
        self._connections.add(connection)
        self._reactor.watch(connection, Handler(self, connection, peer, self._address).serve)
        return False

    def _done_with(self, source: Connection | socket.socket) -> None:
        if isinstance(source, Connection):
            source.close()
            self._connections.discard(source)
            self._listen_at = 0.0
        else:
            self._listen_at = time.monotonic() + ACCEPT_PAUSE_SECONDS
            self._is_listening = False
            if not self.alive:
                source.close()

    def _make_room(self) -> None:
        """Out of connections, files or threads: the client that has kept the service waiting longest goes."""
        waiting = {each: wait.since for each in list(self._connections) if (wait := each.wait)}
        if waiting:
            min(waiting, key=waiting.__getitem__).time_out()

    def _sweep(self, now: float) -> None:
        self.notify()
        for connection in list(self._connections):
            if (wait := connection.wait) and now > wait.until:
                connection.time_out()

    def _finish(self) -> None:
        deadline = time.monotonic() + self.cfg.graceful_timeout
        while self._connections and (now := time.monotonic()) < deadline:
            for connection in list(self._connections):
                if connection.is_idle and (wait := connection.wait) and now > wait.since + LAST_CALL_SECONDS:
                    connection.time_out()
            self._reactor.supervise(0.02)
