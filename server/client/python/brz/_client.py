"""The two clients, which share every method that calls the server."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterable, Mapping

from typing_extensions import Self, Unpack

from . import _judge, _requests
from ._judge import Judgements, JudgeOptions, JudgeTest, Problem
from ._links import Async, AsyncLink, Blocking, BlockingLink, operation
from ._requests import AskOptions, BatchOptions, BatchRun, GenerateOptions, Operation, RunOptions, fetch, queued, stream
from ._results import Answer, Batch, Draft, Info, Model, Result, SessionInfo
from ._server import Server
from ._session import AsyncSession, Session


class _Listing(Model):
    sessions: list[SessionInfo]


class _Client:
    def __init__(self, server: Server) -> None:
        self.url = server.url

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"

    @operation
    def run(
        self, code: str | None = None, *, command: str | None = None, **options: Unpack[RunOptions]
    ) -> Operation[Result]:
        """Run code, or a Bash command line, in a container of its own."""
        return stream(Result, "/v1/execute", queued({"code": code, "command": command, **options}))

    @operation
    def batch(self, runs: Iterable[str | BatchRun], **options: Unpack[BatchOptions]) -> Operation[Batch]:
        """Make any number of runs. The batch's code, files and profile serve those that give none."""
        return _requests.batch(runs, options)

    @operation
    def judge(
        self,
        programs: Iterable[str] | None = None,
        tests: Iterable[JudgeTest] | None = None,
        *,
        problems: Iterable[Problem] | None = None,
        **options: Unpack[JudgeOptions],
    ) -> Operation[Judgements]:
        """Run each program on each test. Several problems in one call are faster than a call for each."""
        if problems is not None and (programs is not None or tests is not None):
            raise TypeError("judge takes programs and tests, or problems, and not both")
        return _judge.judge([{"programs": programs, "tests": tests}] if problems is None else problems, options)

    @operation
    def ask(self, prompt: str, **options: Unpack[AskOptions]) -> Operation[Answer]:
        """Have the server's model write code for a task, run it, and repair it if it fails.

        With max_steps it works in a session instead, sees each step's output, and answers in words.
        """
        return stream(Answer, "/v1/ask", queued({"prompt": prompt, **options}))

    @operation
    def generate(self, prompt: str, **options: Unpack[GenerateOptions]) -> Operation[Draft]:
        """Have the server's model write code, which does not run."""
        return stream(Draft, "/v1/generate", {"prompt": prompt, **options})

    @operation
    def sessions(self) -> Operation[list[SessionInfo]]:
        """List this key's sessions, on the worker that answers."""
        return (yield from fetch(_Listing, "GET", "/v1/sessions")).sessions

    @operation
    def info(self) -> Operation[Info]:
        """Get the server's version, its model, and each profile's limits and packages."""
        return fetch(Info, "GET", "/v1/info")


class Client(_Client, Blocking):
    """A client that threads may share.

    The URL, the key and the path of a private CA's certificate default to BRZ_URL, BRZ_API_KEY and BRZ_CA.
    With no URL it starts `brz serve` from PATH, which lives as long as the client.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, *, ca: str | os.PathLike[str] | None = None
    ) -> None:
        self._link = BlockingLink(Server(url, key, ca))
        super().__init__(self._link.server)

    def session(
        self, id: str | None = None, *, profile: str | None = None, env: Mapping[str, str] | None = None
    ) -> Session:
        """Open a session, or go on in the one with that id."""
        return Session(self._link, id, profile, env)

    def close(self) -> None:
        """Drop the connections, and stop the client's own server if it has one."""
        self._link.http.close()
        self._link.server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Client, Async):
    """Client, for asyncio. Cancelling a call stops its program."""

    def __init__(
        self, url: str | None = None, key: str | None = None, *, ca: str | os.PathLike[str] | None = None
    ) -> None:
        self._link = AsyncLink(Server(url, key, ca))
        super().__init__(self._link.server)

    def session(
        self, id: str | None = None, *, profile: str | None = None, env: Mapping[str, str] | None = None
    ) -> AsyncSession:
        """Open a session, or go on in the one with that id. Await it, or use it in `async with`."""
        return AsyncSession(self._link, id, profile, env)

    async def close(self) -> None:
        """Drop the connections, and stop the client's own server if it has one."""
        if http := self._link.clients.pop(asyncio.get_running_loop(), None):
            await http.aclose()
        await asyncio.to_thread(self._link.server.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
