"""The log: one JSON object a line on stderr, which never holds a cell of data, a query string or a key."""

import atexit
import logging
import os
import select
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

STDERR = 2
FLUSH_SECONDS = 0.05
MOST_WAITING = 20_000

_encode = msgspec.json.Encoder(enc_hook=str).encode


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("ridgeserve").setLevel(level.upper())


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage().encode(errors="replace").decode()
        entry = {"level": record.levelname.lower(), "message": message}
        if request_id := getattr(record, "request_id", None):
            entry["request_id"] = request_id
        if record.exc_info and record.exc_info[1]:
            entry["traceback"] = _traceback(record.exc_info[1])
        return _line(record.created, entry).decode()


class RequestLog:
    """Requests only queue their lines, so a slow reader of the log cannot hold them up. Past MOST_WAITING, old ones go.

    Make it after any fork, as it has a thread.
    """

    def __init__(self, level: str) -> None:
        self._errors_only = level != "info"
        self._waiting: deque[tuple[float, dict[str, Any]]] = deque(maxlen=MOST_WAITING)
        self._flushing = threading.Lock()
        threading.Thread(target=self._keep_flushing, daemon=True).start()
        atexit.register(self._flush)

    def add(self, entry: dict[str, Any]) -> None:
        if not self._errors_only or entry["level"] == "error":
            self._waiting.append((time.time(), entry))

    def _keep_flushing(self) -> None:
        while True:
            time.sleep(FLUSH_SECONDS)
            self._flush()

    def _flush(self) -> None:
        # A full disk or a closed pipe loses lines, and nothing else.
        with self._flushing, suppress(OSError):
            batch = b""
            while self._waiting:
                line = _line(*self._waiting.popleft()) + b"\n"
                # Up to this size, what several processes write to one pipe is never interleaved.
                if len(batch) + len(line) > select.PIPE_BUF:
                    os.write(STDERR, batch)
                    batch = b""
                batch += line
            if batch:
                os.write(STDERR, batch)


def _line(moment: float, entry: dict[str, Any]) -> bytes:
    given = {name: value for name, value in entry.items() if value is not None}
    return _encode({"time": datetime.fromtimestamp(moment, UTC), **given})


def _traceback(error: BaseException) -> str:
    """Without the exception's own message, which may quote data."""
    reason = f": {os.strerror(error.errno)}" if isinstance(error, OSError) and error.errno else ""
    earlier = f"{_traceback(error.__cause__)}\n" if error.__cause__ else ""
    return f"{earlier}{''.join(traceback.format_tb(error.__traceback__))}{type(error).__name__}{reason}"
