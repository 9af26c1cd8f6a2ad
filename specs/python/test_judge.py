"""Judging, with both clients."""

import brz
import pytest
from brz import _judge

HALVES = [{"stdin": "1", "expected_stdout": "0.5"}, {"stdin": "4", "expected_stdout": "2"}]


def test_programs_are_judged_on_tests(client):
    heard = []
    judged = client.judge(
        ["print(int(input()) / 2)", "print(int(input()) // 2)"],
        HALVES,
        compare="tokens",
        tolerance=1e-6,
        checker=None,
        on_event=lambda event: heard.append(event.data["index"]),
    )
    assert [(r.passed, [test.verdict for test in r.tests]) for r in judged.results] == [
        (True, ["passed", "passed"]),
        (False, ["wrong_answer", "skipped"]),
    ]
    assert (judged.results[1].failure.stdout, judged.cleanup_success, heard) == ("0\n", True, [0, 1])


def test_problems_take_the_rules_that_they_lack_and_keep_their_order_over_requests(sync_client, monkeypatch):
    monkeypatch.setattr(_judge, "MAX_PROGRAMS", 2)
    problems = [
        {"programs": iter(["x = 1"]), "tests": [{"code": "assert x == 1"}]},
        {"programs": ["print(2)", "print(0.5)"], "tests": HALVES},
        {"programs": ["pass"], "tests": HALVES, "checker": "nonsense", "stop_on_failure": True},
    ]
    results = sync_client.judge(problems=problems, stop_on_failure=False).results
    assert [(r.passed, [test.verdict for test in r.tests]) for r in results] == [
        (True, ["passed"]),
        (False, ["wrong_answer", "passed"]),
        (False, ["passed", "wrong_answer"]),
        (None, ["not_judged", "skipped"]),
    ]
    assert results[3].error.field == "checker"


def test_a_large_test_travels_once_for_as_many_programs_as_a_request_takes():
    large = {"programs": ["pass"] * 1001, "tests": [{"stdin": "x" * (9 << 20), "expected_stdout": ""}]}
    small = {"programs": ["pass"] * 30, "tests": HALVES * 2500}
    groups = _judge._groups([large, small])
    assert [[len(problem["programs"]) for problem in group] for group in groups] == [[1000], [1], [20], [10]]


def test_bad_input_is_refused(client):
    with pytest.raises(TypeError, match="list of programs"):
        client.judge("print(1)", HALVES)
    with pytest.raises(TypeError, match="not both"):
        client.judge(["pass"], HALVES, problems=[])
    with pytest.raises(brz.InvalidRequestError) as refusal:
        client.judge(["pass"], [{"stdin": "1"}])
    assert refusal.value.field == "tests[0]"
    assert client.judge([], HALVES).results == []
