"""Sessions: one container whose variables and files stay between calls."""

from __future__ import annotations

import io
import os
import secrets
from collections.abc import Generator, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from typing_extensions import Self, Unpack

from . import _files
from ._errors import Error, InvalidRequestError, NotFoundError
from ._links import Async, AsyncLink, Blocking, BlockingLink, operation
from ._requests import Operation, Request, RunOptions, StepOptions, fetch, queued, segment, stream
from ._results import Answer, FileInfo, Model, Result, SessionInfo, Turn

DEFAULT_STEPS = 8
MAX_TURNS = 100  # the most that the server takes


class _Listing(Model):
    files: list[FileInfo]


class _Closed(Model):
    cleanup_success: bool


class _Session:
    def __init__(self, id: str | None, profile: str | None, env: Mapping[str, str] | None) -> None:
        if id is not None and (not id or profile or env):
            raise ValueError("give an open session's id, or else a new one's profile and env")
        self.id = id or ""
        self.cleanup_success: bool | None = None  # once closed: whether the container is known to be gone
        self.history: list[Turn] = []  # of what was asked through this object
        self._owned = id is None
        self._settings = {"profile": profile, **({"env": dict(env)} if env else {})}

    def __repr__(self) -> str:
        return f"{type(self).__name__}(id={self.id!r})"

    @operation
    def run(
        self, code: str | None = None, *, command: str | None = None, **options: Unpack[RunOptions]
    ) -> Operation[Result]:
        """Run code as a notebook's cell, or a Bash command line beside the interpreter."""
        return stream(Result, f"{self._path}/execute", queued({"code": code, "command": command, **options}))

    @operation
    def ask(self, prompt: str, **options: Unpack[StepOptions]) -> Operation[Answer]:
        """Have the server's model work here in steps, and answer in words. It is told of the earlier questions."""
        defaults = {"max_steps": DEFAULT_STEPS, "history": self.history[-MAX_TURNS:]}
        answer = yield from stream(
            Answer, "/v1/ask", queued({**defaults, **options, "prompt": prompt, "session": self._open_id})
        )
        self.history += answer.turns(prompt)
        return answer

    @operation
    def info(self) -> Operation[SessionInfo]:
        """Get the session's profile, and when it expires."""
        return fetch(SessionInfo, "GET", self._path)

    @operation
    def files(self) -> Operation[list[FileInfo]]:
        """List the files under /work."""
        return (yield from fetch(_Listing, "GET", f"{self._path}/files")).files

    @operation
    def put_file(self, name: str, content: _files.Content) -> Operation[None]:
        """Write text, bytes or a Path's content to a file under /work. A Path is streamed."""
        source = _files.source_of(content)
        if isinstance(source, Path) and source.is_file():
            source.open("rb").close()  # fail before the request begins
        elif isinstance(source, Path):
            source = source.read_bytes()  # a pipe, whose size is not known ahead; anything else raises
        yield Request("PUT", self._file_path(name), source)

    @operation
    def get_file(self, name: str) -> Operation[bytes]:
        """Read a file under /work."""
        content = io.BytesIO()
        yield Request("GET", self._file_path(name), write=content.write)
        return content.getvalue()

    @operation
    def save_file(self, name: str, path: str | os.PathLike[str]) -> Operation[None]:
        """Stream a file under /work to a path here, which is replaced only when all of it has arrived."""
        partial = Path(path).with_name(f".brz-{secrets.token_hex(8)}")
        try:
            with partial.open("xb") as file:
                yield Request("GET", self._file_path(name), write=file.write)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    @operation
    def delete_file(self, name: str) -> Operation[None]:
        """Delete a file under /work."""
        yield Request("DELETE", self._file_path(name))

    @operation
    def close(self) -> Operation[None]:
        """End the session, unless it has ended, and set cleanup_success."""
        return self._close()

    def _open(self) -> Operation[Self]:
        if not self.id:
            self.id = (yield from fetch(SessionInfo, "POST", "/v1/sessions", self._settings)).id
        return self

    def _close(self) -> Operation[None]:
        if self.id and self.cleanup_success is None:
            with suppress(NotFoundError):
                self.cleanup_success = (yield from fetch(_Closed, "DELETE", self._path)).cleanup_success

    def _leave(self, failing: bool) -> Operation[None]:
        """End a `with` block. A failure to close must not hide the exception that ended the block."""
        if self._owned:
            with suppress(Error) if failing else nullcontext():
                yield from self._close()

    @property
    def _open_id(self) -> str:
        if not self.id:
            raise Error("the session is not open: use `async with client.session()` or `await client.session()`")
        return self.id

    @property
    def _path(self) -> str:
        return f"/v1/sessions/{segment(self._open_id)}"

    def _file_path(self, name: str) -> str:
        if not name:
            raise InvalidRequestError("name: it is empty; give one relative to /work, such as data/a.csv")
        return f"{self._path}/files/{segment(name)}"


class Session(_Session, Blocking):
    """From Client.session. A `with` block closes it, unless it was found by its id."""

    def __init__(self, link: BlockingLink, id: str | None, profile: str | None, env: Mapping[str, str] | None) -> None:
        super().__init__(id, profile, env)
        self._link = link
        link.perform(self._open())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._link.perform(self._leave(failing=kind is not None))


class AsyncSession(_Session, Async):
    """From AsyncClient.session. `await` or `async with` opens it; the rest is as in Session."""

    def __init__(self, link: AsyncLink, id: str | None, profile: str | None, env: Mapping[str, str] | None) -> None:
        super().__init__(id, profile, env)
        self._link = link

    def __await__(self) -> Generator[Any, None, Self]:
        return self._link.perform(self._open()).__await__()

    async def __aenter__(self) -> Self:
        return await self

    async def __aexit__(self, kind: object, *_: object) -> None:
        await self._link.perform(self._leave(failing=kind is not None))
