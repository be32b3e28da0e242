"""HTTP calls, to a running service or to the app in this process, with retries and typed errors."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import count
from typing import Any, Self
from urllib.parse import quote
from wsgiref.types import WSGIApplication

import httpx
import msgspec

from ridgeserve.client.files import Upload
from ridgeserve.client.retries import pause_before_retry, retry_after
from ridgeserve.client.transport import InProcess, UploadStream
from ridgeserve.config import is_loopback
from ridgeserve.errors import (
    RequestTimeoutError,
    RidgeserveError,
    TooBusyError,
    UnavailableError,
    UnusableError,
    error_for,
)

Json = dict[str, Any]
Query = Mapping[str, Any]
Body = Upload | Json | None

CONNECT_SECONDS = 10.0
RETRIES = 3
_READ_ONLY_POSTS = ("predict", "evaluate", "explain")


class Connection:
    def __init__(self, http: httpx.Client, retries: int) -> None:
        self._http, self._retries = http, retries

    @classmethod
    def to_url(cls, url: str, key: str | None = None, *, timeout: float | None = None, retries: int = RETRIES) -> Self:
        if key is not None and not (isinstance(key, str) and key.isascii() and key.strip().isprintable()):
            raise UnusableError("invalid_key", "The key has characters that no key has. Copy it again.")
        base_url = _base_url(url)
        http = httpx.Client(
            base_url=base_url,
            headers={"Authorization": f"Bearer {key.strip()}"} if key and key.strip() else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout or math.inf, CONNECT_SECONDS)),
            # Naming a transport sets aside the environment's proxies, to which loopback is another machine.
            transport=httpx.HTTPTransport() if is_loopback(base_url.host) else None,
        )
        return cls(http, retries)

    @classmethod
    def to_app(cls, app: WSGIApplication) -> Self:
        return cls(httpx.Client(base_url="http://localhost", transport=InProcess(app)), retries=0)

    @property
    def address(self) -> str:
        return str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")

    def close(self) -> None:
        self._http.close()

    def json(
        self, method: str, *path: str, query: Query | None = None, body: Body = None, once: str | None = None
    ) -> Json:
        """Each item of `path` is one segment, whatever it holds. `once` is an Idempotency-Key."""
        response = self._send(self._request(method, path, query, body, once), body, read=True)
        try:
            return msgspec.json.decode(response.content, type=Json)
        except msgspec.DecodeError:
            raise self._not_ours(response) from None

    @contextmanager
    def stream(
        self, method: str, *path: str, query: Query | None = None, body: Body = None, accept: str = "application/json"
    ) -> Iterator[Iterator[bytes]]:
        """The reply in pieces. Once they have begun, a failure is not retried."""
        request = self._request(method, path, query, body, None)
        request.headers["Accept"] = accept
        with closing(self._send(request, body, read=False)) as response:
            if not response.headers.get("Content-Type", "").startswith(accept):
                raise self._not_ours(response)
            try:
                yield response.iter_bytes()
            except httpx.HTTPError as error:
                message = f"The reply from {self.address} broke off, so what arrived is incomplete. Try again."
                raise UnavailableError("reply_cut_short", message) from error

    def export(self, ref: str, format: str) -> AbstractContextManager[Iterator[bytes]]:
        accept = "application/octet-stream" if format == "onnx" else "application/json"
        return self.stream("GET", "models", ref, "export", query={"format": format}, accept=accept)

    def _request(
        self, method: str, path: tuple[str, ...], query: Query | None, body: Body, once: str | None
    ) -> httpx.Request:
        headers = {"Accept": "application/json"} | ({"Idempotency-Key": once} if once else {})
        try:
            content = msgspec.json.encode(body) if isinstance(body, dict) else None
            if isinstance(body, Upload):
                headers |= {"Content-Length": str(body.size), "Content-Type": "application/octet-stream"}
            elif body is not None:
                headers["Content-Type"] = "application/json"
            url = "/".join(map(_segment, path))
            return self._http.build_request(method, url, params=query, headers=headers, content=content)
        except (httpx.InvalidURL, UnicodeError) as error:
            message = f"A name, setting or cell cannot be sent: {error}. Shorten or retype it."
            raise UnusableError("invalid_request", message) from error

    def _send(self, request: httpx.Request, body: Body, read: bool) -> httpx.Response:
        """Any reply but a success is raised."""
        if isinstance(body, Upload):
            request.stream = UploadStream(body)
        for failures in count(1):
            failure: httpx.Response | httpx.HTTPError
            try:
                failure = response = self._http.send(request, stream=True)
                if read or not response.is_success:
                    with closing(response):
                        response.read()
                if response.is_success:
                    return response
            except httpx.HTTPError as error:
                failure = error
            pause = pause_before_retry(failure, failures, _is_repeatable(request))
            if pause is None or failures > self._retries:
                break
            time.sleep(pause)
        if isinstance(failure, httpx.Response):
            raise self._refusal(failure)
        raise self._silence(failure) from failure

    def _refusal(self, response: httpx.Response) -> RidgeserveError:
        try:
            fault = response.json()["error"]
            error = error_for(response.status_code, str(fault["code"]), str(fault["message"]))
        except (ValueError, KeyError, TypeError):
            error = self._not_ours(response)
        if isinstance(error, TooBusyError):
            error.retry_after = math.ceil(min(retry_after(response) or 1, 10**9))
        return error

    def _silence(self, error: httpx.HTTPError) -> RidgeserveError:
        if isinstance(error, httpx.ReadTimeout | httpx.WriteTimeout):
            message = f"{self.address} was silent for {self._http.timeout.read:g} s. Raise `timeout`, or send less."
            return RequestTimeoutError("timed_out", message)
        return UnavailableError(
            "service_unreachable",
            f"No answer from {self.address}: {str(error).rstrip('.') or type(error).__name__}. "
            "Check the URL, and that `ridgeserve serve` is running there.",
        )

    def _not_ours(self, response: httpx.Response) -> RidgeserveError:
        """A proxy's own refusal of a key, a size or a rate keeps its meaning."""
        return error_for(
            response.status_code if response.status_code in (401, 403, 413, 429) else UnavailableError.status,
            "unexpected_reply",
            f"{self.address} answered {response.status_code} {response.reason_phrase}, and not as ridgeserve "
            "does. Check the URL, and any proxy in front of the service.",
        )


