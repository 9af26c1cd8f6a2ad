"""What a cell displays. All of it goes into the result's outputs; text is printed too, and a picture becomes a file."""

from __future__ import annotations

import os
import sys
from binascii import a2b_base64, b2a_base64

from . import plainjson, scratch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Forms = dict[str, Any]  # by media type

# The host has the same, in protocol/display.go.
MAX_DISPLAYS, MAX_BYTES = 1000, 8 << 20
MAX_VALUE = 1 << 16
MAIN_ROOM = 1 << 20  # kept for the last expression

PICTURES = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/svg+xml": "svg"}


class Screen:
    def __init__(self) -> None:
        self.outputs_only = False  # nothing is printed, and no file is written
        self.clear()

    def clear(self) -> None:
        self.value = ""
        self.outputs: list[bytes] = []  # as JSON
        self.room = MAX_BYTES
        self.omitted = False
        self.saved: dict[str, object] = {}  # the pictures that the cell has saved: for each path, whose it is
        self.pictures: set[str] = set()  # the paths of those that it has shown, which go back even if unchanged

    def set_value(self, value: object) -> str:
        self.value = shorten(repr(value))
        return self.value

    def show(self, forms: Forms, main: bool = False) -> None:
        """Display one thing. The last expression's text is not printed, since it is the call's value."""
        picture = picture_kind(forms)
        if self.outputs_only:
            pass
        elif picture:
            self.write_picture(forms[picture], PICTURES[picture])
        elif not main and "text/plain" in forms:
            print(forms["text/plain"])
        self.record(forms, main)

    def record(self, forms: Forms, main: bool = False) -> None:
        """Add to the outputs, without the largest forms if there is no room for all."""
        members = [f"{plainjson.dumps(str(kind))}:{plainjson.dumps(as_text(kind, forms[kind]))}" for kind in forms]
        members.sort(key=len)
        room, slots = (self.room, MAX_DISPLAYS) if main else (self.room - MAIN_ROOM, MAX_DISPLAYS - 1)
        while members and (len(self.outputs) >= slots or 32 + sum(len(member) + 1 for member in members) > room):
            members.pop()
            self.omitted = True
        if members:
            self.outputs.append(f'{{"main":{plainjson.dumps(main)},"data":{{{",".join(members)}}}}}'.encode())
            self.room -= len(self.outputs[-1])

    def write_picture(self, content: bytes | str, suffix: str) -> None:
        """Take the first free number, unless the cell has saved this very picture under a name of its own."""
        if isinstance(content, str):
            content = content.encode() if suffix == "svg" else a2b_base64(content)
        for path in self.saved:
            if read_file(path, len(content)) == content:
                self.pictures.add(path)
                return
        number = 0
        while True:
            number += 1
            path = f"{scratch.WORK}/figure-{number}.{suffix}"
            try:
                with open(path, "xb") as file:
                    file.write(content)
                self.pictures.add(path)
            except FileExistsError:
                continue
            except OSError as error:
                print(f"The picture was not saved as {path}: {error.strerror}", file=sys.stderr)
                if os.path.exists(path):
                    os.unlink(path)
            return


def picture_kind(forms: Forms) -> str | None:
    """A formula is text, though after sympy's `init_printing` every number has a picture too."""
    return None if forms.get("text/latex") else next((kind for kind in PICTURES if forms.get(kind)), None)


def read_file(path: str, size: int | None = None) -> bytes:
    """Return nothing if the file is gone, or is not of that size."""
    try:
        if size in (None, os.path.getsize(path)):
            with open(path, "rb") as file:
                return file.read()
    except OSError:
        pass
    return b""


def shorten(text: str) -> str:
    return text if len(text) <= MAX_VALUE else text[:MAX_VALUE] + "..."


def as_text(kind: str, content: object) -> str:
    if isinstance(content, str):
        return shorten(content) if kind == "text/plain" else content
    if isinstance(content, (bytes, bytearray, memoryview)):
        return b2a_base64(content, newline=False).decode()
    import json

    return json.dumps(content, default=str)
