"""What httpx lacks for sending a file without holding it in memory."""

from collections.abc import Iterable, Iterator
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import httpx

from ridgeserve.client.files import Upload


class UploadStream(httpx.SyncByteStream):
    """Starts from the top each time that it is sent."""

    def __init__(self, upload: Upload) -> None:
        self.upload = upload

    def __iter__(self) -> Iterator[bytes]:
        return self.upload.pieces()


class InProcess(httpx.BaseTransport):
    """Hands the app an upload's own file, where httpx alone would read it into memory."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        stream = request.stream

        def as_served(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            # WSGI spells a path's bytes in Latin-1, and httpx leaves that step out.
            environ["PATH_INFO"] = environ["PATH_INFO"].encode().decode("latin-1")
            if isinstance(stream, UploadStream):
                environ["wsgi.input"] = stream.upload.rewound()
            return self._app(environ, start_response)

        if isinstance(stream, UploadStream):
            request = httpx.Request(request.method, request.url, headers=request.headers)
        return httpx.WSGITransport(as_served).handle_request(request)