def _is_repeatable(request: httpx.Request) -> bool:
    """DELETE is not: a second one for name@latest would take another version."""
    if request.method == "POST":
        return "Idempotency-Key" in request.headers or request.url.path.rpartition("/")[2] in _READ_ONLY_POSTS
    return request.method != "DELETE"


def _base_url(url: str) -> httpx.URL:
    # The message leaves the URL out, as it may hold a password.
    invalid = UnusableError("invalid_url", "The URL is not one of a service. Write it like http://127.0.0.1:8000.")
    try:
        parsed = httpx.URL(url if "://" in url else f"http://{url}")
        parsed.host.encode("idna")
    except (httpx.InvalidURL, UnicodeError, TypeError):
        raise invalid from None
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.query or not 0 < (parsed.port or 1) < 2**16:
        raise invalid
    return parsed


def _segment(text: str) -> str:
    if not isinstance(text, str):
        message = f"A value of type {type(text).__name__} cannot be a name. Give text, such as a model's `ref`."
        raise UnusableError("invalid_name", message)
    # Servers decode %2F before they route, so escaping cannot stop a slash from choosing another route.
    if "/" in text or not text.strip("."):
        raise UnusableError("invalid_name", f"{text[:100]!r} cannot be a name. Use letters, digits, '-' and '_'.")
    return quote(text, safe="@")
