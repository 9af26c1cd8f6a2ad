"""Judging programs on tests, in as many requests as that needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from ._errors import Error, UnavailableError
from ._requests import MAX_BATCH_BYTES, Operation, _streamed, parse, queued, to_json
from ._results import Event, Failure, Model, Result

MAX_PROGRAMS, MAX_RUNS = 1000, 100_000  # in one request
TEST_BYTES = 256  # what a test counts for beyond its text, which also bounds their number
CALL_OPTIONS = ("profile", "max_wait_ms", "on_event")


class JudgeTest(TypedDict, total=False):
    """Has stdin and expected_stdout, or else code that runs after the program."""

    stdin: str
    expected_stdout: str
    code: str


class Rules(TypedDict, total=False):
    compare: Literal["lines", "tokens", "exact"]
    tolerance: float | None
    checker: str | None
    stop_on_failure: bool
    timeout_ms: int | None
    cpu_limit_ms: int | None
    memory_limit_bytes: int | None
    buffered: bool


class Problem(Rules, total=False):
    """Some programs, and the tests that each of them must pass."""

    programs: Iterable[str]
    tests: Iterable[JudgeTest]


class JudgeOptions(Rules, total=False):
    profile: str | None
    max_wait_ms: int | None
    on_event: Callable[[Event], object] | None


class TestResult(Model):
    """How a program did on one test. One that was not run has only a verdict."""

    __test__ = False  # pytest would take it for a class of tests

    verdict: str
    status: str | None = Field(None, repr=False)
    duration_ms: float = Field(0, repr=False)
    queued_ms: float = Field(0, repr=False)
    cpu_ms: float = Field(0, repr=False)
    peak_memory_bytes: int = Field(0, repr=False)
    container: str = Field("", repr=False)
    image: str = Field("", repr=False)
    checker_runs: list[dict[str, Any]] = Field([], repr=False)


class Judgement(Model):
    """How one program did. If the checker or brz failed, `passed` is None and `error` says why."""

    passed: bool | None
    tests: list[TestResult]
    failure: Result | None = None
    error: Failure | None = None


class Judgements(Model):
    """A result for each program, in order, problem after problem."""

    results: list[Judgement]
    cleanup_success: bool


def judge(problems: Iterable[Mapping[str, Any]], options: Mapping[str, Any]) -> Operation[Judgements]:
    """The rules among the options serve the problems that give none."""
    call = _given(queued({name: value for name, value in options.items() if name in CALL_OPTIONS}))
    rules = {name: value for name, value in options.items() if name not in CALL_OPTIONS}
    listener = call.pop("on_event", None)
    results: list[Judgement] = []

    def collect(event: Event) -> object:
        if event.name == "judgement":
            data = dict(event.data)
            if data.pop("index", None) != len(results) - first:
                raise UnavailableError("the judgements came out of order")
            event = Event(event.name, {**data, "index": len(results)})
            results.append(parse(Judgement, data))
        return listener(event) if listener else None

    cleanup_success = True
    try:
        for group in _groups([_listed({**rules, **_given(problem)}) for problem in problems]):
            first = len(results)
            body = group[0] if len(group) == 1 else {"problems": group}
            request = _streamed("/v1/judge", {**body, **call, "stream_results": True})
            request.on_event = collect
            cleanup_success &= parse(Judgements, (yield request)).cleanup_success
            if len(results) != first + sum(len(problem["programs"]) for problem in group):
                raise UnavailableError("the judging ended without all of its results")
    except Error as error:
        error.results = results
        raise
    return Judgements(results=results, cleanup_success=cleanup_success)


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _listed(problem: Mapping[str, Any]) -> dict[str, Any]:
    listed = _given(problem)
    for name in ("programs", "tests"):
        if name not in listed or isinstance(listed[name], str | Mapping):
            raise TypeError(f"judge takes a list of {name}")
        listed[name] = list(listed[name])
    return listed


def _groups(problems: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    """Yield each request's problems. One with more programs than fit is in several."""
    group: list[dict[str, Any]] = []
    programs = runs = code_bytes = other_bytes = 0
    for problem in problems:
        tests = len(problem["tests"])
        own_bytes = len(to_json({**problem, "programs": []})) + TEST_BYTES * tests
        for index, code in enumerate(problem["programs"]):
            size, opens = len(to_json(code)), index == 0
            programs, runs, code_bytes = programs + 1, runs + tests, code_bytes + size
            other_bytes += own_bytes if opens else 0
            too_large = code_bytes > MAX_BATCH_BYTES or (opens and other_bytes > MAX_BATCH_BYTES)
            if group and (too_large or programs > MAX_PROGRAMS or runs > MAX_RUNS):
                yield group
                group, opens = [], True
                programs, runs, code_bytes, other_bytes = 1, tests, size, own_bytes
            if opens:
                group.append({**problem, "programs": []})
            group[-1]["programs"].append(code)
    if group:
        yield group
