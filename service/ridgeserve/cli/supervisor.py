"""Keeps gunicorn and the training worker running.

The supervisor holds the listening socket, so while gunicorn restarts, connections wait instead of being refused.
"""

import errno
import logging
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

from ridgeserve.cli.config_flags import as_environment
from ridgeserve.cli.preparation import prepare_store
from ridgeserve.config import Config
from ridgeserve.errors import UnavailableError

# Requests get this long to finish. Docker kills what is left after 10 s.
GRACE_SECONDS = 7
STEP_SECONDS = 0.1
FIRST_DELAY_SECONDS = 0.25
LONGEST_DELAY_SECONDS = 30.0
HEALTHY_AFTER_SECONDS = 10.0
PORT_WAIT_SECONDS = 2.5
BACKLOG = 2048

# Web workers already fill the cores, and BLAS threads on top of them cost 40% of the batch throughput.
ONE_BLAS_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

log = logging.getLogger(__name__)


class Part:
    """A ridgeserve command that is started again when it ends, ever later if it keeps ending early."""

    def __init__(self, arguments: list[str], variables: dict[str, str], sockets: tuple[int, ...] = ()) -> None:
        self._name = arguments[0]
        # -P keeps a file in the current folder from standing in for a library.
        self._command = [sys.executable, "-P", "-m", "ridgeserve", *arguments, "--supervisor", str(os.getpid())]
        self._environment = {**os.environ, **variables}
        self._sockets = sockets
        self._delay = 0.0
        self._restart_at: float | None = None
        self._start()

    def tend(self) -> None:
        now = time.monotonic()
        if self._restart_at is None and (status := self.process.poll()) is not None:
            was_healthy = now - self._started_at > HEALTHY_AFTER_SECONDS
            self._delay = min(max(0 if was_healthy else 2 * self._delay, FIRST_DELAY_SECONDS), LONGEST_DELAY_SECONDS)
            self._restart_at = now + self._delay
            log.warning("The %s process ended with status %d; restarting in %g s.", self._name, status, self._delay)
        elif self._restart_at is not None and now >= self._restart_at:
            self._restart_at = None
            self._start()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        self.process = subprocess.Popen(
            self._command, env=self._environment, pass_fds=self._sockets, stdin=subprocess.DEVNULL
        )


class Supervisor:
    """Call `step` until it is time to stop, then `close`."""

    def __init__(self, config: Config, with_worker: bool) -> None:
        # Taken out of the environment, which the other processes inherit.
        self.needs_keys = prepare_store(config, os.environ.pop("RIDGESERVE_ADMIN_KEY", "").strip())
        self._socket = _listen(config.host, config.port)
        variables, descriptor = as_environment(config), self._socket.fileno()
        self._parts = [Part(["web", "--socket", str(descriptor)], variables | ONE_BLAS_THREAD, (descriptor,))]
        if with_worker:
            self._parts.append(Part(["worker"], variables))

    @property
    def url(self) -> str:
        """Where a client on this machine finds the service."""
        host, port = self._socket.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def step(self) -> None:
        for part in self._parts:
            part.tend()
        time.sleep(STEP_SECONDS)

    def close(self) -> None:
        self._socket.close()
        for part in self._parts:
            part.process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS + 2
        for part in self._parts:
            with suppress(subprocess.TimeoutExpired):
                part.process.wait(max(deadline - time.monotonic(), 0))
            part.process.kill()
            part.process.wait()


def _listen(host: str, port: int) -> socket.socket:
    """A service that was just killed holds its port while its last requests finish, so wait a little for it."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    deadline = time.monotonic() + PORT_WAIT_SECONDS
    while True:
        try:
            return socket.create_server((host.strip("[]"), port), family=family, backlog=BACKLOG)
        except (OSError, TypeError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE or time.monotonic() > deadline:
                raise UnavailableError("cannot_listen", _why_not(host, port, error)) from error
        time.sleep(STEP_SECONDS)


def _why_not(host: str, port: int, error: Exception) -> str:
    reasons = {
        errno.EADDRINUSE: f"Port {port} on {host} is already in use. Stop what uses it, or choose another --port.",
        errno.EACCES: f"This user may not listen on port {port}. Choose a --port from 1024 up.",
    }
    elsewhere = f"Cannot listen on {host!r}. Give --host an address of this machine, or 0.0.0.0 for all of them."
    return reasons.get(getattr(error, "errno", 0), elsewhere)
