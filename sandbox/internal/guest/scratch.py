"""The writable folders: files in, files out, and the wipe between runs."""

from __future__ import annotations

import os
import stat
from binascii import crc32

from . import frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

WORK = "/work"
FOLDERS = [path for path in (WORK, "/tmp", "/dev/shm", "/dev/mqueue") if os.path.isdir(path)]
MAX_FILES = 1000
MAX_NAME = 1024


def fill(fd: int, pieces: Iterable[bytes]) -> int:
    """Write the pieces and return their checksum."""
    checksum = 0
    for piece in pieces:
        checksum = crc32(piece, checksum)
        while piece:
            piece = piece[os.write(fd, piece) :]
    return checksum


def refill(fd: int, pieces: Iterable[bytes]) -> None:
    """Replace a file's content, and rewind it."""
    os.ftruncate(fd, 0)
    os.lseek(fd, 0, os.SEEK_SET)
    fill(fd, pieces)
    os.lseek(fd, 0, os.SEEK_SET)


def read(name: str) -> Iterator[bytes]:
    fd = os.open(f"{WORK}/{name}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        while piece := os.read(fd, frames.PIECE):
            yield piece
    finally:
        os.close(fd)


def allow(path: str, mode: int, needed: int) -> None:
    """Take back the permissions that a program took from its own file."""
    if mode & needed != needed:
        os.chmod(path, mode | needed)


class Work:
    """/work, and what the caller knows of it.

    Files are compared by content, since a write through mmap leaves a tmpfs file's times alone.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.known: dict[str, tuple[int, int]] = {}

    def put(self, name: str, size: int, pieces: Iterable[bytes]) -> None:
        path = f"{WORK}/{name}"
        if "/" in name:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        try:
            fd = os.open(path, flags, 0o644)
        except FileExistsError:  # in a session, where it may be a link or a pipe by now
            os.unlink(path)
            fd = os.open(path, flags, 0o644)
        try:
            self.known[name] = size, fill(fd, pieces)
        finally:
            os.close(fd)

    def send_changes(self, link: frames.Link) -> list[str]:
        """Send the new or changed regular files, and return the names of those left out."""
        before, self.known = self.known, {}
        omitted: list[str] = []
        room, count = self.limit, 0
        for name, info in self.walk(omitted):
            try:
                self.known[name] = self.fingerprint(name, info)
                if self.known[name] == before.get(name):
                    continue
                if info.st_size > room or count == MAX_FILES:
                    omitted.append(name)
                    continue
                room, count = room - info.st_size, count + 1
                link.send_json(frames.FILE, {"name": name, "size": info.st_size})
                for piece in read(name):
                    link.send(frames.DATA, piece)
                    link.flush()
            except OSError:
                omitted.append(name)
        return [name[:255] for name in omitted[:MAX_FILES]]

    def fingerprint(self, name: str, info: os.stat_result) -> tuple[int, int]:
        allow(f"{WORK}/{name}", info.st_mode, stat.S_IRUSR)
        # Holes and hard links cost a program nothing, so reading all of those could take for ever.
        if info.st_size > min(self.limit, info.st_blocks * 512) or info.st_nlink > 2:
            return info.st_size, info.st_mtime_ns
        checksum = 0
        for piece in read(name):
            checksum = crc32(piece, checksum)
        return info.st_size, checksum

    def walk(self, omitted: list[str]) -> Iterator[tuple[str, os.stat_result]]:
        """Yield the regular files, the shallowest first."""
        prefixes = [""]
        for prefix in prefixes:
            folder = f"{WORK}/{prefix}"
            try:
                allow(folder, os.stat(folder).st_mode, stat.S_IRUSR | stat.S_IXUSR)
                entries = [(prefix + name, os.lstat(folder + name)) for name in sorted(os.listdir(folder))]
            except OSError:
                omitted.append(prefix or ".")
                continue
            for name, info in entries:
                if len(name) > MAX_NAME:
                    omitted.append(name)
                elif stat.S_ISREG(info.st_mode):
                    yield name, info
                elif stat.S_ISDIR(info.st_mode) and os.path.basename(name) != "__pycache__":
                    prefixes.append(name + "/")

    def wipe(self) -> bool:
        """Empty every writable folder, and say whether that worked."""
        self.known = {}
        try:
            for folder in FOLDERS:
                empty(folder)
        except (OSError, RecursionError):
            return False
        return True


def empty(folder: str) -> None:
    for name in os.listdir(folder):
        path = f"{folder}/{name}"
        try:
            os.unlink(path)
        except IsADirectoryError:
            os.chmod(path, 0o700)
            empty(path)
            os.rmdir(path)
