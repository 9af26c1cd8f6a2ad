"""Carrying operations out over HTTP, blocking or with asyncio."""

from __future__ import annotations

import asyncio
import functools
import inspect
import os
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from pathlib import Path
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

import anyio
import httpx

from ._answers import Reader
from ._calls import TaskCalls, ThreadedCalls
from ._requests import Operation, Request
from ._server import Server

P = ParamSpec("P")
T = TypeVar("T")

CHUNK = 256 << 10


class BlockingLink:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.pid, self.http = os.getpid(), httpx.Client(**server.client_options())

    def perform(self, steps: Operation[T]) -> T:
        try:
            request = next(steps)
            while True:
                try:
                    answer = self._send(request)
                except BaseException as error:
                    request = steps.throw(error)
                else:
                    request = steps.send(answer)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]

    def _send(self, request: Request) -> Any:
        if self.pid != os.getpid():  # a fork that shared its parent's connections would read the parent's answers
            self.pid, self.http = os.getpid(), httpx.Client(**self.server.client_options())
        if request.delay:
            time.sleep(request.delay)
        body = _read(request.body) if isinstance(request.body, Path) else request.body
        with (
            ThreadedCalls(self.perform, request) as calls,
            self.server.calling(request) as arguments,
            self.http.stream(**arguments, content=body) as response,
        ):
            reader = Reader(request, response)
            for chunk in response.iter_bytes():
                calls.check()
                for event in reader.feed(chunk):
                    if request.on_event and inspect.iscoroutine(heard := request.on_event(event)):
                        heard.close()
                        raise TypeError("an async on_event needs a brz.AsyncClient")
                    if event.name == "tool_call":
                        calls.start(event)
            return reader.finish()


class AsyncLink:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.clients: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}  # a connection belongs to one loop

    async def perform(self, steps: Operation[T]) -> T:
        try:
            request = next(steps)
            while True:
                try:
                    answer = await self._send(request)
                except BaseException as error:
                    request = steps.throw(error)
                else:
                    request = steps.send(answer)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]

    async def _send(self, request: Request) -> Any:
        loop = asyncio.get_running_loop()
        if not (http := self.clients.get(loop)):
            http = httpx.AsyncClient(**self.server.client_options())
            self.clients = {old: client for old, client in self.clients.items() if not old.is_closed()} | {loop: http}
        if request.delay:
            await asyncio.sleep(request.delay)
        body = _read_async(request.body) if isinstance(request.body, Path) else request.body
        with TaskCalls(self.perform, request) as calls, self.server.calling(request) as arguments:
            async with http.stream(**arguments, content=body) as response:
                reader = Reader(request, response)
                async for chunk in response.aiter_bytes():
                    calls.check()
                    for event in reader.feed(chunk):
                        if request.on_event and inspect.isawaitable(heard := request.on_event(event)):
                            await heard
                        if event.name == "tool_call":
                            calls.start(event)
                return reader.finish()


def _read(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(CHUNK):
            yield chunk


async def _read_async(path: Path) -> AsyncIterator[bytes]:
    async with await anyio.open_file(path, "rb") as file:
        while chunk := await file.read(CHUNK):
            yield chunk


class Blocking:
    _link: BlockingLink


class Async:
    _link: AsyncLink


class operation(Generic[P, T]):
    """Makes a generator of requests a plain method of a Blocking class, and a coroutine method of an Async one."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Operation[T]]) -> None:
        @functools.wraps(steps)
        def blocking(owner: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return owner._link.perform(steps(owner, *args, **kwargs))

        @functools.wraps(steps)
        async def awaitable(owner: Async, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return await owner._link.perform(steps(owner, *args, **kwargs))

        self.blocking, self.awaitable = blocking, awaitable
        # For help() and notebooks, which would show the generator's return type.
        signature = inspect.signature(steps)
        returns = signature.return_annotation.removeprefix("Operation[").removesuffix("]")
        for method in (blocking, awaitable):
            vars(method)["__signature__"] = signature.replace(return_annotation=returns)

    @overload
    def __get__(self, owner: Blocking, kind: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, owner: Async, kind: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, owner: None, kind: type) -> Callable[..., Any]: ...
    def __get__(self, owner: object, kind: type) -> Callable[..., Any]:
        method = self.awaitable if issubclass(kind, Async) else self.blocking
        return method if owner is None else MethodType(method, owner)
