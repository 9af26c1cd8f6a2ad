"""Tasks with steps, with both clients. The model answers with the first line that its step printed."""

import json

import brz
import pytest
from test_sessions import MARKUP, Page


def test_a_task_with_steps_has_an_answer_its_tools_and_a_session_of_its_own(client):
    def double(n: int) -> int:
        return 2 * n

    answer = client.ask("<<double(int(open('n').read()))>>", files={"n": "21"}, tools=[double], max_steps=3)
    assert (answer.answer, answer.computed, answer.warning, answer.cleanup_success) == ("42", True, "", True)
    assert [step.execution.value for step in answer.attempts] == ["42"]


def test_a_session_is_asked_about_what_it_holds_and_remembers_its_questions(client):
    with client.session() as session:
        session.put_file("n", "6")
        first = session.ask("<<n = int(open('n').read()); print('Read it'); open('copy', 'w').write('x');>>")
        second = session.ask("<<n * 7>>")
        assert session.run("n").value == "6"
        assert [turn["answer"] for turn in session.history] == ["Read it", "42"]
    assert [file.name for file in first.files] == ["copy"]
    assert (second.answer, second.cleanup_success) == ("42", None)
    with pytest.raises(brz.NotFoundError):
        session.ask("<<n>>")


def test_an_answer_with_no_step_says_so_and_a_follow_up_carries_it(connect, scripted):
    body = {"answer": "Hello.", "warning": "No code ran.", "computed": False, "execution": None, "attempts": []}
    body |= {"generated_code": "", "model": "m", "usage": {}}
    scripted.replies += [(200, {}, json.dumps(body).encode())] * 2
    session = connect(scripted.url).session("id")
    assert Page(session.ask("Hi")).text.startswith("Hello.No code ran.")
    session.ask("Again")
    assert scripted.requests[1][1]["history"] == [{"prompt": "Hi", "answer": "Hello."}]


def test_a_task_that_fails_says_whether_its_session_is_gone(client):
    with pytest.raises(brz.ModelError) as caught:
        client.ask("The model fails.", max_steps=2)
    assert caught.value.cleanup_success is True


def test_in_a_notebook_the_answer_comes_first_as_text_with_its_chart_and_the_steps_are_folded(sync_client):
    page = Page(sync_client.ask(f"<<print({MARKUP!r}); open('a.svg', 'w').write('<svg/>');>>", max_steps=2))
    assert (page.tags, page.attributes) == ({"pre", "img", "details", "summary"}, {"style", "src"})
    assert page.text.startswith(MARKUP + "Step 1: ok")
    assert page.images == ["data:image/svg+xml;base64"]
