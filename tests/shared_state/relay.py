"""A TCP relay on loopback, so that a test can take a server away without stopping it for the other tests."""

import select
import socket
import threading
from contextlib import contextmanager, suppress

from sqlalchemy import make_url


class Relay:
    """In the state "down" it hangs up on everyone; in "frozen" it holds connections open and passes nothing on."""

    def __init__(self, host, port):
        self.state = "up"
        self._server = (host, port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.05)
        self._closed = threading.Event()
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()

    def _accept(self):
        with self._listener:
            while not self._closed.is_set():
                with suppress(TimeoutError):
                    threading.Thread(target=self._carry, args=(self._listener.accept()[0],), daemon=True).start()

    def _carry(self, client):
        with suppress(OSError), client, socket.create_connection(self._server) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self._closed.is_set():
                readable = select.select([client, server], [], [], 0.02)[0]
                if self.state == "down":
                    return
                if self.state == "frozen":
                    self._closed.wait(0.02)
                    continue
                for end in readable:
                    if not (data := end.recv(2**16)):
                        return
                    (server if end is client else client).sendall(data)


@contextmanager
def relayed(place):
    """The same place, with its database behind a relay."""
    url = make_url(place.database)
    with Relay(url.host, url.port or 5432) as relay:
        behind = url.set(host="127.0.0.1", port=relay.port).render_as_string(hide_password=False)
        yield place._replace(database=behind), relay
