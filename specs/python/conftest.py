"""What the client's tests share. suite_test.go starts the server and sets BRZ_URL and BRZ_API_KEY."""

import contextlib
import functools
import http.server
import inspect
import json
import os
import sys
import tempfile
import threading

import anyio.from_thread
import brz
import pytest

# The frameworks must not report, fetch prices or ask a hub, and keep their caches out of the home folder.
CACHE = tempfile.TemporaryDirectory()
os.environ.update(
    LITELLM_LOCAL_MODEL_COST_MAP="true",
    HF_HUB_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    DO_NOT_TRACK="1",
    DSPY_CACHEDIR=CACHE.name,
)
strangers = []


def only_loopback(event, args):
    if event == "socket.getaddrinfo":
        host = args[0]
    elif event == "socket.connect" and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        strangers.append(host)  # the caller may swallow the exception
        raise OSError(f"the tests stay on loopback, and {host} is not")


sys.addaudithook(only_loopback)


@pytest.fixture(autouse=True)
def stays_on_loopback():
    yield
    assert strangers == []


class Awaited:
    """Lets a test written for Client drive an AsyncClient, on one event loop."""

    def __init__(self, target, portal):
        self.target, self.portal = target, portal

    def __getattr__(self, name):
        found = getattr(self.target, name)
        if name == "session":
            return lambda *args, **keywords: Awaited(self.portal.call(lambda: found(*args, **keywords)), self.portal)
        if not inspect.ismethod(found):
            return found
        assert inspect.iscoroutinefunction(found)
        return lambda *args, **keywords: self.portal.call(functools.partial(found, *args, **keywords))

    def __enter__(self):
        self.portal.call(self.target.__aenter__)
        return self

    def __exit__(self, *error):
        return self.portal.call(self.target.__aexit__, *error)


@pytest.fixture(scope="module", params=["sync", "async"])
def connect(request):
    """Make clients of each kind in turn."""
    with anyio.from_thread.start_blocking_portal() as portal, contextlib.ExitStack() as clients:

        def connect(*args, **keywords):
            if request.param == "sync":
                return clients.enter_context(brz.Client(*args, **keywords))
            return clients.enter_context(Awaited(brz.AsyncClient(*args, **keywords), portal))

        yield connect


@pytest.fixture(scope="module")
def client(connect):
    return connect()


@pytest.fixture(scope="module")
def sync_client():
    with brz.Client() as client:
        yield client


@pytest.fixture
def scripted():
    """A server for recordings and faults. `replies` has a (status, headers, body) for each request in turn."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append((self.path, json.loads(body or "null")))
            status, headers, content = server.replies.pop(0)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                for piece in [content] if isinstance(content, bytes) else content:
                    self.wfile.write(piece)

        do_GET = do_DELETE = do_POST

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
