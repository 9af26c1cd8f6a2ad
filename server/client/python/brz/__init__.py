"""Run Python in Blast Radius Zero's locked containers.

    with brz.Client() as client:
        print(client.run("print(6 * 7)").stdout)

A program that fails is a Result. An Error means that brz could not run it.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from ._client import AsyncClient, Client
from ._errors import (
    BusyError,
    Error,
    InvalidRequestError,
    ModelError,
    NotConfiguredError,
    NotFoundError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
)
from ._judge import Judgement, Judgements, JudgeTest, Problem
from ._requests import BatchRun
from ._results import Answer, Batch, BatchResult, Draft, Event, File, Info, Result, SessionInfo
from ._session import AsyncSession, Session
from ._tools import Tool

__all__ = [
    "Answer",
    "AsyncClient",
    "AsyncSession",
    "Batch",
    "BatchResult",
    "BatchRun",
    "BusyError",
    "Client",
    "Draft",
    "Error",
    "Event",
    "File",
    "Info",
    "InvalidRequestError",
    "JudgeTest",
    "Judgement",
    "Judgements",
    "ModelError",
    "NotConfiguredError",
    "NotFoundError",
    "Problem",
    "Result",
    "Session",
    "SessionInfo",
    "TooLargeError",
    "Tool",
    "UnauthorizedError",
    "UnavailableError",
]

if TYPE_CHECKING:
    from . import dspy as dspy
    from . import smolagents as smolagents
else:

    def __getattr__(name: str) -> ModuleType:
        """Import an adapter on first use, since its framework is optional and slow to load."""
        if name not in ("dspy", "smolagents"):
            raise AttributeError(f"module 'brz' has no attribute {name!r}")
        return importlib.import_module(f".{name}", __name__)
