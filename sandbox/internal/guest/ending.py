"""Tells the supervisor that a program ran to its end, or which exception ended it, in a way that it does not see.

Python leaves an uncaught exception in `sys.last_value`, where an `atexit` handler finds it. A program has no
descriptor to spare, so the handler writes a file, or for a program that ran to its end sends a signal.
It holds its own references, since a program may patch any module.

A program that gets a new interpreter loads this module as its `sitecustomize`, so it imports no other of ours.
"""

import atexit
import sys
from posix import O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY, close, fstat, getpid, read, unlink, write
from posix import kill as send_signal
from posix import open as open_fd
from sys import __excepthook__ as print_exception
from sys import setprofile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType, TracebackType

# The host has the same, in protocol/display.go.
MAX_NAME, MAX_MESSAGE, MAX_TRACEBACK = 1 << 10, 1 << 20, 64 << 10
REPORTS = ("/dev/shm/.brz-exception", "/tmp/.brz-exception")  # the second for when the first is full
FOLDER = "/tmp/.brz"  # where a new interpreter finds this module
TOOLS = FOLDER + "/tools"  # and the code of tools.py with what it is to offer, if the program has tools
COMPLETED = 30  # SIGPWR, which the supervisor blocks, and looks for after the exit
RETURN = (lambda: None).__code__.co_code[-2]  # the instruction that ends a module too


class Transcript:
    """A stream that keeps the start and the end of what is written to it."""

    def __init__(self) -> None:
        self.start = self.end = b""

    def write(self, text: str) -> int:
        half = MAX_TRACEBACK // 2 - 8
        if len(text) > 2 * MAX_TRACEBACK:
            text = text[:MAX_TRACEBACK] + text[-MAX_TRACEBACK:]
        self.end += encode(text)
        if not self.start and len(self.end) > MAX_TRACEBACK:
            self.start = self.end[:half] + b"\n[...]\n"
        if self.start:
            self.end = self.end[-half:]
        return len(text)

    def flush(self) -> None:
        pass


def encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def describe(error: BaseException, traceback: Transcript) -> bytes:
    """Return the payload of an exception frame."""
    try:
        message = str(error)[:MAX_MESSAGE]
    except Exception:
        message = "<exception str() failed>"
    name = encode(type(error).__name__)[:MAX_NAME]
    return b"\xff".join([name, encode(message)[:MAX_MESSAGE], traceback.start + traceback.end])


class Ending:
    def __init__(self, exits_differ: bool) -> None:
        """Make this after the guarded exit and before the preloads, so that its handler is the last but one."""
        self.pid = 0  # the program's own, so that its forks keep quiet
        self.exits_differ = exits_differ  # see start.py
        self.main = vars(sys.modules["__main__"])
        self.frame: FrameType | None = None
        atexit.register(self.report)

    def begin(self) -> None:
        """In the program's process, just before main.py."""
        self.pid = getpid()
        if not self.exits_differ:
            setprofile(self.catch_frame)

    def catch_frame(self, frame: "FrameType", _event: str, _argument: object) -> None:
        """Keep main.py's frame, which will show where it stopped, and be gone before its first line."""
        if frame.f_globals is self.main:
            self.frame = frame
            setprofile(None)

    def reached_end(self) -> bool:
        """Tell the end of main.py from SystemExit. After any other exception the exit code tells."""
        if self.exits_differ:
            return "__file__" not in self.main and "__cached__" not in self.main and "__loader__" in self.main
        frame, self.frame = self.frame, None
        return frame is not None and has_returned(frame)

    def report(self) -> None:
        error = sys.__dict__.get("last_value")
        try:
            reached_end = self.reached_end()
            if getpid() != self.pid:
                return
            if error is not None and is_uncaught(error):
                save(describe_quietly(error))
            elif reached_end:
                send_signal(1, COMPLETED)
        except BaseException:
            pass  # whatever the program did to its interpreter, it must not hear of this


def is_uncaught(error: BaseException) -> bool:
    """Tell the interpreter's `sys.last_value` from one that pytest or `code` has set, in a frame with a caller."""
    trace = sys.last_traceback
    if trace is None:
        return isinstance(error, (SyntaxError, MemoryError, RecursionError)) and (
            getattr(error, "filename", None) in (None, "main.py", "/work/main.py")  # which did not compile
        )
    return ended_main(trace)


def ended_main(trace: "TracebackType | None") -> bool:
    """Say whether a traceback starts in main.py's own frame, and that frame did not go on to its end."""
    if trace is None:
        return False
    frame = trace.tb_frame
    return frame.f_back is None and frame.f_code.co_name == "<module>" and not has_returned(frame)


def has_returned(frame: "FrameType") -> bool:
    return frame.f_code.co_code[frame.f_lasti] == RETURN


def describe_quietly(error: BaseException) -> bytes:
    """The exception's own methods run again here, and what they print is not to be seen twice."""
    streams, traceback = (sys.stdout, sys.stderr), Transcript()
    try:
        sys.stdout, sys.stderr = Transcript(), traceback
        print_exception(type(error), error, sys.last_traceback)
        sys.stderr = sys.stdout
        return describe(error, traceback)
    finally:
        sys.stdout, sys.stderr = streams


def save(payload: bytes) -> None:
    for path in REPORTS:
        try:
            fd = create(path)
            whole = write(fd, payload) == len(payload)
            close(fd)
            if whole:
                return
        except OSError:
            pass
        discard(path)


def create(path: str) -> int:
    try:
        return open_fd(path, O_WRONLY | O_CREAT | O_EXCL)
    except OSError as error:
        if error.errno != 24:
            raise
    close(0)  # the program has used up its descriptors, and will read no more
    return open_fd(path, O_WRONLY | O_CREAT | O_EXCL)


def discard(path: str) -> None:
    try:
        unlink(path)
    except OSError:
        pass


def collect() -> bytes:
    """In the supervisor: return the report of a program that has failed, if there is one."""
    for path in REPORTS:
        try:
            fd = open_fd(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
            try:
                return read(fd, min(fstat(fd).st_size, MAX_NAME + MAX_MESSAGE + MAX_TRACEBACK + 2))
            finally:
                close(fd)
        except OSError:
            pass
    return b""


def install_tools() -> None:
    import marshal

    with open(TOOLS, "rb") as file:
        code, offer = marshal.load(file)
    unlink(TOOLS)
    module = type(sys)("tools")
    exec(code, vars(module))
    module.toolbox.install(offer)


def start_in_new_interpreter() -> None:
    """Undo all that brought this module in, and let in the image's own hook."""
    import os
    import site

    unlink(FOLDER + "/sitecustomize.pyc")
    if os.path.exists(TOOLS):
        install_tools()
    os.rmdir(FOLDER)
    sys.path.remove(FOLDER)
    sys.path_importer_cache.pop(FOLDER, None)
    _, had_one, given = os.environ.pop("PYTHONPATH").partition(":")
    if had_one:
        os.environ["PYTHONPATH"] = "" if given == FOLDER else given
    Ending(exits_differ=False).begin()
    del sys.modules[__name__]
    site.execsitecustomize()
    if __name__ not in sys.modules:
        raise ModuleNotFoundError(name=__name__)  # how `site` learns that the image has no hook


if __name__ == "sitecustomize":
    start_in_new_interpreter()
