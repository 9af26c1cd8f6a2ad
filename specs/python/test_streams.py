"""The recorded streams, a later server's additions, and faults on the way."""

import json
import re
import time
from pathlib import Path

import brz
import pytest

TRANSCRIPTS = Path(__file__).parents[2] / "server/api/transcripts"
EVENTS = {"Content-Type": "text/event-stream"}
OK = {"status": "ok", "stdout": "hi"}


def event(name, data):
    return f"event: {name}\ndata: {json.dumps(data)}\n\n".encode()


def refusal(code):
    return json.dumps({"error": {"code": code, "message": "No."}}).encode()


@pytest.fixture
def client(connect, scripted):
    return connect(scripted.url)


def sent(model):
    """What a result was given, as JSON."""
    return model.model_dump(mode="json", exclude_unset=True)


# batch.sse is for a request that this client does not make: it always asks for whole results.
@pytest.mark.parametrize("name", sorted({path.name for path in TRANSCRIPTS.glob("*.sse")} - {"batch.sse"}))
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_transcript_is_read_whole_from_single_bytes(client, scripted, name, ending):
    recording = (TRANSCRIPTS / name).read_text()
    route, body = (
        re.search(r"^: POST (.*)$", recording, re.M)[1],
        json.loads(re.search(r"^: body (.*)$", recording, re.M)[1]),
    )
    *events, (last, answer) = [
        (kind, json.loads(data)) for kind, data in re.findall(r"^event: (.*)\ndata: (.*)$", recording, re.M)
    ]
    scripted.replies.append((200, EVENTS, [bytes([byte]) for byte in recording.encode().replace(b"\n", ending)]))
    scripted.replies += [(204, {}, b"")] * len(events)
    call = route.removeprefix("/v1/").replace("execute", "run")
    method = client.session("id").run if "{id}" in route else getattr(client, call)
    options, heard = dict(body), []
    if "tools" in body:
        options["tools"] = [
            brz.Tool(
                lambda **_: None,
                name=tool["name"],
                description=tool.get("description", ""),
                parameters=tool["parameters"],
            )
            for tool in body["tools"]
        ]

    if last == "error":
        with pytest.raises(brz.Error, match=re.escape(answer["error"]["message"])) as caught:
            method(**options, on_event=heard.append)
        assert caught.value.code == answer["error"]["code"]
    else:
        result = method(**options, on_event=heard.append)
        each = [data for kind, data in events if kind in ("run", "judgement")]
        runs = [{key: value for key, value in data.items() if key != "index"} for data in each]
        assert sent(result) == ({**answer, "results": runs} if runs else answer)
    assert [(event.name, event.data) for event in heard] == events
    path, request = scripted.requests[0]
    assert path == route.replace("{id}", "id")
    assert all(request[key] == value for key, value in body.items() if key != "tools")


def test_what_a_later_server_adds_is_passed_on(client, scripted):
    file = {"name": "a", "content": "b", "mode": 420}
    stream = b": comment\n\nid: 1\nevent: ping\ndata: not JSON\n\nevent: list\ndata: [1]\n\n" + event("new", {"a": 1})
    scripted.replies.append((200, EVENTS, stream + event("result", {"status": "paused", "gpu_ms": 5, "files": [file]})))
    heard = []
    result = client.run("pass", on_event=heard.append, gpus=1)
    assert (result.status, result.ok, result.gpu_ms, result.files[0].mode) == ("paused", False, 5, 420)
    assert heard == [brz.Event("new", {"a": 1})]
    assert scripted.requests[0][1]["gpus"] == 1


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        ((200, EVENTS, event("exit", OK)), brz.UnavailableError, "ended before its result"),
        ((200, EVENTS, event("result", OK)[:-3]), brz.UnavailableError, "ended before its result"),
        ((200, {**EVENTS, "Content-Length": "999"}, b": cut\n"), brz.UnavailableError, "no whole answer"),
        ((200, EVENTS, event("result", {})), brz.UnavailableError, "not brz's"),
        ((200, {}, b"<html>"), brz.UnavailableError, "not brz's"),
        ((502, {}, b"<html>"), brz.UnavailableError, "502 Bad Gateway"),
        ((307, {"Location": "/elsewhere"}, b""), brz.UnavailableError, "307"),
        ((402, {}, refusal("of_a_later_server")), brz.Error, "No."),
    ],
)
def test_a_broken_answer_is_an_error_and_nothing_is_sent_again(client, scripted, reply, kind, words):
    scripted.replies.append(reply)
    with pytest.raises(brz.Error, match=words) as caught:
        client.run("pass")
    assert (type(caught.value), len(scripted.requests)) == (kind, 1)


