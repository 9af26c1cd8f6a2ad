"""Runs a Bash command line in place of Python."""

from __future__ import annotations

import os
import time

from . import commands, frames, scratch
from .signals import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .container import Container

MAX_ARGUMENT = (128 << 10) - 1  # Linux's limit
KILLED = 128 + signal.SIGKILL  # Bash's exit code when its last command was


def become(request: frames.Request, container: Container) -> None:
    """In the child: turn into Bash, and never return."""
    os.setsid()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    command = request["command"].encode()
    if len(command) > MAX_ARGUMENT:
        fd = container.memory_file()
        scratch.refill(fd, [command])
        os.set_inheritable(fd, True)
        command = b'eval "$(</proc/self/fd/%d)"' % fd
    commands.offer_pip(request["command"])
    env = {**({} if "buffered" in request else {"PYTHONUNBUFFERED": "1"}), **os.environ, **request.get("env", {})}
    folders = [*os.environ.get("PATH", "").split(":"), "/bin"]  # the request's own PATH may lack Bash
    for folder in folders:
        try:
            os.execve(f"{folder}/bash", ["bash", "-c", command, "bash", *request.get("args", [])], env)
        except OSError:
            pass
    os.write(2, b"This profile's image has no bash, which a command needs. Send code, or use another profile.\n")
    os._exit(127)


def kill(leader: int, reap: Callable[[int], object]) -> None:
    """Kill a command or an interpreter and what it started, and leave the session's other processes alone."""
    while True:
        reap(os.WNOHANG)
        doomed = [pid for pid in map(int, filter(str.isdigit, os.listdir("/proc"))) if belongs(pid, leader)]
        if not doomed:
            return
        for pid in doomed:
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
        time.sleep(0.001)


def belongs(pid: int, leader: int) -> bool:
    """Say whether a process is in the leader's session, and is not a zombie that only its parent can reap."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            state, _parent, _group, session = file.read().rpartition(b")")[2].split()[:4]
    except (OSError, ValueError):
        return False
    return pid == leader or (int(session) == leader and state != b"Z")


def set_oom_score(pid: int, score: int) -> None:
    """At the memory limit the kernel kills the process whose score and thousandths of the memory add up to most."""
    try:
        with open(f"/proc/{pid}/oom_score_adj", "wb", buffering=0) as file:
            file.write(b"%d" % score)
    except OSError:
        pass  # it has died, or the runtime lacks the file


def lives(pid: int) -> bool:
    try:
        return not os.waitpid(pid, os.WNOHANG)[0]
    except ChildProcessError:
        return False
