"""The file in which the supervisor gives a session's interpreter a cell, and gets its reply.

Its first byte says whether the call has been interrupted. The rest is a line of JSON for the OPTIONS, and the cell;
and then the reply: a line of JSON, a line for each display, an empty line, and the report of the exception.
"""

from __future__ import annotations

import os

from . import frames, plainjson, scratch

MAX_REPLY = 10 << 20
FIELDS = ("code", "completed", "value", "displays_omitted", "cpu_seconds", "peak_memory")
OPTIONS = ("tools", "env", "startup", "outputs_only")  # of the request


def put_cell(fd: int, request: frames.Request) -> None:
    options = {name: request[name] for name in OPTIONS if name in request}
    scratch.refill(fd, [f".{plainjson.dumps(options)}\n{request['cell']}".encode()])


def take_cell(fd: int) -> tuple[str, frames.Request]:
    options, _, source = os.pread(fd, os.fstat(fd).st_size, 1).partition(b"\n")
    return source.decode(errors="replace"), plainjson.loads(options)


def mark_interrupted(fd: int) -> None:
    os.pwrite(fd, b"!", 0)


def is_interrupted(fd: int) -> bool:
    return os.pread(fd, 1, 0) == b"!"


def put_reply(fd: int, reply: dict[str, object], displays: list[bytes], exception: bytes) -> None:
    scratch.refill(fd, [b"\n".join([b"." + plainjson.dumps(reply).encode(), *displays, b"", exception])])


def take_reply(fd: int, link: frames.Link) -> dict[str, object] | None:
    """Return the reply's part of the verdict, and queue the rest for the host, which checks it."""
    lines, _, exception = os.pread(fd, min(os.fstat(fd).st_size, MAX_REPLY), 1).partition(b"\n\n")
    first, *displays = lines.split(b"\n", 1001)
    try:
        reply = plainjson.loads(first)
        verdict = {field: reply[field] for field in FIELDS}
        verdict["pictures"] = [str(path) for path in reply["pictures"]]
    except (ValueError, KeyError, TypeError):
        return None
    link.after_exit += [(frames.DISPLAY, display) for display in displays]
    if exception:
        link.after_exit.append((frames.EXCEPTION, exception))
    return verdict
