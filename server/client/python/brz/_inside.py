"""The adapters' part in the sandbox, which runs before each step. It is sent as text, and never imported here."""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Callable
from typing import Any


def prepare(values: dict[str, Any], tools: list[dict[str, Any]], variables_file: str) -> None:
    """Give the step its variables and its tools. `values` has the names of _values.py."""
    main = vars(sys.modules["__main__"])
    if variables_file:
        with open(variables_file, "rb") as file:
            os.remove(variables_file)
            main.update(values["loads"](file.read()))
    for tool in tools:
        if tool.pop("replaces") or tool["name"] not in main:
            main[tool["name"]] = _function(values, **tool)


def _function(values: dict[str, Any], name: str, declared: str, doc: str, ends: bool) -> Callable[..., object]:
    def call(*args: object, **keywords: object) -> object:
        try:
            result = values["loads"](getattr(builtins, declared)(call=values["dumps"]([args, keywords])))
        except Exception as error:
            error.__traceback__ = None  # the model has no use for these frames
            raise
        if ends:
            raise SystemExit(0)  # it ends the cell, keeps the session, and passes through `except Exception`
        return result

    call.__name__ = call.__qualname__ = name
    call.__doc__ = doc
    return call
