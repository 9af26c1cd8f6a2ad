"""PID 1's loop: take a request, fork, watch, and report."""

from __future__ import annotations

import os

from . import FILES, FOLDER, ending, frames, limits, load, mail, plainjson, relay, scratch, shell
from .child import FOR_EXCEPTIONS, Template
from .container import Container, signal_all
from .exit import GuardedExit
from .signals import signal
from .strays import Strays
from .transfer import Transfers
from .watch import Watch


class Child:
    """A fork of the supervisor, with a pipe for each stream. Its `pid` is 0 in the fork."""

    def __init__(self, supervisor: Supervisor, more: list[int]) -> None:
        (stdout, stdout_end), (stderr, stderr_end) = os.pipe(), os.pipe()
        self.peak_memory = 0  # of a session's interpreter, as of its last call
        self.pid = os.fork()
        if not self.pid:
            supervisor.container.set_dumpable(True)
            supervisor.template.adopt([supervisor.stdin, stdout_end, stderr_end, *more])
            return
        self.pipes = {stdout: frames.STDOUT, stderr: frames.STDERR}
        close(stdout_end, stderr_end)
        for fd in self.pipes:
            os.set_blocking(fd, False)


class Interpreter(Child):
    """The interpreter of one of a session's contexts, with its file and pipes: see notebook.py."""

    def __init__(self, supervisor: Supervisor) -> None:
        self.mail = supervisor.container.memory_file()
        (go_end, self.go), (self.answer, answer_end) = os.pipe(), os.pipe()
        super().__init__(supervisor, [self.mail, go_end, answer_end])
        if not self.pid:
            os.setsid()  # so that its processes can be told from another context's
            load("notebook").Notebook().serve()
        close(go_end, answer_end)
        os.read(self.answer, 1)  # it is ready, or has died

    def close(self) -> None:
        close(self.mail, self.go, self.answer, *self.pipes)


