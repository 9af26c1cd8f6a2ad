"""Where the server is, and how to reach it."""

from __future__ import annotations

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from ._errors import Error, UnauthorizedError, UnavailableError
from ._local import LocalServer
from ._requests import Request

# A stream has a sign of life at least every 12 s. Another request may wait for an image's build or a session's call.
STREAM_TIMEOUT = httpx.Timeout(90, connect=10)
PLAIN_TIMEOUT = httpx.Timeout(900, connect=10)


class Server:
    def __init__(self, url: str | None, key: str | None, ca: str | os.PathLike[str] | None) -> None:
        self.closed = False
        self.local = None
        url = url or os.environ.get("BRZ_URL")
        if url:
            self.url, self.key = _check_url(url), _check_key(key or _key_from_environment())
        elif key:
            raise ValueError("there is a key but no URL: pass the server's URL, or set BRZ_URL")
        else:
            self.local = LocalServer()
            self.url, self.key = self.local.url, self.local.key
        ca = ca or os.environ.get("BRZ_CA")
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # plain HTTP is spared the loading of certificates
        if self.url.startswith("https:"):
            self.tls = ssl.create_default_context(cafile=ca) if ca else httpx.create_ssl_context()

    def client_options(self) -> dict[str, Any]:
        return {
            "headers": {"Authorization": f"Bearer {self.key}", "User-Agent": "brz-python"},
            "verify": self.tls,
            "trust_env": httpx.URL(self.url).host not in ("127.0.0.1", "::1", "localhost"),  # no proxy for loopback
            # With a cap, runs could hold every connection while their tools' replies wait for one.
            "limits": httpx.Limits(max_connections=None, max_keepalive_connections=20),
        }

    @contextmanager
    def calling(self, request: Request) -> Iterator[dict[str, Any]]:
        """Yield httpx's arguments for a request, without its body."""
        if self.closed:
            raise Error("the client is closed; make a new one")
        headers = dict(request.headers)
        if isinstance(request.body, Path) and request.body.is_file():
            headers["Content-Length"] = str(request.body.stat().st_size)
        timeout = STREAM_TIMEOUT if request.streams else PLAIN_TIMEOUT
        try:
            yield {"method": request.method, "url": self.url + request.path, "headers": headers, "timeout": timeout}
        except httpx.RequestError as error:
            if str(error.request.url).startswith(self.url):  # else a listener's own request failed
                reason = str(error) or type(error).__name__
                advice = "check that it is running, and the URL (BRZ_URL)"
                if "CERTIFICATE_VERIFY_FAILED" in reason:
                    advice = "give the certificate of its CA as ca= or BRZ_CA"
                raise UnavailableError(f"no whole answer came from {self.url}: {reason}; {advice}") from error
            raise

    def close(self) -> None:
        self.closed = True
        if self.local:
            self.local.stop()


def _check_url(url: str) -> str:
    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo or "?" in url or "#" in url:
        raise ValueError("the URL must look like https://HOST or http://HOST:PORT, with no password, query or fragment")
    return str(parsed).rstrip("/").removesuffix("/v1")


def _key_from_environment() -> str:
    path = os.environ.get("BRZ_API_KEY_FILE")
    return os.environ.get("BRZ_API_KEY") or (Path(path).read_text("utf-8-sig") if path else "")


def _check_key(key: str) -> str:
    key = key.strip()
    if not key or not key.isascii() or not key.isprintable():
        raise UnauthorizedError("the server needs a key, as one line of ASCII: pass it, or set BRZ_API_KEY")
    return key
