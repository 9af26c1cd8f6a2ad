"""A session's standard streams, which no cell can break for the next."""

from __future__ import annotations

import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ASIDE = 900  # the notebook's descriptors start here, far from those that a cell opens and closes


def set_aside(fd: int) -> int:
    """Move a descriptor, or for a standard stream copy it."""
    aside = os.dup2(fd, ASIDE + fd, inheritable=False)
    if fd > 2:
        os.close(fd)
    return aside


class LastingFile(io.FileIO):
    """Stays open when a cell's own wrapper of `sys.stdout.buffer` is freed."""

    def close(self) -> None:
        pass


class LastingText(io.TextIOWrapper):
    """Stays usable for those who hold it, such as a logger from an earlier cell."""

    def close(self) -> None:
        self.flush()

    def detach(self) -> Any:
        self.flush()
        return self.buffer


def open_sparing_streams(file: Any, mode: str = "r", *args: Any, **options: Any) -> Any:
    """The built-in `open`, except that closing the file does not close a standard stream."""
    if type(file) is int and file <= 2 and len(args) < 5:
        options["closefd"] = False
    return open(file, mode, *args, **options)


class Streams:
    def __init__(self) -> None:
        self.spares = [set_aside(fd) for fd in range(3)]
        self.outputs = []
        for fd, name in (1, "stdout"), (2, "stderr"):
            file = LastingFile(fd, "w", closefd=False)
            file.name = f"<{name}>"
            self.outputs.append((name, LastingText(file), getattr(sys, name).errors))
        self.restore()

    def open_stdin(self) -> None:
        """Give the cell a reader with nothing of the last call's input in its buffer."""
        stdin = open(0, encoding="utf-8", errors="surrogateescape", newline="\n", closefd=False)
        vars(sys).update(stdin=stdin, __stdin__=stdin)

    def restore(self) -> None:
        """Flush what the cell has put in the streams' place, and put them back."""
        for name, stream, _ in self.outputs:
            try:
                getattr(sys, name).flush()
            except Exception:
                pass
            vars(sys).update({name: stream, f"__{name}__": stream})
        sys.stdin = sys.__stdin__
        for fd, spare in enumerate(self.spares):  # after the cell's streams were freed, which may have closed these
            os.dup2(spare, fd)
            os.set_blocking(fd, True)
        for _, stream, errors in self.outputs:
            vars(stream).clear()  # of methods that the cell replaced
            vars(stream)["mode"] = "w"
            stream.reconfigure(encoding="utf-8", errors=errors, newline="\n", write_through=True)
