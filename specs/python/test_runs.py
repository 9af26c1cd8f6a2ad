"""Runs, files, batches, tasks and errors, with both clients."""

import asyncio
import json
import os
import pickle
import socket
import subprocess
import time
from pathlib import Path

import brz
import pytest

LIST_FILES = "import pathlib\nprint({str(p): p.read_bytes() for p in sorted(pathlib.Path().rglob('*.dat'))})"


def test_a_run_has_the_fields_of_the_json_and_its_container_is_gone(connect):
    result = connect(key=os.environ["SPEC_OTHER_KEY"]).run(
        "import os, sys; print(input(), sys.argv[1:], os.environ['A'])", stdin="né", args=("x",), env={"A": "b"}
    )
    assert (result.status, result.ok, result.stdout, result.exit_code) == ("ok", True, "né ['x'] b\n", 0)
    assert result.cleanup_success is True
    assert repr(result) == "Result(status='ok', stdout=\"né ['x'] b\\n\")"
    assert result.model_extra == {}, "the server has a field that the client does not declare"


def test_a_program_that_fails_is_a_result(client):
    result = client.run("raise KeyError('k')")
    assert (result.ok, result.exception.name, result.exception.message) == (False, "KeyError", "'k'")
    assert client.run("while True: pass", timeout_ms=50).status == "timeout"


def test_a_run_takes_limits_of_its_own_and_says_whether_it_completed(client):
    result = client.run("while True: pass", cpu_limit_ms=50)
    assert (result.status, result.cpu_limited, result.completed) == ("timeout", True, False)
    assert client.run("x = b'x' * (50 << 20)", memory_limit_bytes=32 << 20).status == "memory_limit"
    result = client.run("import sys; print(sys.stdout.write_through)", buffered=True)
    assert (result.stdout, result.completed) == ("False\n", True)


def test_a_command_runs_in_bash(client):
    assert client.run(command="echo $((6 * 7))").stdout == "42\n"


def test_bytes_and_odd_line_breaks_arrive_unchanged(client):
    echo = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())"
    assert client.run(echo, stdin=bytes(range(256))).stdout_bytes == bytes(range(256))
    text, heard = "a\u2028b\x85c\r\n\ndata: d\n\n", []
    assert client.run(echo, stdin=text, on_event=lambda event: heard.append(event.text)).stdout == text
    assert "".join(heard) == text


def test_output_is_heard_while_the_program_runs_and_an_exception_of_the_listener_stops_it(client):
    def listen(event):
        raise ZeroDivisionError(event.name, event.text)

    with pytest.raises(ZeroDivisionError, match="'stdout', 'early'"):
        client.run("print(end='early')\nwhile True: pass", on_event=listen)


def test_files_are_paths_folders_text_bytes_or_returned_files(client, tmp_path, monkeypatch):
    for name in ("in/a.dat", "in/deep/é.dat", "in/.secret.dat", "elsewhere/b.dat"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"\xff\r\n")
    (tmp_path / "in/link.dat").symlink_to(tmp_path / "elsewhere/b.dat")
    monkeypatch.chdir(tmp_path)

    with pytest.warns(UserWarning, match=r"\.secret\.dat|link\.dat") as skipped:
        result = client.run(LIST_FILES, files=["./in", tmp_path / "elsewhere/b.dat"])
    assert eval(result.stdout) == dict.fromkeys(["b.dat", "in/a.dat", "in/deep/é.dat"], b"\xff\r\n")
    assert len(skipped) == 2

    result = client.run(LIST_FILES, files={"t.dat": "é", "b.dat": b"\0", "p.dat": Path("in/a.dat")})
    assert eval(result.stdout) == {"t.dat": "é".encode(), "b.dat": b"\0", "p.dat": b"\xff\r\n"}

    made = client.run("open('x.dat', 'wb').write(b'\\xfe\\xff'); open('y.dat', 'w').write('é')")
    assert (made.file("x.dat").content, made.file("y.dat").text) == (b"\xfe\xff", "é")
    assert eval(client.run(LIST_FILES, files=made.files).stdout) == {"x.dat": b"\xfe\xff", "y.dat": "é".encode()}
    assert brz.Result.model_validate_json(made.model_dump_json()).files == made.files
    with pytest.raises(KeyError, match="z.dat was not made"):
        made.file("z.dat")


