"""The one event loop on which a session's cells await.

It runs only during a cell that awaits, so that `asyncio.run` works in any other.
"""

from __future__ import annotations

from _thread import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Coroutine
    from typing import Any

CANCEL_GRACE = 0.5  # half of what the supervisor gives an interrupted cell


class Loop:
    def __init__(self) -> None:
        self.asyncio: Any = None  # until a cell imports it
        self.loop: Any = None
        self.thread = get_ident()

    def adapt(self, asyncio: Any) -> None:
        """Let a cell that does not await start a task, for a later one to await."""
        import functools

        self.asyncio, real = asyncio, asyncio.create_task

        @functools.wraps(real)
        def create_task(coro: Any, **options: Any) -> Any:
            if asyncio._get_running_loop() or get_ident() != self.thread:
                return real(coro, **options)
            return self.get().create_task(coro, **options)

        asyncio.create_task = create_task
        asyncio.set_event_loop(self.get())

    def get(self) -> Any:
        if self.loop is None or self.loop.is_closed():
            self.loop = self.asyncio.new_event_loop()
        return self.loop

    def make_current(self) -> None:
        """Be the thread's loop again after `asyncio.run` has left it none, or a cell has closed it."""
        if self.asyncio is None:
            return
        try:
            if not self.asyncio.get_event_loop().is_closed():
                return
        except RuntimeError:
            pass
        self.asyncio.set_event_loop(self.get())

    def run(self, cell: Coroutine[Any, Any, Any]) -> Any:
        """Return the cell's result. If something else ends the wait, the cell is cancelled and never goes on."""
        import asyncio
        import contextvars

        self.asyncio = asyncio
        outcome: dict[str, Any] = {}

        async def settle() -> None:
            try:
                outcome["result"] = await cell
            except BaseException as error:
                outcome["error"] = error
            outcome["context"] = contextvars.copy_context()

        loop = self.get()
        task = loop.create_task(settle())
        task.add_done_callback(lambda _: loop.stop())
        try:
            while not task.done():
                loop.run_forever()
        except BaseException as interrupt:
            task.cancel()
            timer = loop.call_later(CANCEL_GRACE, loop.stop)
            loop.run_forever()
            timer.cancel()
            if "error" in outcome:
                raise interrupt.with_traceback(outcome["error"].__traceback__) from None  # where the cell was waiting
            raise
        finally:
            loop.call_soon(loop.stop)  # use up any stop that is still due, which would end a cell's own run of the loop
            loop.run_forever()
            for variable, value in outcome.get("context", {}).items():  # such as decimal's precision
                variable.set(value)
        if "error" in outcome:
            raise outcome["error"]
        return outcome.get("result")
