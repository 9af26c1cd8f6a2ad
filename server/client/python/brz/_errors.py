"""The ways in which brz can refuse or fail a request."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._results import Failure


class Error(Exception):
    """brz could not do what was asked. A program that fails is a Result, not an Error."""

    code: str = ""  # the server's, such as "rate_limited"; empty if the error did not come from brz's server
    field: str = ""  # the part of the request at fault, if one is
    request_id: str = ""  # finds the request in the server's log
    retry_after: float | None = None  # seconds
    cleanup_success: bool | None = None  # of a task that had opened a session: whether that is known to be gone
    results: Sequence[Any] = ()  # of a batch or a judging: those that had arrived


class InvalidRequestError(Error):
    """A field of the request is wrong."""


class TooLargeError(InvalidRequestError):
    """A size or a count is over its limit."""


class UnauthorizedError(Error):
    """The key is missing or wrong."""


class NotFoundError(Error):
    """There is no such session, file or route."""


class BusyError(Error):
    """There was no room in time, or the key met one of its limits. Nothing ran."""


class NotConfiguredError(Error):
    """The server has no model."""


class ModelError(Error):
    """The model gave no code."""


class UnavailableError(Error):
    """The server or its sandbox cannot be reached, or broke off. The program may have run."""


_BY_CODE: dict[str, type[Error]] = {
    "invalid_request": InvalidRequestError,
    "too_large": TooLargeError,
    "unauthorized": UnauthorizedError,
    "not_found": NotFoundError,
    "busy": BusyError,
    "rate_limited": BusyError,
    "not_configured": NotConfiguredError,
    "inference_failed": ModelError,
    "reply_truncated": ModelError,
    "no_code": ModelError,
    "unavailable": UnavailableError,
    "internal": UnavailableError,
}


def error_of(failure: Failure) -> Error:
    error = _BY_CODE.get(failure.code, Error)(failure.message)
    error.code, error.field = failure.code, failure.field
    return error
