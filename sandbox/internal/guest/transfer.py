"""Puts, gets, lists and deletes a session's files, between calls and a piece at a time."""

from __future__ import annotations

import os
import stat

from . import frames, scratch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .container import Container

ENOMEM, EINVAL = 12, 22
# An upload leaves this much memory, so that the next call can begin.
SPARE_MEMORY = 8 << 20


class Transfers:
    def __init__(self, link: frames.Link, work: scratch.Work, container: Container) -> None:
        self.link, self.work, self.container = link, work, container
        self.upload = ""  # the path of the file that takes its name when it is whole
        self.fd = -1
        self.size = self.checksum = 0

    def serve(self, request: frames.Request) -> None:
        pieces = self.link.receive_data(request["data_size"])
        try:
            answer: dict[str, object] = {"size": getattr(self, request["step"])(request, pieces)}
        except OSError as error:
            answer = {"errno": error.errno, "reason": error.strerror}
            self.drop(request, pieces)
        for _ in pieces:
            pass
        self.link.send_json(frames.DONE, answer)

    def begin(self, request: frames.Request, _pieces: Iterator[bytes]) -> int:
        try:
            with scratch.Place(request["name"]) as place:
                place.replaced_bytes()
        except FileNotFoundError:
            pass  # its folders are made at the end
        self.check_room(request["size"], request["memory"])
        self.upload, self.size, self.checksum = f"{scratch.WORK}/.upload-{os.urandom(8).hex()}", 0, 0
        self.fd = os.open(self.upload, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
        return 0

    def write(self, request: frames.Request, pieces: Iterator[bytes]) -> int:
        self.check_room(request["data_size"], request["memory"])
        self.checksum += scratch.fill(self.fd, pieces, self.size)
        self.size += int(request["data_size"])
        return self.size

    def keep(self, request: frames.Request, pieces: Iterator[bytes]) -> int:
        with scratch.Place(request["name"], make=True) as place:
            os.rename(self.upload, place.name, dst_dir_fd=place.folder)
        self.drop(request, pieces)
        self.work.remember(request["name"], self.size, self.checksum)
        return self.size

    def drop(self, _request: frames.Request, _pieces: Iterator[bytes]) -> int:
        if self.fd >= 0:
            os.close(self.fd)
            self.fd = -1
            try:
                os.unlink(self.upload)
            except OSError:
                pass  # it has its name
        return 0

    def check_room(self, size: int, memory: int) -> None:
        """Files are memory too, and past its limit the kernel would kill the interpreter."""
        scratch.check_room(size)
        if size > max(0, self.container.memory_left(memory) - SPARE_MEMORY):
            raise OSError(ENOMEM, "the session's memory, which holds its files too, has no room for it")

    def read(self, request: frames.Request, _pieces: Iterator[bytes]) -> int:
        with scratch.Place(request["name"]) as place:
            mode = os.lstat(place.name, dir_fd=place.folder).st_mode
            if not stat.S_ISREG(mode):
                raise OSError(EINVAL, "it is a folder" if stat.S_ISDIR(mode) else "it is a link or a special file")
            fd = os.open(place.name, scratch.READ, dir_fd=place.folder)
        try:
            self.link.send(frames.DATA, os.pread(fd, request["size"], request["offset"]))
            return os.fstat(fd).st_size
        finally:
            os.close(fd)

    def delete(self, request: frames.Request, _pieces: Iterator[bytes]) -> int:
        with scratch.Place(request["name"]) as place:
            place.replaced_bytes()
            os.unlink(place.name, dir_fd=place.folder)
        self.work.known.pop(request["name"], None)
        return 0

    def listing(self, request: frames.Request, _pieces: Iterator[bytes]) -> int:
        """Send each file's size, a space, its name and a NUL."""
        room = request["size"]
        for name, info in self.work.walk([]):
            entry = b"%d %s\0" % (info.st_size, os.fsencode(name))
            room -= len(entry)
            if room < 0:
                raise OSError(ENOMEM, "there are too many")
            self.link.send(frames.DATA, entry)
            if len(self.link.unsent) > frames.PIECE:
                self.link.flush()
        return 0
