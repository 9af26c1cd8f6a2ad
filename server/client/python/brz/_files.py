"""Input files, from the ways of giving them to the JSON that is sent."""

from __future__ import annotations

import base64
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ._errors import InvalidRequestError, TooLargeError
from ._results import File

Content = str | bytes | os.PathLike[str]  # text, bytes, or the path of a file that has them
Files = Mapping[str, Content] | Iterable[str | os.PathLike[str] | File]
Source = bytes | Path

MAX_FILES = 1001  # main.py and 1,000 more


def gather(files: Files) -> dict[str, Source]:
    """Name each file, and read none yet."""
    gathered: dict[str, Source] = {}
    for given_name, given in _named([files] if isinstance(files, str | os.PathLike | File) else files):
        for name, source in _walk(given_name, given):
            if gathered.setdefault(name, source) != source:
                raise InvalidRequestError(f"files: two would be {name!r}; name them in a dict, from name to Path")
            if len(gathered) > MAX_FILES:
                raise TooLargeError("files: there are more than 1,000; name fewer, or pack them in an archive")
    return gathered


def source_of(content: Content) -> Source:
    if isinstance(content, os.PathLike):
        return Path(content)
    if isinstance(content, str):
        return content.encode()
    if isinstance(content, bytes | bytearray | memoryview):
        return bytes(content)
    raise TypeError(f"a file's content must be text, bytes or a Path, not {type(content).__name__}")


def size(source: Source) -> int:
    return len(source) if isinstance(source, bytes) else source.stat().st_size


def encode(name: str, source: Source) -> dict[str, str]:
    content = source if isinstance(source, bytes) else source.read_bytes()
    return {"name": name, "content": base64.b64encode(content).decode(), "encoding": "base64"}


def _named(files: Files) -> Iterator[tuple[str, Source]]:
    if isinstance(files, Mapping):
        yield from ((name, source_of(content)) for name, content in files.items())
        return
    for file in files:
        if isinstance(file, File):
            yield file.name, file.content
        else:
            # As with `brz run --file`, a script finds a file under the current folder where it would outside.
            path = Path(os.path.normpath(file))
            is_local = not path.is_absolute() and ".." not in path.parts
            yield path.as_posix() if is_local else Path(os.path.abspath(path)).name, Path(file)


def _walk(name: str, source: Source) -> Iterator[tuple[str, Source]]:
    """Yield a file, or a folder's regular files. Hidden ones and links may hold secrets, so they stay behind."""
    if isinstance(source, bytes) or not source.is_dir():
        yield name, source
        return
    for entry in sorted(source.iterdir()):
        if entry.name.startswith(".") or entry.is_symlink() or not (entry.is_dir() or entry.is_file()):
            warnings.warn(f"{entry} is hidden, a link or a special file; name it itself to send it", stacklevel=1)
        elif entry.name != "__pycache__":
            yield from _walk(entry.name if name == "." else f"{name}/{entry.name}", entry)
