"""A DSPy interpreter: `dspy.RLM(signature, interpreter_factory=lambda: brz.dspy.Interpreter(client))`."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable
from typing import Any

from dspy.primitives.code_interpreter import CodeExecutionError, CodeInterpreterError, FinalOutput
from typing_extensions import Self

from ._client import Client
from ._errors import Error
from ._steps import Step, Steps
from ._tools import to_plain

__all__ = ["Interpreter"]

_MAX_VALUE = 1 << 16  # where the server cuts a repr
_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")


class Interpreter:
    """Runs DSPy's code in a session. Its tools run here, on the host."""

    def __init__(
        self,
        client: Client,
        *,
        profile: str | None = None,
        tools: dict[str, Callable[..., Any]] | None = None,
        output_fields: list[dict[str, Any]] | None = None,
    ) -> None:
        self.tools = dict(tools or {})  # DSPy's modules change this and the next between calls
        self.output_fields = output_fields
        self._steps = Steps(client, profile)
        self._ended = False

    def start(self) -> None:
        """Open the session, unless it is open."""
        if self._ended:
            raise CodeInterpreterError("the interpreter has ended; make a new one")
        try:
            self._steps.open()
        except Error as error:
            raise CodeInterpreterError(str(error)) from error

    def execute(self, code: str, variables: dict[str, Any] | None = None) -> Any:
        """Return a FinalOutput after SUBMIT; or else the last expression's value, or else what was printed."""
        step = self._run(code, variables or {}, "SUBMIT", self._submit)
        if step.answers:
            return FinalOutput(step.answers[0])
        if step.result.state_lost:  # DSPy wants no silent restart
            self.shutdown()
            raise CodeInterpreterError(f"the interpreter and its variables are gone. {step.failure}")
        if not step.result.ok:
            is_syntax = step.result.exception and step.result.exception.name in _SYNTAX_ERRORS
            raise (SyntaxError if is_syntax else CodeExecutionError)(step.printed + step.failure)
        if step.result.value is None:
            return step.printed.rstrip("\n") or None
        value = step.value
        if len(step.result.value) > _MAX_VALUE:  # dspy.Flex reads its outputs from the value, so fetch it whole
            whole = self._run("_brz_whole(_)", {}, "_brz_whole", lambda value: value).answers
            if whole and repr(whole[0]).startswith(step.result.value[:_MAX_VALUE]):  # else the code has its own `_`
                value = whole[0]
        try:
            json.dumps(value)  # as DSPy's modules will
        except (TypeError, ValueError):
            return step.result.value
        return value

    __call__ = execute

    def shutdown(self) -> None:
        """End the session for good."""
        self._ended = True
        self._steps.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()

    def _run(self, code: str, variables: dict[str, Any], final: str, keep: Callable[..., object]) -> Step:
        self.start()
        try:
            functions = {name: _by_keyword(tool) for name, tool in self.tools.items()} | {final: keep}
            if unusable := [name for name in variables if not name.isidentifier() or name in functions]:
                raise TypeError(f"{unusable[0]!r} cannot name a variable: it is no Python name, or is a tool's")
            return self._steps.run(code, variables, functions, final)
        except TypeError as error:
            raise CodeInterpreterError(str(error)) from error
        except Error as error:
            self.shutdown()
            raise CodeInterpreterError(str(error)) from error

    def _submit(self, /, *args: object, **keywords: object) -> object:
        """End the task with its outputs."""
        names = [field["name"] for field in self.output_fields or [{"name": "output"}]]
        if len(args) > len(names) or set(names[len(args) :]) != keywords.keys():
            raise TypeError(f"call it as SUBMIT({', '.join(names)})")
        return to_plain(dict(zip(names, args, strict=False)) | keywords)


def _by_keyword(tool: Callable[..., Any]) -> Callable[..., Any]:
    """DSPy's tools show their function's signature but take only keywords, and programs pass positionals too."""

    @functools.wraps(tool)
    def call(*args: object, **keywords: object) -> object:
        if not args:
            return tool(**keywords)
        signature = inspect.signature(tool)
        given = signature.bind_partial(*args).arguments
        if any(signature.parameters[name].kind is not inspect.Parameter.POSITIONAL_OR_KEYWORD for name in given):
            return tool(*args, **keywords)
        return tool(**given, **keywords)

    return call