def test_bad_files_are_refused_before_they_are_read(client, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(1 << 40)
    with pytest.raises(brz.TooLargeError, match="no profile takes more than 67,108,864"):
        client.run("pass", files=tmp_path / "huge")
    with pytest.raises(brz.InvalidRequestError, match="two would be 'huge'"):
        client.run("pass", files=[tmp_path / "huge", tmp_path / "other/huge"])
    with pytest.raises(FileNotFoundError, match="missing.csv"):
        client.run("pass", files=[tmp_path / "missing.csv"])
    with pytest.raises(TypeError, match="text, bytes or a Path, not int"):
        client.run("pass", files={"a": 5})


def test_a_batch_judges_its_runs(client):
    runs = [
        {"stdin": "21", "expected_stdout": "42"},
        {"stdin": "1", "expected_stdout": "3"},
        {"timeout_ms": 0},
        "print(open('a').read())",
    ]
    batch = client.batch(runs, code="print(int(input()) * 2)", files={"a": "shared"})
    assert [(r.status, r.passed, r.stdout) for r in batch.results] == [
        ("ok", True, "42\n"),
        ("ok", False, "2\n"),
        (None, None, ""),
        ("ok", None, "shared\n"),
    ]
    assert (batch.results[2].error.code, batch.results[2].error.field) == ("invalid_request", "timeout_ms")
    assert batch.cleanup_success is True
    assert client.batch([]).results == []


def test_a_batch_past_the_limit_of_one_request_keeps_its_order(sync_client):
    refused = [{"timeout_ms": 0}] * 999  # they count, and take no time
    heard = []
    batch = sync_client.batch(
        [{"stdin": "a"}, *refused, {"stdin": "b"}],
        code="print(end=input())",
        on_event=lambda event: heard.append(event.data["index"]),
    )
    assert "".join(result.stdout for result in batch.results) == "ab"
    assert heard == list(range(1001))


def test_a_task_is_written_and_run(client):
    heard = []
    answer = client.ask("<<print(open('n').read())>>", files={"n": "120"}, max_attempts=1, on_event=heard.append)
    assert (answer.generated_code, answer.execution.stdout) == ("print(open('n').read())", "120\n")
    assert (answer.model, answer.usage.total_tokens, len(answer.attempts)) == ("scripted", 15, 1)
    assert "".join(event.text for event in heard if event.name == "code") == answer.generated_code
    assert client.generate("<<print(1)>>").generated_code == "print(1)"


def test_info_has_the_profiles(client):
    profile = client.info().profiles[0]
    assert (profile.name, profile.limits.memory_bytes) == ("default", 128 << 20)


@pytest.mark.parametrize(
    ("call", "kind", "code", "field"),
    [
        (lambda c: c.run("pass", profile="none"), brz.InvalidRequestError, "invalid_request", "profile"),
        (lambda c: c.run("pass", timeout=1), brz.InvalidRequestError, "invalid_request", "timeout"),
        (lambda c: c.run("pass", stdin="\ud800"), brz.InvalidRequestError, "invalid_request", "stdin"),
        (lambda c: c.run("#" * (2 << 20)), brz.TooLargeError, "too_large", "code"),
        (lambda c: c.session("none").run("pass"), brz.NotFoundError, "not_found", "session"),
        (lambda c: c.ask("The model fails."), brz.ModelError, "inference_failed", ""),
    ],
)
def test_a_refusal_has_its_own_type(client, call, kind, code, field):
    with pytest.raises(brz.Error) as caught:
        call(client)
    error = pickle.loads(pickle.dumps(caught.value))  # as a process pool does
    assert (type(error), error.code, error.field) == (kind, code, field)
    assert error.request_id


def test_a_wrong_key_or_address_names_the_fix(connect):
    with pytest.raises(brz.UnauthorizedError):
        connect(key="wrong-key-0123456789").run("pass")
    with pytest.raises(brz.UnauthorizedError, match="one line of ASCII"):
        connect(key="two\nlines")
    for url in ("127.0.0.1:8080", "http://user:secret@127.0.0.1", "http://127.0.0.1/#key=secret"):
        with pytest.raises(ValueError, match="must look like") as caught:
            connect(url)
        assert "secret" not in str(caught.value)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(brz.UnavailableError, match="check that it is running"):
            connect(f"http://127.0.0.1:{unused.getsockname()[1]}").run("pass")


def test_the_settings_may_be_written_loosely(connect, monkeypatch, tmp_path, scripted):
    (tmp_path / "key").write_text("\ufeff" + os.environ["BRZ_API_KEY"] + "\r\n")
    monkeypatch.setenv("BRZ_API_KEY", "")
    monkeypatch.setenv("BRZ_API_KEY_FILE", str(tmp_path / "key"))
    monkeypatch.setenv("BRZ_URL", os.environ["BRZ_URL"] + "/v1/")
    monkeypatch.setenv("http_proxy", scripted.url)  # loopback goes past it
    monkeypatch.setenv("no_proxy", "")
    assert connect().info().model == "scripted"


def test_a_private_ca_is_trusted_only_when_named(tmp_path):
    subprocess.run(["brz", "init", "--gateway", "127.0.0.1", tmp_path / "config"], check=True, capture_output=True)
    gateway = tmp_path / "config/gateway"
    settings = {
        "BRZ_TLS_CERT": str(gateway / "gateway.crt"),
        "BRZ_TLS_KEY": str(gateway / "gateway.key"),
        "BRZ_LISTEN": "127.0.0.1:0",
        "BRZ_API_KEYS": "tls:" + os.environ["BRZ_API_KEY"],
        "BRZ_POOL": "0",
    }
    with subprocess.Popen(["brz", "serve"], env={**os.environ, **settings}, stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().split()[1].decode()
            with brz.Client(url, ca=gateway / "ca.crt") as client:
                assert client.info().model is None
                with pytest.raises(brz.NotConfiguredError):
                    client.ask("Anything.")
            with brz.Client(url) as client, pytest.raises(brz.UnavailableError, match="BRZ_CA"):
                client.info()
        finally:
            server.terminate()


def test_many_calls_at_once_take_turns_and_a_client_outlives_its_event_loop():
    client = brz.AsyncClient()

    async def run_all(count):
        return [
            result.stdout for result in await asyncio.gather(*(client.run(f"print(end='{n}')") for n in range(count)))
        ]

    assert asyncio.run(run_all(40)) == [str(n) for n in range(40)]
    assert asyncio.run(run_all(1)) == ["0"]


def test_cancelling_stops_the_program():
    async def cancel():
        async with brz.AsyncClient(key=os.environ["SPEC_OTHER_KEY"]) as client:
            name = asyncio.get_running_loop().create_future()

            async def listen(event):
                name.set_result(event.text)

            code = "import socket, time; print(end=socket.gethostname()); time.sleep(100)"
            run = asyncio.create_task(client.run(code, profile="data", on_event=listen))
            running = ["docker", "ps", "--quiet", "--filter", "label=brz", "--filter", f"id={await name}"]
            assert subprocess.check_output(running)
            run.cancel()
            deadline = time.monotonic() + 60
            while subprocess.check_output(running):
                assert time.monotonic() < deadline
                await asyncio.sleep(0.05)

    asyncio.run(cancel())


def test_a_fork_has_connections_of_its_own(sync_client):
    def port():
        return (
            sync_client._link.http.get(sync_client.url + "/healthz")
            .extensions["network_stream"]
            .get_extra_info("client_addr")[1]
        )

    before, (read, write) = port(), os.pipe()
    if not (child := os.fork()):
        try:
            os.write(write, json.dumps([sync_client.run("print(1)").stdout, port() != before]).encode())
        finally:
            os._exit(0)
    os.close(write)
    os.waitpid(child, 0)
    assert json.loads(os.read(read, 100)) == ["1\n", True]
