"""Makes a fork of the supervisor look like a new interpreter."""

from __future__ import annotations

import gc
import marshal
import os
import sys
from _io import DEFAULT_BUFFER_SIZE, BufferedWriter, TextIOWrapper

from . import FILES, ending, load, rehearsals, tools
from .signals import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from . import frames
    from .container import Container

BUFFER_SIZE = DEFAULT_BUFFER_SIZE if sys.version_info >= (3, 14) else os.fstat(1).st_blksize  # as `open` chooses

# A ready container may become a session, whose first cell would spend most of its time on these.
FOR_CELLS = ("_ast", "linecache")
# Since 3.13 Python prints an exception with this, whose import takes five times as long as a short program.
FOR_EXCEPTIONS = ("traceback",) if sys.version_info >= (3, 13) else ()

# Variables that the interpreter, the C library or a preloaded package reads only as it starts.
START_UP = (
    "PYTHON", "HOME", "LANG", "LC_", "TZ", "TMPDIR", "LD_", "MALLOC_", "GLIBC_", "OPENSSL_", "XDG_",
    "OMP_", "OPENBLAS_", "MKL_", "NPY_", "NUMPY_", "PANDAS_", "MPL", "MATPLOTLIB",
)  # fmt: skip


class Template:
    """The interpreter that every program is forked from."""

    def __init__(self, preload: list[str], exits_differ: bool) -> None:
        self.ending = ending.Ending(exits_differ)
        cpus = int(os.environ["PYTHON_CPU_COUNT"])
        if sys.version_info < (3, 13):
            os.cpu_count = lambda: cpus
        for name in [*preload, *FOR_CELLS] if preload else ():
            __import__(name)
        if preload:
            load("notebook")
        if "pandas" in sys.modules:
            sys.modules["pandas"].DataFrame({"a": ["b"]})  # the first table imports more of pyarrow
        if "matplotlib.pyplot" in sys.modules:
            rehearsals.draw_chart()
        self.reseeds = find_reseeds()
        self.loaded = loaded_packages()
        self.tried: set[str] = set()

    def load(self, names: Iterable[str]) -> bool:
        """Import more modules, and say whether any was new. Scratch must be empty, so that none is a program's."""
        new = [name for name in names if name not in self.tried]
        for name in new:
            try:
                __import__(name)
                rehearsals.rehearse(name)
            except Exception:
                pass  # the program will find that out by itself
        if new:
            self.tried.update(new)
            self.loaded = loaded_packages()
        return bool(new)

    def needs_new_interpreter(self, env: dict[str, str], names: list[str]) -> bool:
        """Say whether a fork would miss a variable, or an input file that shadows a module."""
        if not env and len(names) == 1:
            return False  # main.py alone
        return any(name.startswith(START_UP) for name in env) or any(
            part.partition(".")[0] in self.loaded for name in names for part in importable_parts(name)
        )

    def adopt(self, streams: list[int]) -> None:
        """In the child: take the streams as 0, 1, 2..., and drop all that is the supervisor's."""
        try:
            fd = os.open("/proc/self/oom_score_adj", os.O_WRONLY)
            os.write(fd, b"1000")  # at the memory limit the kernel kills this, not PID 1
        except OSError:
            pass  # a runtime without the file
        signal.set_wakeup_fd(-1)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [ending.COMPLETED])
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for target, source in enumerate(streams):
            os.dup2(source, target, inheritable=target < 3)
        os.closerange(len(streams), 256)
        for reseed in self.reseeds:
            reseed()

    def become(self, request: frames.Request, container: Container) -> None:
        """In the child: get ready to go on as `python3 -u main.py`, or if it is buffered as `python3 main.py`."""
        args, env, offer = request.get("args", []), request.get("env", {}), request.get("tools")
        buffered = "buffered" in request
        if self.needs_new_interpreter(env, [file["name"] for file in request["files"]]):
            env = self.hooked({**os.environ, **env})
            if offer:
                with open(ending.TOOLS, "wb") as file:
                    marshal.dump((tools.CODE, offer), file)
            os.execve(sys.executable, [sys.executable, *([] if buffered else ["-u"]), "main.py", *args], env)
        if offer:
            tools.toolbox.install(offer)
        if buffered and not os.environ.get("PYTHONUNBUFFERED"):
            buffer_streams()
            container.buffer_c_streams()
        if env:
            os.environ.update(env)
        sys.argv += args
        getattr(sys, "orig_argv", []).extend(args)
        self.ending.begin()

    def hooked(self, env: dict[str, str]) -> dict[str, str]:
        """Return the variables with which a new interpreter loads ending.py as it starts."""
        os.mkdir(ending.FOLDER)
        with open(ending.FOLDER + "/sitecustomize.pyc", "wb") as file:
            file.write(FILES["guest/ending.pyc"])
        if "PYTHONPATH" not in env:
            return {**env, "PYTHONPATH": ending.FOLDER}
        # An empty one adds nothing to sys.path, where an empty part of a longer one would add /work.
        return {**env, "PYTHONPATH": f"{ending.FOLDER}:{env['PYTHONPATH'] or ending.FOLDER}"}


def loaded_packages() -> set[str]:
    return {name.partition(".")[0] for name in sys.modules}


def importable_parts(path: str) -> list[str]:
    """Return the parts of an input file's path that could be imported, if the program adds a folder to `sys.path`."""
    parts = path.split("/")
    return parts if path.endswith((".py", ".pyc")) else parts[:-1][:1]


def buffer_streams() -> None:
    """Undo `-u`. The streams stay the same objects, since a preloaded module may hold them."""
    for stream in sys.stdout, sys.stderr:
        buffer = BufferedWriter(stream.buffer, BUFFER_SIZE)
        TextIOWrapper.__init__(stream, buffer, stream.encoding, stream.errors, "\n", stream is sys.stderr)  # type: ignore[arg-type]
    sys.stdin.reconfigure(write_through=False)  # type: ignore[union-attr]
    if hasattr(sys, "orig_argv"):
        sys.orig_argv.remove("-u")


def find_reseeds() -> list[Callable[[], object]]:
    """List the preloaded random generators, whose state every fork would otherwise share."""
    reseeds: list[Callable[[], object]] = []
    if random := sys.modules.get("random"):
        reseeds += [item.seed for item in gc.get_objects() if type(item) is random.Random]
    if numpy_random := sys.modules.get("numpy.random"):
        reseeds.append(numpy_random.seed)
    return reseeds
