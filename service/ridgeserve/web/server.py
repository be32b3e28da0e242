"""The app under gunicorn, on a socket that is already listening."""

import gc
import itertools
import logging
import resource
import sys
import threading
from pathlib import Path
from typing import Any

import gunicorn.http.message
from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from ridgeserve.config import Config
from ridgeserve.operations.logs import RequestLog
from ridgeserve.operations.rates import Rates
from ridgeserve.operations.service import Service
from ridgeserve.operations.storage import import_store
from ridgeserve.operations.tally import Tally
from ridgeserve.web.app import app_for
from ridgeserve.web.worker import PatientWorker

REQUEST_LINE_BYTES = 256 * 1024
# A prediction gives up the interpreter's lock several times, and beside a busy thread waits this long to get it back.
SWITCH_SECONDS = 0.001
SHARED_MEMORY = Path("/dev/shm")
# A connection may hold temporary files beside its socket.
FILES_A_CONNECTION, OTHER_FILES = 4, 256


class OwnLog(Logger):  # type: ignore[misc]
    """gunicorn's warnings go to the same log as the service's."""

    def setup(self, cfg: Any) -> None:
        self.loglevel = logging.WARNING
        self.error_log.propagate = True


class Server(BaseApplication):  # type: ignore[misc]
    """The code is imported once and shared by the web workers; each opens the store for itself."""

    def __init__(self, config: Config, socket: int, grace_seconds: int) -> None:
        self.config = config
        # In a reload, the old workers and the new ones overlap.
        self._tally, self._rates = Tally(lanes=2 * config.workers), Rates(config.max_requests_per_second)
        self._settings: dict[str, Any] = {
            "bind": f"fd://{socket}",
            "workers": config.workers,
            "worker_class": PatientWorker,
            "worker_connections": config.max_connections,
            "threads": config.threads,
            # Longer than the 60 s of common load balancers, so that they close first and never hit a closed socket.
            "keepalive": 75,
            # LAPACK can hold the interpreter's lock, and with it the heartbeat, for minutes on a large model.
            "timeout": 600,
            "graceful_timeout": grace_seconds,
            "limit_request_line": REQUEST_LINE_BYTES,
            # The heartbeat file is touched by the thread that accepts connections, and a busy disk would stall it.
            "worker_tmp_dir": str(SHARED_MEMORY) if SHARED_MEMORY.is_dir() else None,
            "control_socket_disable": True,
            "logger_class": OwnLog,
            # No header may change the path or the scheme, so there is no need to check who sent it.
            "forwarder_headers": "",
            "secure_scheme_headers": {},
            "forwarded_allow_ips": "*",
            "pre_fork": self._hand_out_lane,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._settings.items():
            self.cfg.set(name, value)
        # The parser reads some twenty settings for each request, and plain attributes are much quicker to read.
        self.cfg.__dict__.update({name: setting.get() for name, setting in self.cfg.settings.items()})

    def load(self) -> Flask:
        service = Service(self.config, self._tally, self._rates)
        threading.Thread(target=service.keyring.keep_fresh, daemon=True).start()
        return app_for(service, journal=RequestLog(self.config.log_level).add)

    def run(self) -> None:
        # gunicorn offers 8 KB or no limit at all, and a list of a few hundred columns is longer than 8 KB.
        gunicorn.http.message.MAX_REQUEST_LINE = REQUEST_LINE_BYTES
        import_store()
        # The collector would otherwise write to, and so copy, the imported code in every worker.
        gc.freeze()
        sys.setswitchinterval(SWITCH_SECONDS)
        files, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = max(files, FILES_A_CONNECTION * self.config.max_connections + OTHER_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if most < 0 else min(wanted, most), most))
        super().run()

    def _hand_out_lane(self, arbiter: Any, worker: Any) -> None:
        taken = {other.lane for other in arbiter.WORKERS.values()}
        worker.lane = next(lane for lane in itertools.count() if lane not in taken)
        self._tally.take_lane(worker.lane)
