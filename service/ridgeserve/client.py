"""The HTTP calls behind the commands: to a running service, or to the app in this process. Internal."""

from collections.abc import Iterable, Mapping
from typing import Any, Self
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import httpx

from ridgeserve.errors import RidgeserveError, UnavailableError, UnusableError, error_for

Json = dict[str, Any]
Query = Mapping[str, Any]

# A large upload or prediction may rightly take any time, so only connecting is limited.
TIMEOUT = httpx.Timeout(None, connect=10)


class Connection:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    @classmethod
    def to_url(cls, url: str, key: str | None = None, *, use_proxies: bool = True) -> Self:
        if key is not None and not (key.isascii() and key.isprintable() and key == key.strip() != ""):
            raise UnusableError("invalid_key", "The key has characters that no key has. Copy it again.")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        try:
            base_url = httpx.URL(url if "://" in url else f"http://{url}")
        except (httpx.InvalidURL, UnicodeError) as error:
            raise UnusableError(
                "invalid_url", f"{url!r} is not a URL: {error}. Write it like http://127.0.0.1:8000."
            ) from error
        return cls(httpx.Client(base_url=base_url, headers=headers, timeout=TIMEOUT, trust_env=use_proxies))

    @classmethod
    def to_app(cls, app: WSGIApplication) -> Self:
        def as_served(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            # WSGI spells a path's bytes in Latin-1, and httpx leaves that step out.
            environ["PATH_INFO"] = environ["PATH_INFO"].encode().decode("latin-1")
            return app(environ, start_response)

        return cls(httpx.Client(base_url="http://localhost", transport=httpx.WSGITransport(as_served)))

    def close(self) -> None:
        self._http.close()

    def json(self, method: str, *path: str, query: Query | None = None, body: bytes | Json | None = None) -> Json:
        response = self.send(method, *path, query=query, body=body)
        try:
            return response.json() if response.content else {}
        except ValueError:
            raise self._not_ours(response) from None

    def send(
        self,
        method: str,
        *path: str,
        query: Query | None = None,
        body: bytes | Json | None = None,
        accept: str = "application/json",
    ) -> httpx.Response:
        """Each item of `path` is one segment, whatever it holds. Any reply but a success is raised."""
        content: dict[str, Any] = {"json": body} if isinstance(body, dict) else {"content": body}
        try:
            url = "/".join(_segment(part) for part in path)
            response = self._http.request(method, url, params=query, headers={"Accept": accept}, **content)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise UnusableError(
                "invalid_request", f"A name or setting cannot be sent: {error}. Shorten or retype it."
            ) from error
        except httpx.HTTPError as error:
            raise UnavailableError(
                "service_unreachable",
                f"No answer from {self._address()}: {str(error).rstrip('.') or type(error).__name__}. "
                "Check the URL, and that `ridgeserve serve` is running there.",
            ) from error
        if not response.is_success:
            raise self._error(response)
        return response

    def _error(self, response: httpx.Response) -> RidgeserveError:
        try:
            error = response.json()["error"]
            return error_for(response.status_code, error["code"], error["message"])
        except (ValueError, KeyError, TypeError):
            return self._not_ours(response)

    def _not_ours(self, response: httpx.Response) -> RidgeserveError:
        return UnavailableError(
            "unexpected_reply",
            f"{self._address()} answered {response.status_code} {response.reason_phrase}, and not as ridgeserve "
            "does. Check the URL, and any proxy in front of the service.",
        )

    def _address(self) -> str:
        return str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")


def _segment(text: str) -> str:
    # Servers decode %2F before they route, so escaping cannot stop a slash from choosing another route.
    if "/" in text or not text.strip("."):
        raise UnusableError("invalid_name", f"{text!r} cannot be a name. Use letters, digits, '-' and '_'.")
    return quote(text, safe="@")
