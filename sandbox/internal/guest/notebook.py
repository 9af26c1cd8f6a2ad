"""A session's interpreter: a child that runs one cell after another in the same globals."""

from __future__ import annotations

import os
import resource
import sys

from . import commands, ending, ipython, libraries, mail, scratch, tools, tracebacks
from .cells import PlainShell
from .display import Screen
from .loop import Loop
from .signals import signal
from .streams import Streams, set_aside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# After the standard streams: a file for each cell and then its reply, and a pipe each way to say so.
MAIL, GO, ANSWER = 3, 4, 5


class Notebook:
    def __init__(self) -> None:
        self.mail, self.go, self.answer = (set_aside(fd) for fd in (MAIL, GO, ANSWER))
        self.streams = Streams()
        self.screen = Screen()
        self.loop = Loop()
        self.figures = libraries.Figures(self.screen)
        self.evaluate: Callable[[str], None] = (
            ipython.start(self.screen, self.figures, self.loop) or PlainShell(self.screen, self.figures, self.loop).run
        )
        libraries.adapt(self.figures, self.loop)
        self.pid = os.getpid()
        self.running = self.started = False
        self.cpu = 0.0

    def serve(self) -> None:
        """Run cells, and never return."""
        sys.argv[0] = ""
        sys.path.insert(0, scratch.WORK)
        self.usage()  # the start is no cell's
        while os.write(self.answer, b".") and os.read(self.go, 1):
            error = self.run()
            (code, exception), completed = report(error, self.screen.outputs_only), error is None
            del error  # which holds the cell's frames
            if os.getpid() != self.pid:  # a fork that ran off the end of the cell
                os._exit(code)
            reply = {"code": code, "value": self.screen.value, "displays_omitted": self.screen.omitted, **self.usage()}
            reply.update(completed=completed, pictures=list(self.screen.pictures))
            mail.put_reply(self.mail, reply, self.screen.outputs, exception)
            self.screen.clear()
        os._exit(0)

    def interrupt(self, _number: int, _frame: object) -> None:
        if self.running:
            raise KeyboardInterrupt

    def run(self) -> BaseException | None:
        """Run the cell in the mail, and return what it raised."""
        source, options = mail.take_cell(self.mail)
        tools.toolbox.install(options.get("tools", {}))
        self.screen.outputs_only = "outputs_only" in options
        restore_env = set_env(options.get("env", {}))
        signal.signal(signal.SIGINT, self.interrupt)  # the last cell may have set its own
        self.streams.open_stdin()
        forget_listings()
        error = self.attempt(lambda: self.run_cell(source, options.get("startup", "")))
        self.streams.restore()
        if self.figures.are_open() and os.getpid() == self.pid:
            if not isinstance(error, KeyboardInterrupt):  # after which there is no time to draw
                failure = self.attempt(self.figures.show_all)
                error = error or failure
            self.figures.close_all()
        self.figures.forget()
        restore_env()
        return error

    def run_cell(self, source: str, startup: str) -> None:
        commands.offer_pip(source)
        self.loop.make_current()
        if startup and not self.started:  # if it fails, so does the cell, and the next one tries again
            exec(compile(startup, "<cell 0>", "exec", dont_inherit=True), vars(sys.modules["__main__"]))
        self.started = True
        self.evaluate(source)

    def attempt(self, step: Callable[[], None]) -> BaseException | None:
        """Take a step that an interrupt may end, and return what it raised."""
        try:
            try:
                self.running = True
                if mail.is_interrupted(self.mail):  # the signal came too early
                    raise KeyboardInterrupt
                step()
            finally:
                self.running = False
        except BaseException as error:
            return error
        return None

    def usage(self) -> dict[str, object]:
        usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
        before, self.cpu = self.cpu, sum(usage.ru_utime + usage.ru_stime for usage in usages)
        return {"cpu_seconds": self.cpu - before, "peak_memory": max(usage.ru_maxrss for usage in usages) * 1024}


def set_env(env: dict[str, str]) -> Callable[[], None]:
    """Set a call's own variables, and return what restores those that the cell has not changed."""
    before = {name: os.environ.get(name) for name in env}
    os.environ.update(env)

    def restore() -> None:
        for name, value in before.items():
            if os.environ.get(name) != env[name]:
                continue
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value

    return restore


def forget_listings() -> None:
    """Let imports find the modules that the call brought.

    `importlib.invalidate_caches` would import `importlib.metadata`, which takes longer than many cells.
    """
    for path, finder in list(sys.path_importer_cache.items()):
        if finder is None:
            del sys.path_importer_cache[path]
        elif not str(path).startswith("/usr/") and hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()


def report(error: BaseException | None, quietly: bool) -> tuple[int, bytes]:
    """Print what ended a cell, and return its exit code and the report of its exception."""
    if error is None:
        return 0, b""
    if isinstance(error, SystemExit):
        return exit_code(error), b""
    text, transcript = tracebacks.render(error), ending.Transcript()
    if not quietly:
        sys.stderr.write(text)
    transcript.write(text)
    return 1, ending.describe(error, transcript)


def exit_code(request: SystemExit) -> int:
    if request.code is None or isinstance(request.code, int):
        return int(request.code or 0) & 0xFF
    print(request.code, file=sys.stderr)
    return 1
