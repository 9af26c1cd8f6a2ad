"""What the server sends, under the JSON's field names."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_serializer, field_validator
from typing_extensions import TypedDict

from . import _display


class Model(BaseModel):
    """A field that a later server adds becomes an attribute too."""

    model_config = ConfigDict(extra="allow", defer_build=True)


@dataclass(frozen=True)
class Event:
    """One event of a stream, such as stdout, stderr, exit, code, attempt or run."""

    name: str
    data: dict[str, Any]

    @property
    def text(self) -> str:
        """A piece of output or of the model's code. It is empty in the other events."""
        return str(self.data.get("text", ""))


class File(Model):
    """A file that a program made or changed."""

    name: str
    encoding: str = Field("utf8", repr=False)  # how it travelled; the content is decoded already
    content: bytes = Field(repr=False)
    size: int = 0
    media_type: str = ""

    @property
    def text(self) -> str:
        return self.content.decode()

    @field_validator("content", mode="before")
    @classmethod
    def _decode(cls, content: object, info: ValidationInfo) -> object:
        encoded = isinstance(content, str) and info.data.get("encoding") == "base64"
        return base64.b64decode(str(content), validate=True) if encoded else content

    @field_serializer("content", when_used="json")
    def _encode(self, content: bytes) -> str:
        return (base64.b64encode(content) if self.encoding == "base64" else content).decode()


class ProgramException(Model):
    """The exception that ended a program."""

    name: str
    message: str = ""
    traceback: str = ""


class Output(Model):
    """Something that a session's call displayed, by media type. Binary types are base64."""

    main: bool = False
    data: dict[str, Any] = Field(repr=False)


class Failure(Model):
    """Why brz could not make a batch's run, or a task's next attempt."""

    code: str
    message: str
    field: str = ""


class Execution(Model):
    """The fields that a Result and a BatchResult share."""

    status: str | None = None
    stdout: str = ""
    stderr: str = ""
    stdout_base64: str = ""
    stderr_base64: str = ""
    exit_code: int | None = None
    signal: str | None = None
    exception: ProgramException | None = None
    completed: bool = False
    timed_out: bool = False
    cpu_limited: bool = False
    oom_killed: bool = False
    output_limited: bool = False
    cleanup_success: bool | None = None
    container: str = ""
    image: str = ""
    duration_ms: float = 0
    queued_ms: float = 0
    cpu_ms: float = 0
    peak_memory_bytes: int = 0
    files: list[File] = []
    files_omitted: list[str] = []
    hint: str = ""
    containment: dict[str, Any] | None = None  # only with `describe`
    value: str | None = None  # this and the next three come from a session
    outputs: list[Output] = []
    state_lost: bool = False
    cell: int = 0

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def stdout_bytes(self) -> bytes:
        """The exact output, even where it is not UTF-8."""
        return base64.b64decode(self.stdout_base64) or self.stdout.encode()

    @property
    def stderr_bytes(self) -> bytes:
        return base64.b64decode(self.stderr_base64) or self.stderr.encode()

    def file(self, name: str) -> File:
        """Find a returned file by its name."""
        for file in self.files:
            if file.name == name:
                return file
        reason = "is over a limit" if name in self.files_omitted else "was not made or changed"
        raise KeyError(f"{name} {reason}; the result has {[file.name for file in self.files]}")

    def __repr_args__(self) -> list[tuple[str | None, Any]]:
        shown = ("status", "passed", "error", "stdout", "stderr", "value", "files", "state_lost", "hint")
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        return [(name, value) for name, value in self if name in shown and value != defaults.get(name)]

    def _repr_html_(self) -> str:
        return _display.execution(self)


class Result(Execution):
    """How a program ended, and what it left."""

    status: str = Field()


class BatchResult(Execution):
    """A result, with `passed` if an output was expected. A run that brz could not make has only `error`."""

    passed: bool | None = None
    error: Failure | None = None


class Batch(Model):
    """A batch's results, in the order of its runs."""

    results: list[BatchResult]
    cleanup_success: bool

    def _repr_html_(self) -> str:
        return _display.batch(self)


class Usage(Model):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0


class Draft(Model):
    """Code that the model wrote."""

    generated_code: str
    model: str
    usage: Usage
    file_notes: str = ""


class Attempt(Model):
    attempt: int
    generated_code: str
    execution: Result
    text: str = ""  # of a step: the model's words before the code
    output: str = ""  # of a step: what the model was shown of the result


class Turn(TypedDict, total=False):
    """An earlier task, or one of its steps."""

    prompt: str
    code: str
    output: str
    answer: str


class Answer(Draft):
    """A task's last code and its result. `error` says why no further attempt could be made.

    With max_steps it has `answer`, and `attempts` are the steps. If there were none, `execution` is None.
    """

    answer: str | None = None
    warning: str = ""  # show it with the answer
    computed: bool | None = None  # a step ended with the status ok
    out_of_steps: bool = Field(False, repr=False)
    state_lost: bool = Field(False, repr=False)
    cleanup_success: bool | None = None  # of the task's own session
    execution: Result | None
    attempts: list[Attempt] = Field(repr=False)
    replies: int = 0
    error: Failure | None = None

    @property
    def files(self) -> list[File]:
        """The files that came back: the last attempt's, or with max_steps each as the last step to write it left it."""
        latest: dict[str, File | None] = {}
        for attempt in self.attempts[-1:] if self.answer is None else self.attempts:
            latest |= {file.name: file for file in attempt.execution.files}
            latest |= dict.fromkeys(attempt.execution.files_omitted)
        return [file for file in latest.values() if file]

    def turns(self, prompt: str) -> list[Turn]:
        """What a task with max_steps adds to the history of the next."""
        turns = [Turn(code=step.generated_code, output=step.output) for step in self.attempts] or [Turn()]
        turns[0]["prompt"], turns[-1]["answer"] = prompt, self.answer or ""
        return turns

    def _repr_html_(self) -> str:
        return _display.answer(self) if self.answer is None else _display.steps(self)


class SessionInfo(Model):
    id: str
    profile: str = ""
    expires_at: datetime


class FileInfo(Model):
    name: str
    size: int


class Limits(Model):
    memory_bytes: int
    cpus: float
    processes: int
    timeout_ms: int
    output_bytes: int
    stdin_bytes: int = 8 << 20  # an older server does not say
    files_bytes: int
    work_bytes: int
    tmp_bytes: int
    shm_bytes: int
    stack_bytes: int | None = None


class Profile(Model):
    name: str
    image: str
    packages: list[str]
    preload: list[str]
    command: list[str]
    limits: Limits


class Info(Model):
    """A server, and its profiles with the default one first."""

    version: str
    model: str | None
    runtime: str
    shared_kernel: bool
    concurrency: int
    profiles: list[Profile]
