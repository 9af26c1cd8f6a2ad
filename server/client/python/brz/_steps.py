"""What the adapters share: a session in which an agent's steps exchange Python values with the host's functions."""

from __future__ import annotations

import ast
import asyncio
import inspect
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from typing import Any

from . import _values
from ._client import Client
from ._errors import Error, InvalidRequestError
from ._links import BlockingLink
from ._results import Result
from ._session import Session
from ._tools import Tool

Function = Callable[..., Any]

MAX_FAILURE = 16_000  # characters of a traceback, which goes into the model's context
VARIABLES_FILE = "/work/.brz-variables"
# A call travels as one text, so that no server on the way reads its numbers or limits its shape.
PARAMETERS = {"type": "object", "properties": {"call": {"type": "string"}}, "required": ["call"]}
SOURCES = [resources.files("brz").joinpath(name).read_text("utf-8") for name in ("_values.py", "_inside.py")]


@dataclass
class Step:
    result: Result
    answers: list[object]  # what the final function returned, each time that it was called

    @property
    def printed(self) -> str:
        """The output, without the traceback that `failure` has."""
        exception = self.result.exception
        return self.result.stdout + self.result.stderr.removesuffix(exception.traceback if exception else "")

    @property
    def value(self) -> object:
        """The last expression's value if its repr is a literal, and else that repr."""
        with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return ast.literal_eval(self.result.value or "None")
        return self.result.value

    @property
    def failure(self) -> str:
        """What went wrong, for the model to read."""
        result = self.result
        if result.status == "error":
            cause = result.exception.traceback if result.exception else f"The code exited with {result.exit_code}."
        elif result.ok:
            cause = ""
        else:
            limit = {"timeout": "time", "memory_limit": "memory", "output_limit": "output"}.get(result.status)
            cause = f"The code was stopped at its {limit} limit." if limit else f"The code was killed: {result.signal}."
        if len(cause) > MAX_FAILURE:
            cause = f"{cause[: MAX_FAILURE // 2]}\n[...]\n{cause[-MAX_FAILURE // 2 :]}"
        return "\n".join(filter(None, [cause.rstrip(), result.hint]))


class Steps:
    """The session opens at the first step. It ends on `close()`, when nothing refers to it, or when Python ends."""

    def __init__(self, client: Client, profile: str | None) -> None:
        if not isinstance(client, Client):
            raise TypeError(f"the framework's calls block, so it needs a brz.Client, not {type(client).__name__}")
        self.client, self.profile = client, profile
        self.session: Session | None = None
        self.abandon: Callable[[], object] = lambda: None
        self.defined: dict[str, str] = {}  # the last step's tools, whose names the code may have given to variables

    def open(self) -> Session:
        if not self.session:
            self.session = self.client.session(profile=self.profile)
            self.abandon = weakref.finalize(self, _abandon, self.session, os.getpid())
        return self.session

    def close(self) -> None:
        self.abandon()
        self.session = None

    def prepare(self, variables: Mapping[str, object], tools: Sequence[dict[str, Any]] = ()) -> None:
        session = self.open()
        if variables:
            session.put_file(VARIABLES_FILE, _values.dumps(dict(variables)))
        prepared = session.run(_preparation(tools, VARIABLES_FILE if variables else ""))
        if not prepared.ok:
            raise InvalidRequestError(f"the variables do not load in this profile:\n{Step(prepared, []).failure}")

    def run(self, code: str, variables: Mapping[str, object], functions: Mapping[str, Function], final: str) -> Step:
        """Run one step. A call of the function named `final` ends it."""
        session, answers = self.open(), list[object]()
        tools, inside = [], list[dict[str, Any]]()
        for number, (name, function) in enumerate(functions.items()):
            declared = f"brz_{name if name.isascii() else number}"
            call = _host_side(function, answers.append if name == final else None)
            tools.append(Tool(call, name=declared, description="", parameters=PARAMETERS))
            doc = getattr(function, "description", None) or inspect.getdoc(function) or ""
            ends = name == final
            replaces = ends or self.defined.get(name) != declared
            inside.append({"name": name, "declared": declared, "doc": str(doc), "ends": ends, "replaces": replaces})
        self.prepare(variables, inside)
        self.defined = {tool["name"]: tool["declared"] for tool in inside}
        return Step(session.run(code if code.strip() else "pass", tools=tools, truncate_output=True), answers)


def _preparation(tools: Sequence[dict[str, Any]], variables_file: str) -> str:
    """Write a cell that calls _inside.prepare, and leaves no names of its own behind."""
    program = (
        f"values, inside = {{}}, {{}}\n"
        f"exec(compile({SOURCES[0]!r}, '<brz>', 'exec'), values)\n"
        f"exec(compile({SOURCES[1]!r}, '<brz>', 'exec'), inside)\n"
        f"inside['prepare'](values, {tools!r}, {variables_file!r})"
    )
    return f"__import__('builtins').exec({program!r}, {{}})"


def _host_side(function: Function, keep: Callable[[object], None] | None) -> Function:
    def answer(call: str) -> str:
        args, keywords = _values.loads(call)
        result = function(*args, **keywords)
        if inspect.iscoroutine(result):  # the frameworks' programs do not await, and this thread has no loop
            result = asyncio.run(result)
        return _values.dumps(keep(result) if keep else result)

    return answer


def _abandon(session: Session, owner: int) -> None:
    if os.getpid() == owner:
        # The garbage collector may call this while this very thread holds the lock of the client's connections.
        link = BlockingLink(session._link.server)
        with link.http, suppress(Error):  # a session that cannot be reached expires by itself
            link.perform(session._close())
