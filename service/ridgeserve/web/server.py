"""The app under gunicorn, on a socket that is already listening."""

import gc
from pathlib import Path
from typing import Any

import gunicorn.http.message
from flask import Flask
from gunicorn.app.base import BaseApplication

from ridgeserve.config import Config
from ridgeserve.web.app import create_app

REQUEST_LINE_BYTES = 256 * 1024
SHARED_MEMORY = Path("/dev/shm")


class Server(BaseApplication):  # type: ignore[misc]
    """The code is imported once and shared by the web workers; each opens the store for itself."""

    def __init__(self, config: Config, socket: int, grace_seconds: int) -> None:
        self._config = config
        self._settings: dict[str, Any] = {
            "bind": f"fd://{socket}",
            "workers": config.workers,
            "worker_class": "gthread",
            "threads": config.threads,
            # Longer than the 60 s of common load balancers, so that they close first and never hit a closed socket.
            "keepalive": 75,
            # LAPACK can hold the interpreter's lock, and with it the heartbeat, for minutes on a large model.
            "timeout": 600,
            "graceful_timeout": grace_seconds,
            "limit_request_line": REQUEST_LINE_BYTES,
            # The heartbeat file is touched on every request, and a busy disk would stall that.
            "worker_tmp_dir": str(SHARED_MEMORY) if SHARED_MEMORY.is_dir() else None,
            "control_socket_disable": True,
            "loglevel": "warning",
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._settings.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return create_app(self._config)

    def run(self) -> None:
        # gunicorn offers 8 KB or no limit at all, and a list of a few hundred columns is longer than 8 KB.
        gunicorn.http.message.MAX_REQUEST_LINE = REQUEST_LINE_BYTES
        # The collector would otherwise write to, and so copy, the imported code in every worker.
        gc.freeze()
        super().run()
