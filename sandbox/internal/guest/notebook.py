"""A session's interpreter: a child that runs one cell after another in the same globals."""

from __future__ import annotations

import os
import resource
import sys

from . import plainjson, scratch
from .signals import signal

# After the standard streams: a file for each cell and then its reply, and a pipe each way to say so.
MAIL, GO, ANSWER = 3, 4, 5
MAX_VALUE = 1 << 16


class Notebook:
    def __init__(self) -> None:
        self.globals = vars(sys.modules["__main__"])
        self.cells = 0
        self.running = False
        self.cpu = 0.0

    def serve(self) -> None:
        """Run cells, and never return."""
        pid = os.getpid()
        sys.argv[0] = ""
        sys.path.insert(0, scratch.WORK)
        signal.signal(signal.SIGINT, self.interrupt)
        while os.read(GO, 1):
            reply = self.run(os.pread(MAIL, os.fstat(MAIL).st_size, 0).decode(errors="replace"))
            if os.getpid() != pid:  # a fork that ran off the end of the cell
                os._exit(int(str(reply["code"])))
            scratch.refill(MAIL, [plainjson.dumps(reply).encode()])
            os.write(ANSWER, b".")
        os._exit(0)

    def interrupt(self, _number: int, _frame: object) -> None:
        if self.running:
            raise KeyboardInterrupt

    def run(self, source: str) -> dict[str, object]:
        import importlib

        importlib.invalidate_caches()  # the call may have brought new modules
        sys.stdin = open(0, encoding="utf-8", errors="surrogateescape", newline="\n", closefd=False)
        code, value = 0, ""
        try:
            try:
                self.running = True
                value = self.evaluate(source)
            finally:
                self.running = False
        except SystemExit as request:
            code = exit_code(request)
        except BaseException as error:
            code = 1
            report(error)
        for stream in (sys.stdout, sys.stderr):
            if not getattr(stream, "closed", True):
                stream.flush()

        usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
        before, self.cpu = self.cpu, sum(usage.ru_utime + usage.ru_stime for usage in usages)
        peak = max(usage.ru_maxrss for usage in usages) * 1024
        return {"code": code, "value": value, "cpu_seconds": self.cpu - before, "peak_memory": peak}

    def evaluate(self, source: str) -> str:
        """Run a cell, and return the repr of its last expression."""
        import ast
        import linecache

        self.cells += 1
        name = f"<cell {self.cells}>"
        linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
        tree = compile(source, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        assert isinstance(tree, ast.Module)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, name, "exec", dont_inherit=True), self.globals)
        if not isinstance(last, ast.Expr):
            return ""
        value = eval(compile(ast.Expression(last.value), name, "eval", dont_inherit=True), self.globals)
        text = "" if value is None else repr(value)
        return text if len(text) <= MAX_VALUE else text[:MAX_VALUE] + "..."


def exit_code(request: SystemExit) -> int:
    if request.code is None or isinstance(request.code, int):
        return int(request.code or 0) & 0xFF
    print(request.code, file=sys.stderr)
    return 1


def report(error: BaseException) -> None:
    """Print the traceback without this file's frames."""
    import traceback

    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if frame.filename != report.__code__.co_filename]
    sys.stderr.writelines(summary.format())