class Supervisor:
    def __init__(self) -> None:
        self.container = Container()
        self.link = frames.Link()
        with open(f"{FOLDER}/setup.json", "rb") as file:
            setup = plainjson.loads(file.read())
        self.cap: int = setup["output"]
        self.strays = Strays()
        self.work = scratch.Work(setup["files"], self.container.libc)
        self.transfers = Transfers(self.link, self.work, self.container)
        self.stdin = -1
        self.contexts: dict[str, Interpreter] = {}  # a session's, by name
        self.wanted: tuple[str, ...] = ()  # modules that a run has needed, to import before the next

        # A signal with no handler never reaches PID 1 from inside its container.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self.wakeup, wakeup_end = os.pipe2(os.O_NONBLOCK)
        signal.set_wakeup_fd(wakeup_end, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_BLOCK, [ending.COMPLETED])

        exits_differ = "exits-differ" in FILES
        self.guard = GuardedExit(exits_differ, self.container)
        self.bare_memory = limits.own_memory()
        self.template = Template(setup["preload"] if setup["preload"] and self.may_preload() else [], exits_differ)
        self.work.wipe()
        self.pristine = self.container.state()
        self.guard.freeze()

    def may_preload(self) -> bool:
        """Ask the host, since a program may be waiting by now, which the preloads would only delay."""
        self.link.send(frames.PRELOAD)
        self.link.flush()
        return self.link.receive()[1] == b"1"

    def serve(self) -> None:
        """Serve requests until the host hangs up. This returns only in a child, to run main.py."""
        handlers = {frames.RUN: self.run_program, frames.CELL: self.run_cell}
        self.link.send(frames.READY)
        oom_kills = self.container.oom_kills()
        while True:
            kind, payload = self.link.next_request()
            self.work.lasting |= kind in (frames.CELL, frames.TRANSFER)
            if kind == frames.TRANSFER:
                self.transfers.serve(plainjson.loads(payload))
            if kind not in handlers:
                continue  # an interrupt with nothing left to stop
            request = plainjson.loads(payload)
            if self.template.load([*request.get("imports", ()), *self.wanted]):
                self.guard.freeze()
            if not self.take_input(request):
                continue
            if kind == frames.CELL:
                self.prepare_context(request)  # before any clock starts, since IPython takes a while
            self.link.send(frames.STARTED)
            if "hold_start" not in request:
                self.link.flush()  # at once: without it the host would run the program again elsewhere
            if "tools" in request:
                relay.listen(request)
            if "cpu_seconds" in request:
                request["cpu_limit"] = limits.CPULimit(request["cpu_seconds"], request["cpu_wait"])
            if "memory_bytes" in request:
                request["memory_limit"] = limits.MemoryLimit(request["memory_bytes"], self.bare_memory)
            verdict = handlers[kind](request)
            if verdict is None:
                return
            before, oom_kills = oom_kills, self.container.oom_kills()  # a call's files can cause one before it starts
            if (
                oom_kills > before
                and "command" in request
                and (verdict["code"] == shell.KILLED or "lost_contexts" in verdict)
            ):
                verdict["code"] = -signal.SIGKILL
            self.work.forget(verdict.pop("pictures", ()))  # type: ignore[arg-type]
            self.link.send_exit({**verdict, "oom_killed": oom_kills > before})
            omitted = self.work.send_changes(self.link)
            strays = self.strays.find(lasting=kind == frames.CELL)
            clean = request["wipe"] and self.work.wipe() and self.container.state() == self.pristine
            self.link.send_json(frames.DONE, {"omitted": omitted, "strays": strays, "clean": clean})
            if not clean:
                self.link.flush()  # which ends a group

    def take_input(self, request: frames.Request) -> bool:
        """Stream the files and stdin into place, or tell the host which did not fit."""
        refusal = ""
        for file in request.get("files", ()):
            name, size = file["name"], file["size"]
            pieces = self.link.receive_data(size)
            try:
                self.work.put(name, size, pieces)
            except OSError as error:
                refusal = refusal or f"cannot write {name!r}: {error.strerror}"
                for _ in pieces:
                    pass
        if self.stdin < 0:
            self.stdin = self.container.memory_file()
        scratch.refill(self.stdin, self.link.receive_data(request["stdin_size"]))
        if refusal:
            self.link.send(frames.REFUSED, refusal.encode())
            self.link.flush()  # which ends a group
        return not refusal

    def run_program(self, request: frames.Request) -> dict[str, object] | None:
        child = Child(self, [])
        if not child.pid:
            if "command" in request:
                shell.become(request, self.container)
            self.template.become(request, self.container)
            return None
        watch = Watch(self.link, child.pid, child.pipes, request, self.cap)
        watch.wait(self.wakeup)
        watch.kill_all()
        watch.drain()
        close(self.stdin, *child.pipes)
        self.stdin = -1
        if watch.status and (exception := ending.collect()):
            self.link.after_exit.append((frames.EXCEPTION, exception))
            self.wanted = FOR_EXCEPTIONS
        return {**watch.verdict(), "completed": signal.sigtimedwait([ending.COMPLETED], 0) is not None}

    def prepare_context(self, request: frames.Request) -> None:
        name = request.get("context", "")
        if request.get("reset") and name in self.contexts:
            old = self.contexts.pop(name)
            shell.kill(old.pid, lambda _: shell.lives(old.pid))
            old.close()
        if "command" not in request and name not in self.contexts:
            self.contexts[name] = Interpreter(self)

    def run_cell(self, request: frames.Request) -> dict[str, object]:
        verdict = self.run_command(request) if "command" in request else self.run_in_context(request)
        lost = [name for name, interpreter in self.contexts.items() if not shell.lives(interpreter.pid)]
        for name in lost:
            self.contexts.pop(name).close()
        return {**verdict, "lost_contexts": lost} if lost else verdict

    def run_in_context(self, request: frames.Request) -> dict[str, object]:
        session = self.contexts[request.get("context", "")]
        mail.put_cell(session.mail, request)
        watch = Watch(self.link, session.pid, session.pipes, request, self.cap)
        own_peak = watch.memory_limit and limits.forget_peak(session.pid)
        try:
            os.write(session.go, b".")
        except BrokenPipeError:
            pass  # it died between calls, as the watch will find
        signal_all(signal.SIGCONT)
        answered = watch.wait(self.wakeup, session.answer, session.mail)
        signal_all(signal.SIGSTOP)
        reply = mail.take_reply(session.mail, self.link) if answered else None
        if reply is None and len(self.contexts) > 1:
            shell.kill(session.pid, watch.reap)
        elif reply is None:
            watch.kill_all()
        watch.drain()
        if reply is None:
            return watch.verdict()
        # The interpreter reports the peak of its whole life, which is this call's only if it has risen.
        if type(peak := reply["peak_memory"]) is int:
            watch.peak_memory = max(peak * (peak > session.peak_memory), limits.peak_of(session.pid) if own_peak else 0)
            session.peak_memory = peak
        if watch.cpu_limit:
            del reply["cpu_seconds"]  # the limit's own count has the processes that are still running too
        return {**watch.verdict(), **reply}

    def run_command(self, request: frames.Request) -> dict[str, object]:
        """Run a command beside a session's interpreters. What it leaves running stays, as a cell's processes do."""
        child = Child(self, [])
        if not child.pid:
            shell.become(request, self.container)
        watch = Watch(self.link, child.pid, child.pipes, request, self.cap)
        for interpreter in self.contexts.values():
            shell.set_oom_score(interpreter.pid, 50)  # after the command, and before PID 1
        signal_all(signal.SIGCONT)
        watch.wait(self.wakeup)
        signal_all(signal.SIGSTOP)
        if watch.stopped_for:
            shell.kill(child.pid, watch.reap)
        watch.drain()
        close(*child.pipes)
        for interpreter in self.contexts.values():
            shell.set_oom_score(interpreter.pid, 1000)
        return watch.verdict()


def close(*fds: int) -> None:
    for fd in fds:
        os.close(fd)
