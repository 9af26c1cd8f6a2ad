"""A request's own limits on CPU time and memory. The container's are fixed, so these are kept by polling."""

from __future__ import annotations

import os
import time

from .container import read_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

CPU_COUNTERS = (("/sys/fs/cgroup/cpu.stat", 1e-6), ("/sys/fs/cgroup/cpuacct/cpuacct.usage", 1e-9))  # v2, v1
MEMORY_COUNTERS = (("/sys/fs/cgroup/memory.stat", b"anon"), ("/sys/fs/cgroup/memory/memory.stat", b"rss"))  # v2, v1
CPU_INTERVAL, MEMORY_INTERVAL = 0.05, 0.01
PAGE = os.sysconf("SC_PAGE_SIZE")


class CPULimit:
    """Counts all the container's processes but the supervisor, whether they live, have ended or were orphaned."""

    def __init__(self, limit: float, allowance: float) -> None:
        self.limit = limit
        self.allowance = allowance  # how much longer the clock may stand still
        self.before, self.used = programs_cpu_seconds(), 0.0
        self.plan(time.monotonic())

    def plan(self, now: float) -> None:
        """Looks come at random, or a program could sleep between them and keep its clock still for nothing."""
        interval = CPU_INTERVAL * (0.5 + os.urandom(1)[0] / 256)
        self.last_look, self.next_look = now, now + min(interval, max(self.limit - self.used, 0.002))

    def measure(self) -> float:
        self.used = max(self.used, programs_cpu_seconds() - self.before)
        return self.used

    def look(self, now: float) -> float:
        """Measure, and return how long the program has waited for a CPU since the last look.

        One that wants a CPU now is taken to have wanted one all along, which evens out over many looks.
        """
        earlier = self.used
        waited = min(now - self.last_look - (self.measure() - earlier), self.allowance)
        self.plan(now)
        if waited <= 0 or not any_runnable():
            return 0
        self.allowance -= waited
        return waited


class MemoryLimit:
    """Counts resident memory: of all processes together at each look, and of each one at its peak."""

    def __init__(self, limit: int, bare: int) -> None:
        self.limit = limit
        self.preloaded = max(0, own_memory() - bare)  # which every fork has, though it may never use it
        self.scratch = container_memory()[1]  # the input, and a session's earlier files
        self.next_look = time.monotonic() + MEMORY_INTERVAL

    def is_passed(self, now: float) -> bool:
        self.next_look = now + MEMORY_INTERVAL
        processes, scratch = container_memory()
        return processes - own_memory() + max(0, scratch - self.scratch) > self.limit

    def is_passed_by(self, peak: int) -> bool:
        return peak - self.preloaded > self.limit


def pids() -> Iterator[str]:
    return (name for name in os.listdir("/proc") if name.isdigit() and name != "1")


def stat(process: str) -> list[bytes]:
    """Return the fields after a process's name, of which the first is its state; or none if it has just ended."""
    try:
        with open(f"/proc/{process}/stat", "rb", buffering=0) as file:
            return file.read(4096).rpartition(b")")[2].split()
    except OSError:
        return []


def any_runnable() -> bool:
    """Say whether a thread is running or waits for a CPU."""
    for pid in pids():
        try:
            threads = os.listdir(f"/proc/{pid}/task")
        except OSError:
            continue
        if any(stat(f"{pid}/task/{thread}")[:1] == [b"R"] for thread in threads):
            return True
    return False


def cpu_seconds() -> float:
    """Return the CPU time of the container. Without a counter of the kernel's, add up its processes."""
    for path, unit in CPU_COUNTERS:
        try:
            with open(path, "rb") as file:
                return int(file.readline().split()[-1]) * unit
        except (OSError, ValueError, IndexError):
            pass
    return sum(int(ticks) for pid in ["1", *pids()] for ticks in stat(pid)[11:15]) / os.sysconf("SC_CLK_TCK")


def programs_cpu_seconds() -> float:
    own = time.process_time()  # first, since asking brings the container's counter up to date
    return cpu_seconds() - own


def container_memory() -> tuple[int, int]:
    """Return the bytes of the processes' own pages, and those of scratch and shared memory."""
    for path, name in MEMORY_COUNTERS:
        if words := read_words(path):
            return number_after(name, words), number_after(b"shmem", words)
    words = read_words("/proc/meminfo")
    if b"Slab:" in words:
        return 0, 0  # it is the host's. gVisor's is the container's own, and has no such line
    scratch = number_after(b"Shmem:", words) << 10
    return (number_after(b"AnonPages:", words) << 10) - scratch, scratch


def number_after(name: bytes, words: list[bytes]) -> int:
    return int(words[words.index(name) + 1]) if name in words else 0


def own_memory() -> int:
    """Return the supervisor's resident size, without the files that it has mapped."""
    _, resident, shared = map(int, read_words("/proc/self/statm")[:3])
    return (resident - shared) * PAGE


def forget_peak(pid: int) -> bool:
    """Have the kernel measure a process's peak anew, and say whether it can."""
    try:
        with open(f"/proc/{pid}/clear_refs", "wb", buffering=0) as file:
            return bool(file.write(b"5"))
    except OSError:
        return False


def peak_of(pid: int) -> int:
    return number_after(b"VmHWM:", read_words(f"/proc/{pid}/status")) << 10
