"""The supervisor's end of tool calls: it passes them between tools.py and the host, and stops the clock meanwhile.

The host checks every call, and has a clock of its own. The limits are kept here as well,
so that a call past one waits for its turn and is not refused.
"""

from __future__ import annotations

import os
import select
import time

from . import frames, tools
from .limits import cpu_seconds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MAX_NAME = 256
BACKLOG = 1024
CPU_PERIOD = 0.1  # the seconds within which the kernel applies the quota


def listen(request: frames.Request) -> None:
    """Open the socket before the program starts. It is kept as a number, which a fork will not close a second time."""
    socket = tools.toolbox.socket = tools.toolbox.socket or tools.sockets()
    listener = socket.socket(socket.AF_UNIX)
    listener.setblocking(False)
    try:
        listener.bind(tools.ADDRESS)
        listener.listen(BACKLOG)
    except OSError:
        listener.close()  # a process of the session has taken the address, and will get the calls
    request["listener"] = listener.detach()


class Clock:
    """A run's time limit, which stands still while it waits for a tool, and its limit on CPU time, which does not."""

    def __init__(self, timeout: float, cpu_wait: float, cpus: float) -> None:
        self.left, self.since, self.stopped = timeout, time.monotonic(), False
        self.cpus = cpus
        # A little short, since a program can take a period's quota between two looks.
        self.cpu_limit = cpu_seconds() + cpus * (timeout + cpu_wait - min(CPU_PERIOD, timeout / 10))
        self.next_look = self.since + timeout

    def set(self, stopped: bool) -> None:
        now = time.monotonic()
        if not self.stopped:
            self.left -= now - self.since
        self.since, self.stopped = now, stopped

    def deadline(self, now: float) -> float:
        """Return when to ask again. If that is not later than now, the time is up."""
        if now >= self.next_look and (cpu_left := self.cpu_limit - cpu_seconds()) > 0:
            self.next_look = now + max(cpu_left / self.cpus, CPU_PERIOD / 2)
        if self.left <= 0:
            return now
        return self.next_look if self.stopped else min(self.next_look, self.since + self.left)


class Call:
    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.arrived = bytearray()
        self.number = b""  # once it has gone to the host
        self.unsent = memoryview(b"")  # of its answer


class Relay:
    def __init__(self, link: frames.Link, request: frames.Request, relay_output: Callable[[], object]) -> None:
        self.link, self.relay_output = link, relay_output
        self.limits = request["tools"]
        self.clock = Clock(request["timeout"], request.get("cpu_wait", 0), self.limits["cpus"])
        self.poll = select.epoll()
        self.fd = self.poll.fileno()  # readable when there is something to serve
        self.listener = tools.toolbox.socket.socket(fileno=request["listener"]) if request["listener"] >= 0 else None
        self.accepting = False
        self.calls: dict[int, Call] = {}  # by their connections
        self.whole: list[Call] = []  # those that wait for room at the host
        self.open: dict[bytes, int] = {}  # the size of each that the host has not answered, by its number
        self.awaited: dict[bytes, Call] = {}  # those of them whose caller has not hung up
        self.count = 0
        self.advance()

    def step(self, ready: list[int], answer: bytes, now: float) -> float:
        """Serve the connections, and the host's answer if one has come. Return the watch's next deadline."""
        if answer:
            self.answer(answer)
        if self.fd in ready:
            self.serve()
        self.advance()
        return self.clock.deadline(now)

    def serve(self) -> None:
        for fd, _ in self.poll.poll(0):
            if call := self.calls.get(fd):
                self.write(call) if call.unsent else self.read(call)
            elif self.listener and self.accepting:
                try:
                    call = Call(self.listener._accept()[0])
                except OSError:
                    continue
                os.set_blocking(call.fd, False)
                self.calls[call.fd] = call
                self.poll.register(call.fd, select.EPOLLIN)
                self.read(call)

    def read(self, call: Call) -> None:
        try:
            piece = os.read(call.fd, frames.PIECE)
        except BlockingIOError:
            return
        except OSError:
            piece = b""
        call.arrived += piece
        if not piece or call.number or call in self.whole or len(call.arrived) > self.limits["bytes"] + MAX_NAME:
            self.hang_up(call)
        elif tools.is_whole(call.arrived):
            self.whole.append(call)

    def write(self, call: Call) -> None:
        try:
            call.unsent = call.unsent[os.write(call.fd, call.unsent) :]
        except BlockingIOError:
            pass
        except OSError:
            call.unsent = memoryview(b"")
        if call.unsent:
            self.poll.modify(call.fd, select.EPOLLOUT)
        else:
            self.hang_up(call)

    def hang_up(self, call: Call) -> None:
        del self.calls[call.fd]
        self.poll.unregister(call.fd)
        os.close(call.fd)
        if call in self.whole:
            self.whole.remove(call)
        if self.awaited.pop(call.number, None):
            self.link.send(frames.DROP, call.number)

    def answer(self, payload: bytes) -> None:
        """Take an answer frame: a call's number, the milliseconds left by the host, and what tools.py gets."""
        self.open.pop(payload[:4], None)
        self.clock.set(self.clock.stopped)
        self.clock.left = min(self.clock.left, int.from_bytes(payload[4:8], "big") / 1000)  # less, after refused calls
        if call := self.awaited.pop(payload[:4], None):
            call.unsent = memoryview(payload)[8:]
            self.write(call)

    def advance(self) -> None:
        """Send the calls that there is room for, and take new ones only if there is room for more."""
        while self.whole and sum(self.open.values()) + len(self.whole[0].arrived) <= self.limits["open_bytes"]:
            self.send(self.whole.pop(0))
        self.clock.set(stopped=bool(self.awaited))
        room = len(self.calls) + len(self.open) - len(self.awaited) < self.limits["at_once"]
        if self.listener and room != self.accepting:
            self.accepting = room
            self.poll.register(self.listener, select.EPOLLIN) if room else self.poll.unregister(self.listener)

    def send(self, call: Call) -> None:
        self.relay_output()  # what was printed before the call comes before it
        self.count += 1
        call.number, body, call.arrived = self.count.to_bytes(4, "big"), memoryview(call.arrived)[4:], bytearray()
        self.open[call.number], self.awaited[call.number] = len(body), call
        for at in range(0, len(body) or 1, frames.PIECE):
            self.link.send(frames.CALL, bytes([at + frames.PIECE < len(body)]) + body[at : at + frames.PIECE])

    def close(self) -> None:
        for fd in self.calls:
            os.close(fd)
        self.poll.close()
        if self.listener:
            self.listener.close()
