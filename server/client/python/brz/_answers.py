"""Reading one answer from its bytes: JSON, a stream of events, a file or an error."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import httpx

from ._errors import Error, UnavailableError, error_of
from ._requests import Request, parse
from ._results import Event, Failure


class Reader:
    def __init__(self, request: Request, response: httpx.Response) -> None:
        self.response = response
        self.write = request.write if response.is_success else None
        self.streams = request.streams and response.headers.get("Content-Type", "").startswith("text/event-stream")
        self.unread = bytearray()
        self.name = ""  # this and the data are of the event that is arriving
        self.data: list[bytearray] = []
        self.result: dict[str, Any] | None = None

    def feed(self, chunk: bytes) -> Iterator[Event]:
        """Take the next bytes, and yield the events that they complete."""
        if self.write:
            self.write(chunk)
            return
        self.unread += chunk
        if not self.streams or b"\n" not in chunk:
            return
        # Split as bytes: text would also be split at U+2028 and others, which a program may print.
        *lines, self.unread = self.unread.split(b"\n")
        for line in lines:
            key, _, value = line.removesuffix(b"\r").partition(b":")
            if key == b"event":
                self.name = value.strip().decode(errors="replace")
            elif key == b"data":
                self.data.append(value)
            elif not line.strip():
                yield from self._end_event()

    def finish(self) -> Any:
        """Return the answer, or raise its error."""
        if not self.response.is_success:
            raise self._error(_object(self.unread))
        if self.write or self.response.status_code == httpx.codes.NO_CONTENT:
            return None
        if self.streams and self.result is None:
            raise UnavailableError("the server's stream ended before its result")
        return self.result if self.streams else _object(self.unread)

    def _end_event(self) -> Iterator[Event]:
        name, data = self.name, _object(b"\n".join(self.data))
        self.name, self.data = "", []
        if name == "error":
            raise self._error(data)
        if name == "result":
            self.result = data
        elif data is not None:  # else a comment, or a later server's event that is not JSON
            yield Event(name, data)

    def _error(self, body: dict[str, Any] | None) -> Error:
        response = self.response
        failure = (body or {}).get("error")
        if isinstance(failure, dict) and {"code", "message"} <= failure.keys():
            error = error_of(parse(Failure, failure))
            error.cleanup_success = (body or {}).get("cleanup_success")
        else:  # a proxy's, or another program's
            error = UnavailableError(
                f"{response.url} answered {response.status_code} {response.reason_phrase}, and not as brz does; "
                "check the URL, and that brz is running behind it"
            )
        error.request_id = response.headers.get("X-Request-Id", "")
        if (seconds := response.headers.get("Retry-After", "")).isdecimal():
            error.retry_after = float(seconds)
        return error


def _object(encoded: bytes | bytearray) -> dict[str, Any] | None:
    try:
        value = json.loads(encoded)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
