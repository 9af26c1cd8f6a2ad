"""Answering a program's tool calls while its stream is read."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

import anyio.from_thread

from . import _tools
from ._errors import BusyError, InvalidRequestError, NotFoundError, UnavailableError
from ._requests import Operation, Request, segment, to_json
from ._results import Event

T = TypeVar("T")

MAX_THREADS = 1024  # for one run's tools; the server's limit on calls at once comes first
MAX_BUSY_TRIES = 120
MAX_FAILED_TRIES = 6


class _Calls(ExitStack):
    """The tool calls of one run, which all go on at once. Those still under way at its end are left or cancelled."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.tools = request.tools
        self.failure: BaseException | None = None

    @functools.cached_property
    def threads(self) -> ThreadPoolExecutor:
        threads = ThreadPoolExecutor(MAX_THREADS, "brz-tool")
        self.callback(threads.shutdown, wait=False, cancel_futures=True)
        return threads

    def in_thread(self, function: Callable[[], T]) -> Future[T]:
        return self.threads.submit(contextvars.copy_context().run, function)

    def tool(self, call: Event) -> _tools.Tool:
        if call.data["name"] not in self.tools:
            raise LookupError("there is no such tool")
        return self.tools[call.data["name"]]

    def ended(self, call: Future[None] | asyncio.Task[None]) -> None:
        self.failure = self.failure or (None if call.cancelled() else call.exception())

    def check(self) -> None:
        """End the run if a reply was not delivered, or a tool exited: the program would wait in vain."""
        if self.failure:
            raise self.failure


class ThreadedCalls(_Calls):
    def __init__(self, perform: Callable[[Operation[None]], None], request: Request) -> None:
        super().__init__(request)
        self.perform = perform
        self.lock = threading.Lock()
        self.portal: anyio.from_thread.BlockingPortal | None = None
        self.over = False
        self.callback(self._end)

    def _end(self) -> None:
        with self.lock:
            self.over = True

    def start(self, call: Event) -> None:
        self.in_thread(lambda: self._answer(call)).add_done_callback(self.ended)

    def _answer(self, call: Event) -> None:
        try:
            result = self.tool(call)._call(call.data["arguments"])
            reply = _tools.result_reply(self._wait(result) if inspect.isawaitable(result) else result)
        except Exception as error:
            reply = _tools.error_reply(error)
        self.perform(_reply(call, reply))

    def _wait(self, result: Awaitable[T]) -> T:
        """The run's async tools share one event loop, which starts when the first needs it."""
        with self.lock:
            if self.over:
                raise RuntimeError("the run has ended")
            if not self.portal:
                self.portal = self.enter_context(anyio.from_thread.start_blocking_portal())
                self.callback(self.portal.call, self.portal.stop, True)
        return self.portal.call(lambda: result)


class TaskCalls(_Calls):
    def __init__(self, perform: Callable[[Operation[None]], Awaitable[None]], request: Request) -> None:
        super().__init__(request)
        self.perform = perform
        self.tasks: set[asyncio.Task[None]] = set()
        self.callback(lambda: [task.cancel() for task in self.tasks])

    def start(self, call: Event) -> None:
        task = asyncio.create_task(self._answer(call))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        task.add_done_callback(self.ended)

    async def _answer(self, call: Event) -> None:
        try:
            tool = self.tool(call)
            run = functools.partial(tool._call, call.data["arguments"])
            result = run() if tool._is_async else await asyncio.wrap_future(self.in_thread(run))
            reply = _tools.result_reply(await result if inspect.isawaitable(result) else result)
        except Exception as error:
            reply = _tools.error_reply(error)
        await self.perform(_reply(call, reply))


def _reply(call: Event, reply: dict[str, Any]) -> Operation[None]:
    path = f"/v1/tool-calls/{segment(call.data['id'])}"
    with suppress(NotFoundError):  # the program has stopped waiting
        try:
            yield from _deliver(Request("POST", path, to_json(reply)))
        except InvalidRequestError as error:
            yield from _deliver(Request("POST", path, to_json({"error": f"the tool's reply was refused: {error}"})))


def _deliver(reply: Request) -> Operation[None]:
    """The tool has done its work, so its reply waits out a busy server or a lost connection.

    If a lost try did arrive, the next finds no call, and so changes nothing.
    """
    failures = 0
    for _ in range(MAX_BUSY_TRIES - 1):
        try:
            yield reply
            return
        except BusyError as error:
            reply.delay = 1 if error.retry_after is None else error.retry_after
        except UnavailableError as error:
            if (failures := failures + 1) == MAX_FAILED_TRIES:
                raise
            reply.delay = failures / 10 if error.retry_after is None else error.retry_after
    yield reply
