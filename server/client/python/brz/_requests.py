"""What the client asks of the server, with no input or output of its own.

An operation is a generator: it yields each Request, is sent the answer or thrown the Error, and returns its result.
A link (see _links.py) carries it out, blocking or not. So each operation is written once for both clients.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError
from typing_extensions import TypedDict

from . import _files, _tools
from ._errors import Error, TooLargeError, UnavailableError
from ._results import Batch, BatchResult, Event, Info, Turn

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

MAX_WAIT_MS = 60_000  # the most that the server takes
MAX_BATCH_RUNS = 1000
MAX_BATCH_BYTES = 8 << 20  # of runs in one request; a larger run goes alone
SMALL_FILES = 16 << 20  # more than this is checked against the server's limit before it is read


class Input(TypedDict, total=False):
    """What a program is given."""

    stdin: str | bytes
    args: Sequence[str]
    env: Mapping[str, str]
    files: _files.Files
    profile: str | None
    timeout_ms: int | None
    cpu_limit_ms: int | None
    memory_limit_bytes: int | None
    buffered: bool
    truncate_output: bool
    describe: bool


class BatchRun(Input, total=False):
    """One run of a batch."""

    code: str
    expected_stdout: str


class CallOptions(TypedDict, total=False):
    max_wait_ms: int | None
    on_event: Callable[[Event], object] | None


class RunOptions(Input, CallOptions, total=False):
    tools: _tools.Tools
    wait_for_cleanup: bool


class BatchOptions(CallOptions, total=False):
    code: str
    files: _files.Files
    profile: str | None


class GenerateOptions(TypedDict, total=False):
    history: Sequence[Turn]
    files: _files.Files
    profile: str | None
    on_event: Callable[[Event], object] | None


class StepOptions(RunOptions, total=False):
    history: Sequence[Turn]
    max_steps: int


class AskOptions(StepOptions, total=False):
    max_attempts: int
    session: str


@dataclass
class Request:
    method: str
    path: str
    body: _files.Source | None = None
    headers: dict[str, str] = field(default_factory=dict)
    streams: bool = False  # the answer comes as events
    on_event: Callable[[Event], object] | None = None
    tools: Mapping[str, _tools.Tool] = field(default_factory=dict)
    write: Callable[[bytes], object] | None = None  # takes an answer that is raw bytes
    delay: float = 0  # seconds to wait before it is sent


Operation = Generator[Request, Any, T]


def to_json(body: object) -> bytes:
    # Half a surrogate pair becomes a JSON escape, which the server refuses by the field's name.
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def segment(name: str) -> str:
    """Quote one part of a path. Left alone, "." and ".." would lead to another route."""
    return name.replace(".", "%2E") if name in (".", "..") else quote(name, safe="")


def parse(model: type[M], answer: object) -> M:
    try:
        return model.model_validate(answer)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UnavailableError(f"the answer is not brz's: {fault['loc']}: {fault['msg']}; check the URL") from error


def fetch(model: type[M], method: str, path: str, body: object = None) -> Operation[M]:
    return parse(model, (yield Request(method, path, None if body is None else to_json(body))))


def stream(model: type[M], path: str, options: Mapping[str, Any]) -> Operation[M]:
    """Post a program or a task."""
    tools = _tools.wrap(options.get("tools") or ())
    request = _streamed(path, (yield from encode({**options, "tools": tools})))
    request.on_event, request.tools = options.get("on_event"), {tool.name: tool for tool in tools}
    return parse(model, (yield request))


def queued(options: Mapping[str, Any]) -> dict[str, Any]:
    """Wait in the server's deep queue by default, so that many calls at once take turns and are not refused."""
    return {"max_wait_ms": MAX_WAIT_MS, **options}


def encode(options: Mapping[str, Any]) -> Operation[dict[str, Any]]:
    """Turn options into JSON's fields. An unknown one goes as it is: the server takes it, or refuses it by name."""
    body = {name: value for name, value in options.items() if value is not None and name != "on_event"}
    if isinstance(body.get("stdin"), bytes | bytearray):
        body["stdin_base64"] = base64.b64encode(body.pop("stdin")).decode()
    if isinstance(body.get("env"), Mapping):
        body["env"] = dict(body["env"])
    if tools := _tools.wrap(body.pop("tools", ())):
        body["tools"] = list(map(_tools.declare, tools))
    if "files" in body:
        files = _files.gather(body["files"])
        if (size := sum(map(_files.size, files.values()))) > SMALL_FILES:
            info = yield from fetch(Info, "GET", "/v1/info")
            if size > (limit := max(profile.limits.files_bytes for profile in info.profiles)) + (1 << 20):  # main.py
                raise TooLargeError(
                    f"files: they have {size:,} bytes, and no profile takes more than {limit:,}; "
                    "send less, or use a session's put_file"
                )
        body["files"] = [_files.encode(name, source) for name, source in files.items()]
    return body


def batch(runs: Iterable[str | BatchRun], options: Mapping[str, Any]) -> Operation[Batch]:
    """Send the runs in as many requests as they need. Results come as events, so that none loses its output."""
    if isinstance(runs, str | Mapping):
        raise TypeError("a batch takes a list of runs, each code or a dict")
    shared = yield from encode(queued(options))
    listener = options.get("on_event")
    results: list[BatchResult] = []

    def collect(event: Event) -> object:
        if event.name == "run":
            data = dict(event.data)
            if data.pop("index", None) != len(results) - first:
                raise UnavailableError("the batch's results came out of order")
            event = Event("run", {**data, "index": len(results)})
            results.append(parse(BatchResult, data))
        return listener(event) if listener else None

    encoded = []
    for run in runs:  # all of them first, so that a missing file stops the batch before it starts
        encoded.append((yield from encode({"code": run} if isinstance(run, str) else run)))
    cleanup_success = True
    try:
        for group in _groups(encoded):
            first = len(results)
            request = _streamed("/v1/batch", {**shared, "runs": group, "stream_results": True})
            request.on_event = collect
            cleanup_success &= parse(Batch, (yield request)).cleanup_success
            if len(results) != first + len(group):
                raise UnavailableError("the batch ended without all of its results")
    except Error as error:
        error.results = results
        raise
    return Batch(results=results, cleanup_success=cleanup_success)


def _groups(runs: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    start, size = 0, 0
    for index, run in enumerate(runs):
        own = len(to_json(run))
        if index > start and (index - start == MAX_BATCH_RUNS or size + own > MAX_BATCH_BYTES):
            yield runs[start:index]
            start, size = index, 0
        size += own
    if runs:
        yield runs[start:]


def _streamed(path: str, body: dict[str, Any]) -> Request:
    request = Request("POST", path, to_json(body), {"Accept": "text/event-stream"}, streams=True)
    if isinstance(wait := body.get("max_wait_ms"), int) and 0 < wait <= MAX_WAIT_MS:
        request.headers["Brz-Max-Wait-Ms"] = str(wait)
    return request
