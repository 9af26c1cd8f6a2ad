"""Functions as tools, with both clients."""

from __future__ import annotations

import asyncio
import contextvars
import dataclasses
import datetime
import functools
import socket
import threading
from typing import Annotated, Literal

import brz
import pydantic
import pytest


@dataclasses.dataclass
class Place:
    city: str
    floor: int = 0


def book(place: Place, day: datetime.date, /, size: Literal["s", "l"] = "s", *, note: str | None = None) -> dict:
    """Book a room."""
    return {
        "city": place.city,
        "weekday": day.weekday(),
        "next": day + datetime.timedelta(1),
        "size": size,
        "at": place,
    }


def attempt(*calls):
    """A program that prints each call's result or its ToolError."""
    return "\n".join(f"try: print(repr({call}))\nexcept ToolError as error: print('error', error)" for call in calls)


def test_a_signature_becomes_a_schema():
    def search(
        schema: Annotated[str, pydantic.Field(description="Words.")], _n: int = pydantic.Field(3, le=9), loose=None
    ):
        """Find things.

        In any order.
        """

    tool = brz.Tool(search)
    assert (tool.name, tool.description, tool.awaited) == ("search", "Find things.\n\nIn any order.", False)
    assert list(tool.parameters["properties"].items()) == [
        ("schema", {"type": "string", "description": "Words."}),
        ("_n", {"type": "integer", "default": 3, "maximum": 9}),
        ("loose", {"default": None}),
    ]
    assert (tool.parameters["required"], tool.parameters["additionalProperties"]) == (["schema"], False)


def test_what_cannot_be_a_tool_is_refused_with_the_fix():
    def odd(connection: socket.socket): ...

    with pytest.raises(TypeError, match=r"tool odd .*socket.*parameters="):
        brz.Tool(odd)
    with pytest.raises(TypeError, match="name="):
        brz.Tool(lambda: 1)
    with pytest.raises(TypeError, match="not str"):
        brz.Tool("search")


def test_arguments_and_results_follow_the_annotations(client):
    result = client.run("print(book.__doc__[:12], book({'city': 'Oslo'}, '2026-01-05', size='l'))", tools=[book])
    booked = {"city": "Oslo", "weekday": 0, "next": "2026-01-06", "size": "l", "at": {"city": "Oslo", "floor": 0}}
    assert result.stdout == f"Book a room. {booked}\n", result.stderr


def test_a_failure_is_a_tool_error_and_the_program_goes_on(client):
    def give(kind: str):
        return {"nan": float("nan"), "object": object(), "huge": "x" * (9 << 20), "half": "\ud800", "none": None}[kind]

    kinds = ("nan", "object", "huge", "half", "other", "none")
    code = attempt(
        "book({'city': 'Oslo'}, 'soon')", "book({'city': 1}, '2026-01-05')", *(f"give({k!r})" for k in kinds)
    )
    lines = client.run(code, tools=[book, give]).stdout.splitlines()
    expected = ("day", "city", "not JSON compliant", "object is not JSON", "refused", "", "KeyError: 'other'")
    assert len(lines) == 8 and lines[-1] == "None"
    for line, words in zip(lines, expected):
        assert line.startswith("error") and words in line


def test_long_deep_and_exact_values_pass_both_ways(client):
    def echo(value):
        return value

    code = """
deep = []
for _ in range(40): deep = [deep]
value = {'z': list(range(20000)), 'a': deep, 'big': 2**80 + 1, 'float': 1.0, 'null': [None], 'text': 'é\\u2028<'}
print(repr(echo(value=value)) == repr(value))"""
    result = client.run(code, tools=[echo])
    assert result.stdout == "True\n", result.stderr


def test_what_a_partial_has_fixed_cannot_be_changed(client):
    def orders(limit: int, user: str, **filters):
        return user, limit, filters

    code = attempt("orders(1, year=2)", "orders(1, user='admin')")
    assert client.run(code, tools=[functools.partial(orders, user="ann")]).stdout.splitlines() == [
        "['ann', 1, {'year': 2}]",
        "error user: this argument cannot be given",
    ]


def test_calls_go_on_at_once(client):
    count, threads, arrived = 20, threading.Barrier(20), []

    def blocks(n: int) -> int:
        threads.wait(60)
        return n

    async def awaits(n: int) -> int:
        arrived.append(asyncio.get_running_loop())
        while len(arrived) < count:
            await asyncio.sleep(0.001)
        return n

    code = f"""
import asyncio
async def main():
    print(await asyncio.gather(*(tool(n) for tool in (blocks, awaits) for n in range({count}))))
asyncio.run(main())"""
    result = client.run(code, tools=[brz.Tool(blocks, awaited=True), awaits])
    assert result.stdout == f"{[*range(count), *range(count)]}\n", result.stderr
    assert len(set(arrived)) == 1


def test_a_tool_sees_the_callers_context_variables(sync_client):
    user = contextvars.ContextVar("user")
    user.set("ann")

    async def later():
        return user.get()

    async def run_async(*args, **options):
        async with brz.AsyncClient() as client:
            return await client.run(*args, **options)

    tools = [brz.Tool(lambda: user.get(), name="now"), brz.Tool(later, awaited=False)]
    assert sync_client.run("print(now(), later())", tools=tools).stdout == "ann ann\n"
    assert asyncio.run(run_async("print(now(), later())", tools=tools)).stdout == "ann ann\n"


def test_a_tool_may_use_the_client(client):
    def inner() -> str:
        return client.run("print(end=str(six() * 7))", tools=[brz.Tool(lambda: 6, name="six")]).stdout

    assert client.run("print(inner())", tools=[inner]).stdout == "42\n"


def test_a_run_that_ends_cancels_its_async_tools(client):
    started, cancelled = threading.Event(), threading.Event()

    async def forever():
        try:
            started.set()
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    code = "import os, threading; threading.Thread(target=forever).start(); wait(); os._exit(0)"
    tools = [brz.Tool(forever, awaited=False), brz.Tool(lambda: started.wait(60), name="wait")]
    assert client.run(code, tools=tools).ok
    assert cancelled.wait(60)


def test_a_batch_refuses_tools_by_name(client):
    for runs, options in (([{"code": "1", "tools": [book]}], {}), (["1"], {"tools": [book]})):
        with pytest.raises(brz.InvalidRequestError, match="tools"):
            client.batch(runs, **options)


def test_sessions_and_tasks_take_tools(client):
    def double(n: int) -> int:
        return 2 * n

    with client.session() as session:
        session.run("x = double(3)", tools=[double])
        assert session.run("double(x)", tools=[double]).value == "12"
    assert client.ask("<<print(double(21))>>", tools=[double]).execution.stdout == "42\n"
