"""Does one operation on a sandbox's files, and prints what it finds as JSON: `filesystem.py OPERATION ARGUMENT...`."""

from __future__ import annotations

import errno
import itertools
import json
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator

PART_BYTES = 48 << 10  # of a listing, within the shipped profiles' limit on output


def describe(path: str) -> dict[str, object]:
    info = os.lstat(path)
    return {
        "path": path,
        "type": "dir" if os.path.isdir(path) else "file",
        "link": os.readlink(path) if stat.S_ISLNK(info.st_mode) and path != "/home/user" else "",
        "mode": stat.S_IMODE(info.st_mode),
        "size": info.st_size,
        "time": min(max(0, int(info.st_mtime)), 2**32 - 1),
        "root": info.st_uid == 0,
    }


def about(path: str) -> dict[str, object]:
    try:
        return {"entries": [describe(path)]}
    except NotADirectoryError:
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), path) from None


def walk(folder: str, depth: int, top: bool = True) -> Iterator[str]:
    """Follow no link, and leave a folder below the top empty if it cannot be read."""
    if not top and (os.path.islink(folder) or not os.path.isdir(folder) or not os.access(folder, os.R_OK | os.X_OK)):
        return
    for name in sorted(os.listdir(folder)):
        yield os.path.join(folder, name)
        if depth > 1:
            yield from walk(os.path.join(folder, name), depth - 1, top=False)


def list_dir(folder: str, depth: str, skip: str) -> dict[str, object]:
    entries: list[dict[str, object]] = []
    room = PART_BYTES
    for path in itertools.islice(walk(folder, int(depth)), int(skip), None):
        entry = describe(path)
        room -= len(json.dumps(entry)) + 2
        if room < 0:
            return {"entries": entries, "more": True}
        entries.append(entry)
    return {"entries": entries}


def make_dir(path: str) -> dict[str, object]:
    if os.path.lexists(path) and not os.path.isdir(path):
        raise OSError(errno.ENOTDIR, "A file is in the way", path)
    os.makedirs(path)
    return about(path)


def check_removable(path: str) -> None:
    """Fail before a folder is emptied or a file is copied, and not afterwards."""
    if os.statvfs(os.path.dirname(path)).f_flag & os.ST_RDONLY or os.path.ismount(path):
        raise OSError(errno.EACCES, "Only what is inside /home/user and /tmp can be moved or removed", path)


def move(source: str, destination: str) -> dict[str, object]:
    os.lstat(source)
    check_removable(source)
    if not os.path.lexists(os.path.dirname(destination)):
        os.makedirs(os.path.dirname(destination))
    try:
        os.rename(source, destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        move_across(source, destination)
    return about(destination)


def move_across(source: str, destination: str) -> None:
    """Move between /work and /tmp. The destination is whole, or as it was."""
    partial = os.path.join(os.path.dirname(destination), f".e2b-{os.urandom(8).hex()}")
    try:
        if os.path.isdir(source) and not os.path.islink(source):
            shutil.copytree(source, partial, symlinks=True)
        else:
            shutil.copy2(source, partial, follow_symlinks=False)
        os.rename(partial, destination)
    except OSError as error:
        remove(partial)
        raise OSError(error.errno, error.strerror or "It could not be copied", destination) from None
    remove(source)


def copy(source: str, destination: str) -> dict[str, object]:
    if not stat.S_ISREG(os.stat(source).st_mode):
        raise OSError(errno.EINVAL, "It is a folder or a special file", source)
    shutil.copyfile(source, destination)
    return {}


def remove(path: str) -> dict[str, object]:
    """What is not there counts as removed."""
    if not os.path.lexists(path):
        return {}
    check_removable(path)
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.unlink(path)
    return {}


OPERATIONS: dict[str, Callable[..., dict[str, object]]] = {
    "stat": about, "list_dir": list_dir, "make_dir": make_dir, "move": move, "copy": copy, "remove": remove,
}  # fmt: skip


def main(operation: str, *arguments: str) -> dict[str, object]:
    try:
        return OPERATIONS[operation](*arguments)
    except OSError as error:
        advice = "; only /home/user and /tmp can be written" if error.errno == errno.EROFS else ""
        message = f"{error.filename2 or error.filename or arguments[0]}: {error.strerror or error}{advice}"
        return {"errno": errno.errorcode.get(error.errno or 0, "EINVAL"), "message": message}


print(json.dumps(main(*sys.argv[1:])))
