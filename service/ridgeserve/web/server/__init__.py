"""The app under gunicorn, on a socket that is already listening. Only this package imports gunicorn."""

import gc
import itertools
import logging
import resource
import shutil
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import gunicorn.http.message
from flask import Flask
from gunicorn.app.base import BaseApplication

from ridgeserve.config import Config
from ridgeserve.operations.logs import RequestLog
from ridgeserve.operations.service import Service
from ridgeserve.operations.service.metrics import claim_folder, count_in
from ridgeserve.operations.service.rates import Rates
from ridgeserve.operations.storage import import_store
from ridgeserve.web.app import app_for
from ridgeserve.web.server.errors import ServiceLog

# Our worker builds on gunicorn's internals, so it runs only on the major release that it was tested with.
TESTED_GUNICORN = 27
REQUEST_LINE_BYTES = 256 * 1024
# A prediction gives up the interpreter's lock several times, and beside a busy thread waits this long to get it back.
SWITCH_SECONDS = 0.001
SHARED_MEMORY = Path("/dev/shm")
# A connection may hold temporary files beside its socket.
FILES_A_CONNECTION, OTHER_FILES = 4, 256

log = logging.getLogger(__name__)


class Server(BaseApplication):  # type: ignore[misc]
    """The code is imported once and shared by the web workers; each opens the store for itself."""

    def __init__(self, config: Config, socket: int, grace_seconds: int) -> None:
        self.config = config
        self._rates = Rates(config.max_requests_per_second)
        # Heartbeats and counts are written while requests wait, and a busy disk would stall them.
        scratch = SHARED_MEMORY if SHARED_MEMORY.is_dir() else Path(tempfile.gettempdir())
        self._counts = claim_folder(scratch)
        self.settings: dict[str, Any] = {
            "bind": f"fd://{socket}",
            "workers": config.workers,
            "worker_class": _worker_class(config),
            "worker_connections": config.max_connections,
            "threads": config.threads,
            # Longer than the 60 s of common load balancers, so that they close first and never hit a closed socket.
            "keepalive": 75,
            # LAPACK can hold the interpreter's lock, and with it the heartbeat, for minutes on a large model.
            "timeout": 600,
            "graceful_timeout": grace_seconds,
            # By default gunicorn takes its C parser wherever that is installed, and our limits are tested on this one.
            "http_parser": "python",
            "limit_request_line": REQUEST_LINE_BYTES,
            "worker_tmp_dir": str(scratch),
            "control_socket_disable": True,
            "logger_class": ServiceLog,
            # No header may change the path or the scheme, so there is no need to check who sent it.
            "forwarder_headers": "",
            "secure_scheme_headers": {},
            "forwarded_allow_ips": "*",
            "pre_fork": self._number_worker,
            "on_exit": lambda arbiter: shutil.rmtree(self._counts, ignore_errors=True),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.settings.items():
            self.cfg.set(name, value)
        if gunicorn.version_info[0] == TESTED_GUNICORN:
            # The parser reads some twenty settings for each request, and plain attributes are much quicker to read.
            self.cfg.__dict__.update({name: setting.get() for name, setting in self.cfg.settings.items()})

    def load(self) -> Flask:
        metrics = count_in(self._counts, self._worker.number)
        service = Service(self.config, metrics, self._rates, is_stopping=lambda: not self._worker.alive)
        threading.Thread(target=service.keyring.keep_fresh, daemon=True).start()
        return app_for(service, log_request=RequestLog(self.config.log_level).add)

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

    def _number_worker(self, arbiter: Any, worker: Any) -> None:
        taken = {other.number for other in arbiter.WORKERS.values()}
        worker.number = next(number for number in itertools.count() if number not in taken)
        self._worker = worker


def _worker_class(config: Config) -> str:
    if config.worker_class == "gthread":
        return "gthread"
    if gunicorn.version_info[0] == TESTED_GUNICORN:
        return "ridgeserve.web.server.worker.ReactorWorker"
    log.warning(
        "Using gunicorn's gthread worker, which is slower and waits for stalled clients without limit. For "
        "ridgeserve's own, install gunicorn %s.",
        TESTED_GUNICORN,
    )
    return "gthread"
