"""The caller's functions as tools: their declarations, and the replies to a program's calls."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import pydantic
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python


class Tool:
    """A function that a program may call. Wrap one in a Tool only to change what is read from it.

    The name and the description are the function's name and docstring. Its signature gives `parameters`, a JSON
    Schema, and arguments are converted to its annotations; with a schema of your own they arrive as plain JSON.
    The program must await the tool if `awaited` is true, as it is for an `async def`.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        parameters: dict[str, Any] | None = None,
        awaited: bool | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"a tool must be a function or a brz.Tool, not {type(function).__name__}")
        named = function.func if isinstance(function, functools.partial) else function
        self.function = function
        self.name: str = name or getattr(named, "__name__", "")
        if not self.name.isidentifier():
            raise TypeError(f"the tool {function!r} needs a Python name: pass brz.Tool(function, name=...)")
        self.description = inspect.getdoc(named) or "" if description is None else description
        self._is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
        self.awaited = self._is_async if awaited is None else awaited
        self._signature = _Signature(self.name, function) if parameters is None else None
        self.parameters = self._signature.schema if self._signature else parameters

    def _call(self, arguments: dict[str, Any]) -> Any:
        positional, keywords = self._signature.convert(arguments) if self._signature else ([], arguments)
        return self.function(*positional, **keywords)


Tools = Iterable[Callable[..., Any] | Tool]


def wrap(tools: Tools) -> list[Tool]:
    return [tool if isinstance(tool, Tool) else Tool(tool) for tool in tools]


def declare(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters, "async": tool.awaited}


def to_plain(value: object) -> Any:
    """Convert to JSON's types. What they cannot hold is an error, and never turns into null or a repr."""
    return to_jsonable_python(value, fallback=_from_numpy)


def result_reply(result: object) -> dict[str, Any]:
    plain = to_plain(result)
    json.dumps(plain, allow_nan=False)  # JSON has no NaN
    return {"result": plain}


def error_reply(error: BaseException) -> dict[str, Any]:
    if isinstance(error, _ArgumentError):
        return {"error": str(error)}
    return {"error": f"{type(error).__name__}: {error}"}


def _from_numpy(value: Any) -> Any:
    kind = type(value)
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {kind.__name__} is not JSON; convert it to text, numbers, lists or dicts")
    if hasattr(value, "to_dict"):
        raise TypeError(f"a {kind.__name__} is not JSON; use to_dict() to keep its labels, or tolist() to drop them")
    if kind.__module__.startswith("numpy") and value.dtype.kind in "mM":  # tolist() may give bare nanoseconds
        raise TypeError(f"numpy's {value.dtype} is not JSON; convert it with astype(str)")
    return value.tolist()


class _ArgumentError(Exception):
    """The program's arguments do not fit the function's annotations."""


class _Schema(GenerateJsonSchema):
    """Leaves out the titles, which repeat the names, and the warning for a default that is not JSON."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class _Signature:
    """A function's parameters as a pydantic model, whose fields go by number since a parameter may have any name."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        try:
            parameters = inspect.signature(function, eval_str=True).parameters.values()
            # What a partial has fixed, such as the user to act for, is not for the program to see or change.
            self.fixed = set(function.keywords if isinstance(function, functools.partial) else ())
            named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
            self.fields = {f"field{i}": p for i, p in enumerate(named) if p.name not in self.fixed}
            takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
            config = pydantic.ConfigDict(extra="allow" if takes_any else "forbid")
            fields: dict[str, Any] = {field: _field(p) for field, p in self.fields.items()}
            self.model = pydantic.create_model(name, __config__=config, **fields)
            self.schema = self.model.model_json_schema(schema_generator=_Schema)
        except (NameError, ValueError, pydantic.PydanticUserError) as error:
            reason = str(error).partition("\n")[0].partition(". ")[0]
            raise TypeError(
                f"the signature of the tool {name} has no JSON Schema ({reason}); annotate it with types that JSON "
                "can hold and that its module defines, or pass brz.Tool(function, parameters=...)"
            ) from error
        del self.schema["title"]

    def convert(self, arguments: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        try:
            given = self.model.model_validate(arguments)
        except pydantic.ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise _ArgumentError("; ".join(faults)) from None
        positional, keywords = [], dict(given.model_extra or {})
        if fixed := self.fixed & keywords.keys():
            raise _ArgumentError(f"{min(fixed)}: this argument cannot be given")
        for field, parameter in self.fields.items():
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(vars(given)[field])
            elif parameter.name in arguments or isinstance(parameter.default, FieldInfo):
                keywords[parameter.name] = vars(given)[field]
        return positional, keywords


def _field(parameter: inspect.Parameter) -> tuple[Any, Any]:
    annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
    default = ... if parameter.default is parameter.empty else parameter.default
    return Annotated[annotation, pydantic.Field(alias=parameter.name)], default