def test_a_batch_that_breaks_off_keeps_its_results(client, scripted):
    first = b"".join(event("run", {"index": index, **OK}) for index in range(1000))
    scripted.replies.append((200, EVENTS, first + event("result", {"results": [], "cleanup_success": True})))
    scripted.replies.append((429, {"Retry-After": "3"}, refusal("rate_limited")))
    with pytest.raises(brz.BusyError) as caught:
        client.batch(["pass"] * 1001)
    assert (len(caught.value.results), caught.value.retry_after) == (1000, 3)


def test_large_runs_go_in_requests_of_their_own(client, scripted):
    for count in (2, 1, 1):
        runs = b"".join(event("run", {"index": index, **OK}) for index in range(count))
        scripted.replies.append((200, EVENTS, runs + event("result", {"results": [], "cleanup_success": count == 1})))
    batch = client.batch([{"stdin": "x" * size} for size in (1, 5 << 20, 8 << 20, 1)], code="pass")
    assert [len(request["runs"]) for _, request in scripted.requests] == [2, 1, 1]
    assert (len(batch.results), batch.cleanup_success) == (4, False)


@pytest.mark.parametrize("indexes", [[0], [1, 0]])
def test_a_batch_never_gives_a_run_the_result_of_another(client, scripted, indexes):
    runs = b"".join(event("run", {"index": index, **OK}) for index in indexes)
    scripted.replies.append((200, EVENTS, runs + event("result", {"results": [], "cleanup_success": True})))
    with pytest.raises(brz.UnavailableError, match="batch"):
        client.batch(["1", "2"])


def test_a_download_that_is_cut_short_is_an_error(client, scripted, tmp_path):
    scripted.replies.append((200, {"Content-Length": "10"}, b"short"))
    with pytest.raises(brz.UnavailableError):
        client.session("id").save_file("a", tmp_path / "a")
    assert list(tmp_path.iterdir()) == []


def calling(scripted, name, until):
    """A stream that calls a tool, and ends a little after the server has had that many requests."""
    yield event("tool_call", {"id": "c", "name": name, "arguments": {}})
    beats = 0
    while (beats := beats + (len(scripted.requests) >= until)) < 10:
        time.sleep(0.01)
        yield b":\n\n"
    yield event("result", OK)


def test_a_reply_waits_out_a_busy_server_and_a_broken_answer_and_may_be_late(client, scripted):
    calls = []
    scripted.replies += [
        (200, EVENTS, calling(scripted, "f", 4)),
        (429, {"Retry-After": "0"}, refusal("busy")),
        (200, {"Content-Length": "10"}, b""),
        (404, {}, refusal("not_found")),
    ]
    assert client.run("f()", tools=[brz.Tool(lambda: calls.append(1), name="f")]).ok
    assert (calls, scripted.requests[1:]) == ([1], [("/v1/tool-calls/c", {"result": None})] * 3)


def test_a_reply_that_cannot_be_delivered_ends_the_run(client, scripted):
    scripted.replies.append((200, EVENTS, calling(scripted, "f", until=99)))
    scripted.replies += [(503, {"Retry-After": "0"}, refusal("unavailable"))] * 7
    with pytest.raises(brz.UnavailableError):
        client.run("f()", tools=[brz.Tool(lambda: 1, name="f")])
    assert len(scripted.requests) == 1 + 6


def test_only_declared_tools_are_called(client, scripted):
    scripted.replies += [(200, EVENTS, calling(scripted, "eval", 2)), (204, {}, b"")]
    client.run("pass", tools=[brz.Tool(lambda: 1, name="f")])
    assert scripted.requests[1][1] == {"error": "LookupError: there is no such tool"}
