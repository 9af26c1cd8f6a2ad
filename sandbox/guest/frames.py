"""The link to the host: a byte for the kind, four for the length, and the payload."""

from __future__ import annotations

import os
import select

from . import plainjson

TYPE_CHECKING = False  # importing typing would slow the start of every container
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Request = dict[str, Any]

IN, OUT = 3, 4
CHUNK = 1 << 16

# From the host, followed by the bytes of its files and of its stdin.
REQUEST = b"R"  # any other kind interrupts a session's call
# To the host.
READY, REFUSED, STARTED, STDOUT, STDERR, EXITED, FILE, DATA, DONE = (bytes([c]) for c in b"YNSOEXFBD")


class Link:
    """Queues what is sent, so that a host that does not read cannot hold up a deadline."""

    def __init__(self) -> None:
        self.unsent = bytearray()
        os.set_blocking(OUT, False)

    def read(self, size: int) -> Iterator[bytes]:
        while size:
            chunk = os.read(IN, min(size, CHUNK))
            if not chunk:
                os._exit(0)  # the host is gone, and the container goes with PID 1
            size -= len(chunk)
            yield chunk

    def receive(self) -> tuple[bytes, bytes]:
        head = b"".join(self.read(5))
        return head[:1], b"".join(self.read(int.from_bytes(head[1:], "big")))

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        self.unsent += kind + len(payload).to_bytes(4, "big") + payload

    def send_json(self, kind: bytes, value: object) -> None:
        self.send(kind, plainjson.dumps(value).encode())

    def push(self) -> None:
        """Write as much as the host takes now."""
        try:
            del self.unsent[: os.write(OUT, self.unsent)]
        except BlockingIOError:
            pass

    def flush(self) -> None:
        """Write all. Only for when no program is running."""
        self.push()
        while self.unsent:
            if select.select([IN], [OUT], [])[0]:
                self.receive()  # a late interrupt, or the end of input
            self.push()
