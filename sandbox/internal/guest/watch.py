"""Watches one run: relays its output, keeps its limits and reaps its processes."""

from __future__ import annotations

import os
import resource  # noqa: F401  # os.wait4 would import it after the first fork
import select
import time

from . import frames, mail
from .container import signal_all
from .limits import CPULimit, MemoryLimit
from .relay import Relay
from .signals import signal
from .truncation import Truncation

# The pipes are left alone for a moment after the start and after a trickle, and output that nobody
# is watching is held back at first. So a short program costs one wake-up and one more write to the
# host, and a chatty one does not share its CPU quota with the relay.
FIRST_NAP, NAP, HOLD = 0.01, 0.002, 0.25
TRICKLE = frames.PIECE // 4
INTERRUPT_GRACE = 1.0


class Watch:
    def __init__(self, link: frames.Link, pid: int, pipes: dict[int, bytes], request: frames.Request, cap: int) -> None:
        self.link = link
        self.cpu_limit: CPULimit | None = request.get("cpu_limit")
        self.memory_limit: MemoryLimit | None = request.get("memory_limit")
        self.pid = pid
        self.pipes = dict(pipes)  # those not at their end, with the kind of frame for each
        self.room = cap
        self.truncation = Truncation(cap, list(pipes.values())) if request.get("truncate") else None
        self.tail_size: int = request.get("stderr_tail", 0)
        self.tail = b""  # with a size for it, all that is kept of stderr
        self.in_traceback = False  # stderr has had what looks like the start of one
        self.started = time.monotonic()
        self.deadline = self.started + request["timeout"]
        self.live: bool = request["live"]
        self.stopped_for = ""  # "timeout", "cpu", "memory", "output", "traceback" or "host"
        self.status: int | None = None  # the program's, once it is reaped
        self.duration = self.cpu = 0.0
        self.peak_memory = 0
        self.tools = Relay(link, request, self.relay_all) if "tools" in request else None

    def wait(self, wakeup: int, answer: int | None = None, mail_fd: int = -1) -> bool:
        """Wait until the program is dead or must die; or, returning True, until it answers.

        Only a session has an `answer` pipe and mail. At a limit it is interrupted and has a moment to reply.
        A program whose traceback passes the cap has that moment too, in which to report its exception.
        """
        events = [frames.IN, wakeup] if answer is None else [frames.IN, wakeup, answer]
        nap_until, in_grace = self.started + (FIRST_NAP if self.live else 4 * FIRST_NAP), False
        hold_until = self.started + (FIRST_NAP if self.live else HOLD)
        if self.tools:
            events, hold_until = [*events, self.tools.fd], 0
        while True:
            ready = self.select(events, nap_until, hold_until)
            now = time.monotonic()

            if 0 < sum([self.relay(fd) for fd in ready if fd in self.pipes]) < TRICKLE:
                nap_until = now + NAP
            kind, payload = self.link.receive() if frames.IN in ready else (b"", b"")
            if kind == frames.INTERRUPT:
                self.stop("host")
            if not in_grace:
                self.keep_limits(now)
            if self.tools:
                deadline = self.tools.step(ready, payload if kind == frames.ANSWER else b"", now)
                self.deadline = self.deadline if in_grace else deadline
            if wakeup in ready:
                os.read(wakeup, 4096)
                self.reap(os.WNOHANG)
            self.duration = now - self.started
            if self.status is not None:
                return False
            if answer in ready:
                if os.read(answer, 1):
                    return True
                events.remove(answer)
            if now >= self.deadline:
                self.stop("timeout")
            if not self.stopped_for:
                continue
            if in_grace:
                if now >= self.deadline:
                    return False
            elif answer is not None:
                mail.mark_interrupted(mail_fd)
                signal_all(signal.SIGINT)
                self.deadline, in_grace = now + INTERRUPT_GRACE, True
            elif self.stopped_for == "traceback":
                self.deadline, in_grace = min(self.deadline, now + INTERRUPT_GRACE), True
            else:
                return False

    def select(self, events: list[int], nap_until: float, hold_until: float) -> list[int]:
        """Sleep until there is something to read, or the next of the times has come."""
        now = time.monotonic()
        if self.link.unsent and now >= hold_until:
            self.link.push()
        blocked = [frames.OUT] if self.link.unsent and now >= hold_until else []
        if now < nap_until:
            until = nap_until
        else:
            events, until = [*events, *self.pipes], hold_until if now < hold_until else self.deadline
        if self.cpu_limit and not self.stopped_for:
            until = min(until, self.cpu_limit.next_look)
        if self.memory_limit and not self.stopped_for:
            until = min(until, self.memory_limit.next_look)
        return select.select(events, blocked, [], max(0, min(until, self.deadline) - now))[0]

    def keep_limits(self, now: float) -> None:
        """Check the request's own limits when due. Under one on CPU time, a wait for a CPU is off the clock."""
        if self.memory_limit and now >= self.memory_limit.next_look and self.memory_limit.is_passed(now):
            self.stop("memory")
        if self.cpu_limit and now >= min(self.cpu_limit.next_look, self.deadline):
            waited = self.cpu_limit.look(now)
            self.deadline += waited
            if self.tools and not self.tools.clock.stopped:
                self.tools.clock.left += waited
            if self.cpu_limit.used > self.cpu_limit.limit:
                self.stop("cpu")

    def stop(self, reason: str) -> None:
        self.stopped_for = self.stopped_for or reason

    def relay(self, fd: int) -> int:
        """Pass on what one pipe holds, up to the cap, and return how much it held."""
        try:
            piece = os.read(fd, frames.PIECE)
        except BlockingIOError:
            return 0
        if not piece:
            del self.pipes[fd]
            return 0
        kind = self.pipes[fd]
        if kind == frames.STDERR and self.tail_size:
            self.tail = (self.tail + piece)[-self.tail_size :]
            return len(piece)
        if kind == frames.STDERR and b"Traceback (most" in piece:
            self.in_traceback = True
        self.send(kind, self.truncation.take(kind, piece) if self.truncation else piece)
        return len(piece)

    def send(self, kind: bytes, piece: bytes) -> None:
        if piece and self.room > 0:
            self.link.send(kind, piece[: self.room])
        self.room -= len(piece)
        if self.room < 0:
            self.stop("traceback" if self.in_traceback and kind == frames.STDERR else "output")

    def relay_all(self) -> None:
        for fd in list(self.pipes):
            self.relay(fd)

    def drain(self) -> None:
        """Relay what is left in the pipes, once nothing writes to them."""
        if self.tools:
            self.tools.close()
        for fd in list(self.pipes):
            for _ in range(32):  # a pipe holds 1 MiB at most
                if not self.relay(fd):
                    break
        if self.tail:
            self.link.send(frames.STDERR, self.tail)
        for kind, rest in self.truncation.rests() if self.truncation else ():
            for at in range(0, len(rest), frames.PIECE):
                self.send(kind, rest[at : at + frames.PIECE])

    def reap(self, options: int) -> bool:
        """Collect the dead, orphans included, and say whether any process is left."""
        while True:
            try:
                pid, status, usage = os.wait4(-1, options)
            except ChildProcessError:
                return False
            if not pid:
                return True
            self.cpu += usage.ru_utime + usage.ru_stime
            self.peak_memory = max(self.peak_memory, usage.ru_maxrss * 1024)
            if pid == self.pid:
                self.status = status

    def kill_all(self) -> None:
        while self.reap(os.WNOHANG):
            signal_all(signal.SIGKILL)
            time.sleep(0.001)

    def verdict(self) -> dict[str, object]:
        """Call this once the processes are gone or stopped. One may have passed a limit between two looks."""
        code = 0 if self.status is None else os.waitstatus_to_exitcode(self.status)
        if self.memory_limit and self.memory_limit.is_passed_by(self.peak_memory):
            self.stopped_for = "memory"  # whatever came later
        if self.cpu_limit:
            self.cpu = self.cpu_limit.measure()
            if self.cpu > self.cpu_limit.limit and self.stopped_for in ("", "timeout"):
                self.stopped_for = "cpu"
        return {
            "code": code,
            "timed_out": self.stopped_for in ("timeout", "cpu"),
            "cpu_limited": self.stopped_for == "cpu",
            "memory_limited": self.stopped_for == "memory",
            "output_limited": self.room < 0,
            "truncated": bool(self.truncation and self.truncation.cuts()),
            "seconds": self.duration,
            "cpu_seconds": self.cpu,
            "peak_memory": self.peak_memory,
        }
