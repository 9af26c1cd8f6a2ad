"""Tells whether a file has changed.

Content decides, since a write through mmap leaves a tmpfs file's times alone. A session reads a
file again only if it has been open for writing.
"""

from __future__ import annotations

import os

from . import frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctypes import CDLL

ENXIO = 6
F_SETLEASE, F_GETLEASE, F_RDLCK = 1024, 1025, 0
IN_MODIFY, IN_CLOSE_WRITE, IN_ONESHOT = 0x2, 0x8, 0x80000000
# Reading this much costs no more than asking whether to.
SMALL = 4096


def digest(offset: int, piece: bytes) -> int:
    """Return a piece's part of its file's checksum. A CRC would miss a change in a file that ends with its own."""
    return hash((offset, piece))


def checksum(fd: int, info: os.stat_result) -> int:
    """Read the file but for its holes, which cost a program nothing and could take for ever."""
    extents = [(0, info.st_size)]
    try:
        if info.st_size > info.st_blocks * 512:
            extents = find_extents(fd)
    except OSError:  # gVisor cannot find holes
        space = os.fstatvfs(fd)
        if info.st_size > space.f_blocks * space.f_frsize:  # and nobody can get such a file
            return hash((info.st_blocks, info.st_ctime_ns))
    total = 0
    for start, end in extents:
        for offset in range(start, end, frames.PIECE):
            total += digest(offset, os.pread(fd, min(frames.PIECE, end - offset), offset))
    return total


def find_extents(fd: int) -> list[tuple[int, int]]:
    extents: list[tuple[int, int]] = []
    end = 0
    while True:
        try:
            start = os.lseek(fd, end, os.SEEK_DATA)
        except OSError as error:
            if error.errno != ENXIO:
                raise
            return extents
        end = os.lseek(fd, start, os.SEEK_HOLE)
        extents.append((start, end))


class Stamps:
    """Gives a file a number that stays the same only while nothing can have written to it.

    To write, even through mmap, a program must open the file for writing. Either it still has it
    open, and then the kernel refuses a lease; or it has closed it, which ends a one-shot inotify
    watch, so that the next watch has another number.
    """

    def __init__(self, libc: CDLL) -> None:
        self.libc = libc
        self.events = -1
        self.in_use: set[int] | None = None

    def refresh(self) -> None:
        """Begin anew after a program has run. What the events say shows in the stamps, so they are dropped."""
        self.in_use = None
        try:
            while self.events >= 0:
                os.read(self.events, frames.PIECE)
        except BlockingIOError:
            pass

    def of(self, path: str, fd: int, size: int) -> int:
        """Return the stamp, or -1 for a file that has to be read. Closing `fd` gives up the lease."""
        if size <= SMALL or self.may_be_open(fd):
            return -1
        if self.events < 0:
            self.events = self.libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        return int(self.libc.inotify_add_watch(self.events, os.fsencode(path), IN_MODIFY | IN_CLOSE_WRITE | IN_ONESHOT))

    def may_be_open(self, fd: int) -> bool:
        if self.libc.fcntl(fd, F_GETLEASE) >= 0:
            return bool(self.libc.fcntl(fd, F_SETLEASE, F_RDLCK))
        try:  # gVisor has no leases
            if self.in_use is None:
                self.in_use = inodes_in_use()
        except OSError:
            return True
        return os.fstat(fd).st_ino in self.in_use


def inodes_in_use() -> set[int]:
    """Return the inodes of the files in /work that another process has open or mapped."""
    inodes = set()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        if pid != "1":
            links = [f"/proc/{pid}/fd/{fd}" for fd in os.listdir(f"/proc/{pid}/fd")]
            inodes |= {os.stat(link).st_ino for link in links if os.readlink(link).startswith("/work/")}
            with open(f"/proc/{pid}/maps", "rb") as maps:
                inodes |= {int(line.split()[4]) for line in maps if b" /work/" in line}
    return inodes
