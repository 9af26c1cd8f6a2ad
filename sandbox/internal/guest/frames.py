"""The link to the host. Package sandbox/internal/protocol describes the frames and their order."""

from __future__ import annotations

import os
import select
import time

from . import plainjson

TYPE_CHECKING = False  # importing typing would slow the start of every container
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Request = dict[str, Any]
    Frame = tuple[bytes, bytes, bytes]  # its kind, its request's id, and its payload

IN, OUT = 3, 4
PIECE = 1 << 16
GROUP_TIME = 0.1  # the host has the same, in protocol/group.go

RUN, CELL, INTERRUPT = b"R", b"L", b"I"  # from the host
TRANSFER = b"W"  # from the host, between a session's calls
DATA, PRELOAD, GROUP = b"B", b"P", b"G"  # both ways
READY, REFUSED, STARTED, STDOUT, STDERR, EXITED, FILE, DONE = b"Y", b"N", b"S", b"O", b"E", b"X", b"F", b"D"
EXCEPTION, DISPLAY = b"Z", b"V"
CALL, DROP, ANSWER = b"T", b"U", b"A"  # of tools; the last is from the host


def read(size: int) -> bytes:
    pieces = []
    while size:
        pieces.append(os.read(IN, min(size, PIECE)))
        if not pieces[-1]:
            os._exit(0)  # the host is gone, and the container goes with PID 1
        size -= len(pieces[-1])
    return b"".join(pieces)


def read_frame() -> Frame:
    header = read(9)
    return header[:1], header[1:5], read(int.from_bytes(header[5:], "big"))


def encode(kind: bytes, request_id: bytes, payload: bytes) -> bytes:
    return kind + request_id + len(payload).to_bytes(4, "big") + payload


class Link:
    """Queues what is sent, so that a host that does not read cannot hold up a deadline."""

    def __init__(self) -> None:
        self.request_id = bytes(4)  # of the latest request, as it stands in a frame
        self.unsent = bytearray()
        self.after_exit: list[tuple[bytes, bytes]] = []  # frames that must not count against a run's deadline
        self.group: list[Frame] = []  # what is left of a group's frames
        self.group_id = b""  # until the group has ended
        self.group_deadline = 0.0
        os.set_blocking(OUT, False)

    def next_request(self) -> tuple[bytes, bytes]:
        """Go on with a group while it is quick and has little to send. Or else send all, and wait for the host."""
        if self.group and len(self.unsent) < PIECE and time.monotonic() < self.group_deadline:
            return self.accept(*self.group.pop(0))
        self.flush()
        kind, payload = self.receive()
        if kind != GROUP:
            return kind, payload
        self.group = [read_frame() for _ in range(int(payload))]
        self.group_id, self.group_deadline = self.request_id, time.monotonic() + GROUP_TIME
        return self.accept(*self.group.pop(0))

    def receive(self) -> tuple[bytes, bytes]:
        return self.accept(*read_frame())

    def accept(self, kind: bytes, request_id: bytes, payload: bytes) -> tuple[bytes, bytes]:
        """Return a frame's kind and payload. A late frame, for an earlier request, has no kind."""
        if request_id < self.request_id:
            return b"", b""
        self.request_id = request_id
        return kind, payload

    def receive_data(self, size: int) -> Iterator[bytes]:
        """Yield the next so many bytes of data frames."""
        while size:
            kind, payload = self.accept(*self.group.pop(0)) if self.group else self.receive()
            if kind == DATA:
                size -= len(payload)
                yield payload

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        self.unsent += encode(kind, self.request_id, payload)

    def send_json(self, kind: bytes, value: object) -> None:
        self.send(kind, plainjson.dumps(value).encode())

    def send_exit(self, verdict: dict[str, object]) -> None:
        self.send_json(EXITED, verdict)
        while self.after_exit:
            self.send(*self.after_exit.pop(0))

    def push(self) -> None:
        """Write as much as the host takes now. That ends a group, whose other runs the host will send again."""
        if self.group_id:
            self.unsent[:0] = encode(GROUP, self.group_id, self.request_id)
            self.group, self.group_id = [], b""
        try:
            del self.unsent[: os.write(OUT, self.unsent)]
        except BlockingIOError:
            pass

    def flush(self) -> None:
        """Write all. Only for when no program is running."""
        self.push()
        while self.unsent:
            if select.select([IN], [OUT], [])[0]:
                self.receive()  # an interrupt with nothing left to stop, or the end of input
            self.push()
