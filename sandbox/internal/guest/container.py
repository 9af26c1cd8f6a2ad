"""What PID 1 reads and sets in the kernel."""

from __future__ import annotations

import os
import sys

from . import scratch
from .signals import signal

NO_SIGNALS = 77  # an exit code, which the host explains in container.go
PR_SET_DUMPABLE = 4
FULLY_BUFFERED, C_BUFFER = 0, 4096
OOM_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")  # v2, v1
MEMORY_COUNTERS = (  # v2, v1
    ("/sys/fs/cgroup/memory.current", "/sys/fs/cgroup/memory.stat"),
    ("/sys/fs/cgroup/memory/memory.usage_in_bytes", "/sys/fs/cgroup/memory/memory.stat"),
)
PAGE_CACHE = (b"active_file", b"inactive_file")
GVISOR_MEMORY = 32 << 20  # what its kernel takes of the limit, and does not report
# What outlives a run or is inherited by the next: PID 1's limits, System V objects, and
# loopback traffic, which leaves ports in TIME_WAIT.
RESIDUE = ("/proc/self/limits", "/proc/sysvipc/shm", "/proc/sysvipc/msg", "/proc/sysvipc/sem", "/proc/net/dev")


def open_existing(paths: tuple[str, ...]) -> list[int]:
    return [os.open(path, os.O_RDONLY) for path in paths if os.path.exists(path)]


def read_words(path: str) -> list[bytes]:
    try:
        with open(path, "rb") as file:
            return file.read().split()
    except OSError:
        return []


class Container:
    def __init__(self) -> None:
        if os.getpid() != 1:
            raise RuntimeError("the supervisor signals every process, so it runs only as PID 1")
        try:
            os.kill(1, signal.SIGCONT)  # which changes nothing. AppArmor may refuse it, and yet allow signal 0
        except PermissionError:
            os._exit(NO_SIGNALS)
        import ctypes

        self.libc = ctypes.CDLL(None)
        self.libc.malloc.restype = ctypes.c_void_p
        self.libc.setvbuf.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_size_t
        self.c_streams = [ctypes.c_void_p.in_dll(self.libc, name).value for name in ("stdin", "stdout")]
        self.type_modified = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))
        # Out of sight again, so that the guarded exit notices a program that imports it.
        for name in [name for name in sys.modules if name.lstrip("_").startswith("ctypes")]:
            del sys.modules[name]
        self.set_dumpable(False)
        self.oom_counters = open_existing(OOM_COUNTERS)
        self.residue = open_existing(RESIDUE)

    def set_dumpable(self, on: bool) -> None:
        """While this is off, the same user can neither trace the process nor open its files."""
        if self.libc.prctl(PR_SET_DUMPABLE, int(on), 0, 0, 0):
            raise OSError("prctl(PR_SET_DUMPABLE) failed")

    def memory_file(self) -> int:
        """Return a file that is in no folder. Some builds of Python, such as conda's, lack the call."""
        return os.memfd_create("brz") if hasattr(os, "memfd_create") else int(self.libc.memfd_create(b"brz", 0))

    def buffer_c_streams(self) -> None:
        """Undo what `-u` does to the C library's streams. Its stderr never has a buffer."""
        for stream in self.c_streams:
            self.libc.setvbuf(stream, self.libc.malloc(C_BUFFER), FULLY_BUFFERED, C_BUFFER)

    def flush_c_streams(self) -> None:
        self.libc.fflush(None)

    def oom_kills(self) -> int:
        for fd in self.oom_counters:
            words = os.pread(fd, 4096, 0).split()
            if b"oom_kill" in words:
                return int(words[words.index(b"oom_kill") + 1])
        return 0

    def memory_left(self, limit: int) -> int:
        """Return how many bytes are free, or can be freed without a kill."""
        for usage, details in MEMORY_COUNTERS:
            if used := read_words(usage):
                words = read_words(details)
                cached = [int(size) for name, size in zip(words, words[1:]) if name in PAGE_CACHE]
                return limit - int(used[0]) + sum(cached)
        words = read_words("/proc/meminfo")  # under gVisor it is the container's own
        if words[:4] == [b"MemTotal:", b"%d" % (limit >> 10), b"kB", b"MemFree:"]:
            return (int(words[4]) << 10) - GVISOR_MEMORY
        return limit

    def state(self) -> object:
        """All that a run can change and a wipe does not undo. Compare it with the first."""
        try:
            return (
                [os.pread(fd, 4096, 0) for fd in self.residue],
                [(os.stat(path).st_mode, os.listxattr(path)) for path in scratch.FOLDERS],
                os.getpriority(os.PRIO_PROCESS, 0),
                os.sched_getscheduler(0),
                os.sched_getaffinity(0),
            )
        except OSError:
            return object()  # in doubt, it equals nothing


def signal_all(number: int) -> bool:
    """Signal every process but PID 1, and say whether there was one."""
    try:
        os.kill(-1, number)
    except ProcessLookupError:
        return False
    return True
