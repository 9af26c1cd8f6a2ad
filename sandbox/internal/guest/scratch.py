"""The writable folders: files in, files out, and the wipe between runs."""

from __future__ import annotations

import os
import stat

from . import changes, frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from ctypes import CDLL

WORK = "/work"
FOLDERS = [path for path in (WORK, "/tmp", "/dev/shm", "/dev/mqueue") if os.path.isdir(path)]
MAX_FILES = 1000
MAX_NAME = 1024
READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
ENOTDIR, EISDIR, ENOSPC = 20, 21, 28


def fill(fd: int, pieces: Iterable[bytes], offset: int = 0) -> int:
    """Write the pieces, which begin at that offset, and return their checksum."""
    checksum = 0
    for piece in pieces:
        checksum += changes.digest(offset, piece)
        offset += len(piece)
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
    fd = os.open(f"{WORK}/{name}", READ)
    try:
        while piece := os.read(fd, frames.PIECE):
            yield piece
    finally:
        os.close(fd)


def allow(path: str, mode: int, needed: int) -> None:
    """Take back the permissions that a program took from its own file."""
    if mode & needed != needed:
        os.chmod(path, mode | needed)


def check_room(size: int) -> None:
    info = os.statvfs(WORK)
    if size > info.f_bavail * info.f_frsize:
        raise OSError(ENOSPC, "No space left in /work")


class Place:
    """Where a name leads: an open folder, and a name in it. No link is followed on the way."""

    def __init__(self, name: str, make: bool = False) -> None:
        *parts, self.name = name.split("/")
        self.folder = os.open(WORK, os.O_RDONLY | os.O_DIRECTORY)
        for part in parts:
            outer = self.folder
            try:
                if make:
                    make_folder(part, outer)
                if not stat.S_ISDIR(os.lstat(part, dir_fd=outer).st_mode):
                    raise OSError(ENOTDIR, f"{part!r} is a file or a link, and not a folder")
                self.folder = os.open(part, READ | os.O_DIRECTORY, dir_fd=outer)
            finally:
                os.close(outer)

    def __enter__(self) -> Place:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.folder)

    def replaced_bytes(self) -> int:
        """Return the room that what is there now takes. It must not be a folder."""
        info = os.lstat(self.name, dir_fd=self.folder)
        if stat.S_ISDIR(info.st_mode):
            raise OSError(EISDIR, "it is a folder")
        return info.st_blocks * 512 if info.st_nlink == 1 else 0


def make_folder(name: str, within: int) -> None:
    try:
        os.mkdir(name, dir_fd=within)
    except FileExistsError:
        pass


class Work:
    """/work, and what the caller knows of it."""

    def __init__(self, limit: int, libc: CDLL) -> None:
        self.limit = limit
        self.known: dict[str, tuple[int, int, int]] = {}  # each file's size, checksum and stamp
        self.stamps = changes.Stamps(libc)
        self.lasting = False  # it is a session's, so there will be more calls

    def put(self, name: str, size: int, pieces: Iterable[bytes]) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with Place(name, make=True) as place:
            try:
                fd = os.open(place.name, flags, 0o644, dir_fd=place.folder)
            except FileExistsError:  # in a session, where it may be a link or a pipe by now
                check_room(size - place.replaced_bytes())
                os.unlink(place.name, dir_fd=place.folder)
                fd = os.open(place.name, flags, 0o644, dir_fd=place.folder)
            try:
                checksum = fill(fd, pieces)
            except OSError:
                os.unlink(place.name, dir_fd=place.folder)
                raise
            finally:
                os.close(fd)
        self.remember(name, size, checksum)

    def remember(self, name: str, size: int, checksum: int) -> None:
        """Note a file that came from the caller, so that it is not sent back."""
        stamp = -1
        if self.lasting:
            fd = os.open(f"{WORK}/{name}", READ)
            stamp = self.stamps.of(f"{WORK}/{name}", fd, size)
            os.close(fd)
        self.known[name] = size, checksum, stamp

    def forget(self, paths: Iterable[str]) -> None:
        """Have these files sent with the next changes, as if they were new."""
        for path in paths:
            self.known.pop(path.removeprefix(WORK + "/"), None)

    def send_changes(self, link: frames.Link) -> list[str]:
        """Send the new or changed regular files, and return the names of those left out."""
        self.stamps.refresh()
        before, self.known = self.known, {}
        omitted: list[str] = []
        by_inode: dict[int, tuple[int, int, int]] = {}  # hard links are read once
        room, count = self.limit, 0
        for name, info in self.walk(omitted):
            try:
                allow(f"{WORK}/{name}", info.st_mode, stat.S_IRUSR)
                old = before.get(name, (-1, 0, -1))
                if self.lasting or old[0] == info.st_size:
                    new = by_inode.get(info.st_ino) or self.fingerprint(name, info, old)
                    self.known[name] = by_inode[info.st_ino] = new
                    if new[:2] == old[:2]:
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

    def fingerprint(self, name: str, info: os.stat_result, old: tuple[int, int, int]) -> tuple[int, int, int]:
        fd = os.open(f"{WORK}/{name}", READ)
        try:
            stamp = self.stamps.of(f"{WORK}/{name}", fd, info.st_size) if self.lasting else -1
            if stamp >= 0 and (info.st_size, stamp) == (old[0], old[2]):
                return old
            return info.st_size, changes.checksum(fd, info), stamp
        finally:
            os.close(fd)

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
