"""A real HTTP proxy on loopback that fails on cue."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import httpx


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes
    at: float


class Faulty(BaseHTTPRequestHandler):
    """Each request takes the next of the server's `faults`, and passes through once they run out.

    A fault is "pass", "drop" (before the service sees it), "lose" (the reply), "cut" (half the reply), "stall",
    "502 after" (the service acted), or a (status, headers) of the proxy's own.
    """

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(Seen(self.command, self.path, dict(self.headers), body, time.monotonic()))
        fault = self.server.faults.pop(0) if self.server.faults else "pass"
        if isinstance(fault, tuple):
            return self.reply(*fault, b"<html>The proxy speaks.</html>")
        if fault == "stall":
            return self.server.closing.wait()
        if fault == "drop":
            return None
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        real = self.server.upstream.request(self.command, self.path, headers=headers, content=body)
        if fault == "502 after":
            return self.reply(502, {}, b"Bad gateway")
        if fault != "lose":
            kept = {name: real.headers[name] for name in ("Content-Type", "Retry-After") if name in real.headers}
            self.reply(real.status_code, kept, real.content, share=0.5 if fault == "cut" else 1)
        return None

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def reply(self, status, headers, body, share=1):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: int(share * len(body))])

    def log_message(self, *_):
        pass


@contextmanager
def flaky_proxy(url, *faults):
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Faulty) as server,
        httpx.Client(base_url=url, timeout=120, trust_env=False) as upstream,
    ):
        server.upstream, server.faults, server.seen, server.closing = upstream, list(faults), [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
            thread.join()
