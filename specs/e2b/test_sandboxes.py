import asyncio
import datetime
import json
import os
import pathlib
import time

import e2b
import httpx
import pytest
from e2b_code_interpreter import AsyncSandbox, Sandbox

URL, KEY = os.environ["E2B_API_URL"], os.environ["E2B_API_KEY"]
SECOND_URL, OTHER_KEY = os.environ["SPEC_SECOND_URL"], os.environ["SPEC_OTHER_KEY"]
FOLDER = pathlib.Path(os.environ["SPEC_FOLDER"])


def lifetime(box):
    info = box.get_info()
    return (info.end_at - info.started_at).total_seconds()


def listed(**options):
    pages, ids = Sandbox.list(**options), []
    while pages.has_next:
        ids += [info.sandbox_id for info in pages.next_items()]
    return ids


def data_headers(box):
    return {"E2b-Sandbox-Id": box.sandbox_id, "X-Access-Token": box.traffic_access_token}


def test_a_template_names_a_profile(box, small):
    info = box.get_info()
    assert (info.template_id, info.name, info.memory_mb, info.cpu_count) == ("code-interpreter-v1", "data", 2048, 1)
    assert (info.state, info.allow_internet_access) == (e2b.SandboxState.RUNNING, False)
    assert (small.get_info().memory_mb, small.get_info().metadata) == (128, {"who": "a b&c=é%", "empty": ""})


def test_list_filters_and_pages(box, small):
    newest_first = [b.sandbox_id for b in sorted([box, small], key=lambda b: b.get_info().started_at, reverse=True)]
    assert listed() == listed(limit=1) == newest_first == listed(limit=1, order="asc")[::-1]
    assert listed(query=e2b.SandboxQuery(metadata={"who": "a b&c=é%"})) == [small.sandbox_id]
    assert listed(query=e2b.SandboxQuery(template="data")) == [box.sandbox_id]
    assert listed(query=e2b.SandboxQuery(state=[e2b.SandboxState.PAUSED])) == []
    assert listed(query=e2b.SandboxQuery(started_after=datetime.datetime.now())) == []
    assert listed(api_key=OTHER_KEY) == []


def test_a_session_of_another_way_in_is_no_sandbox():
    with httpx.Client(base_url=URL.removesuffix("/e2b"), headers={"Authorization": f"Bearer {KEY}"}, timeout=60) as api:
        session = api.post("/v1/sessions").json()["id"]
        assert session not in listed() and not Sandbox.kill(session)
        assert api.delete(f"/v1/sessions/{session}").status_code == 200


def test_the_timeout_is_set_within_the_lifetime_and_ends_the_sandbox():
    box = Sandbox.create("default")
    assert lifetime(box) == pytest.approx(300, abs=1)
    box.connect(timeout=10)
    assert lifetime(box) == pytest.approx(300, abs=1)
    box.connect(timeout=600)
    assert 600 < lifetime(box) < 1200
    box.set_timeout(1200)
    assert lifetime(box) == pytest.approx(1200, abs=0.01)
    with pytest.raises(e2b.SandboxException, match="timeout: .*20m.*BRZ_SESSION_LIFETIME"):
        box.set_timeout(1201)
    box.set_timeout(0)
    deadline = time.monotonic() + 60
    while box.is_running():
        assert time.monotonic() < deadline
    assert not box.kill()
    for call in box.get_info, box.connect, lambda: box.set_timeout(5):
        with pytest.raises(e2b.SandboxNotFoundException):
            call()
    for call in (
        lambda: box.run_code("1"),
        lambda: box.commands.run("true"),
        lambda: box.files.read("a"),
        lambda: box.files.write("a", "b"),
        lambda: box.files.exists("a"),
        box.list_code_contexts,
    ):
        with pytest.raises(e2b.TimeoutException, match="was not found"):
            call()


def test_async_and_a_kill_during_a_run():
    async def use():
        box = await AsyncSandbox.create("default", api_key=OTHER_KEY)
        await box.files.write("n.txt", "20")
        await box.run_code("n = int(open('n.txt').read())")
        assert (await box.commands.run("cat n.txt")).stdout == await box.files.read("n.txt") == "20"
        assert [entry.name for entry in await box.files.list(".")] == ["n.txt"]

        # The second gateway has the key, and has never heard of this sandbox or its context.
        context = await box.create_code_context()
        await box.run_code("n = 1", context=context)
        again = await AsyncSandbox.connect(box.sandbox_id, api_key=OTHER_KEY, sandbox_url=SECOND_URL)
        assert (await again.run_code("n + 22")).text == "42"
        assert (await again.run_code("n", context=context)).text == "1"

        async def while_it_runs(_):  # that gateway allows a key one request at a time
            with pytest.raises(e2b.RateLimitException, match="BRZ_KEY_CONCURRENCY"):
                await again.files.read("n.txt")
            assert await box.kill()

        with pytest.raises(e2b.TimeoutException, match="sandbox was killed"):
            await again.run_code("print(1); import time; time.sleep(60)", on_stdout=while_it_runs)

    asyncio.run(use())


def test_a_token_reaches_its_own_sandbox_alone(box, small):
    own, token = data_headers(small), small.traffic_access_token
    assert httpx.get(URL + "/health", headers=own).status_code == 204
    assert len(token) == 64 and token != box.traffic_access_token
    for url, headers in (
        (URL + "/health", {**own, "E2b-Sandbox-Id": box.sandbox_id}),
        (URL + "/health", {**own, "X-Access-Token": token[:-1]}),
        (URL + "/health", {**own, "X-Access-Token": KEY}),
        (URL + "/health", {"E2b-Sandbox-Id": small.sandbox_id}),
        (URL + "/v2/sandboxes", {**own, "X-API-Key": token}),
        (URL.removesuffix("/e2b") + "/v1/sessions", {"Authorization": f"Bearer {token}"}),
        (SECOND_URL + "/health", own),  # where the key has been replaced by another of its name
    ):
        assert httpx.get(url, headers=headers).status_code == 401, (url, headers)
    with pytest.raises(e2b.SandboxNotFoundException):
        Sandbox.connect(small.sandbox_id, api_key=OTHER_KEY)
    with pytest.raises(e2b.AuthenticationException, match="E2B_API_KEY"):
        Sandbox.create(api_key="e2b_wrong")


def test_the_audit_file_has_the_calls_and_no_log_has_a_token(small):
    small.run_code("1")
    small.commands.run("true")
    small.files.write("audited", "x")
    small.files.read("audited")
    small.files.remove("audited")
    lines = [json.loads(line) for line in (FOLDER / "audit.jsonl").read_text().splitlines()[-5:]]
    assert [(line["key"], line["route"], line["kind"]) for line in lines] == [
        ("spec", "/e2b/execute", "session"),
        ("spec", "/e2b/process.Process/Start", "session"),
        ("spec", "/e2b/files", "put_file"),
        ("spec", "/e2b/files", "get_file"),
        ("spec", "/e2b/filesystem.Filesystem/Remove", "session"),
    ]
    written = "".join(file.read_text() for file in FOLDER.iterdir())
    assert written.count("/e2b/execute") > 1 and small.traffic_access_token not in written and KEY not in written


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda _: Sandbox.create("mine"), "template: .*default, data.*BRZ_PROFILES"),
        (lambda _: Sandbox.create("default", memory_mb=512), "128 MiB.*larger profile"),
        (lambda _: Sandbox.create(timeout=86400), "BRZ_SESSION_LIFETIME"),
        (lambda _: Sandbox.create(timeout=-1), "negative"),
        (lambda _: Sandbox.create(timeout=0), "timeout: .*at once"),
        (lambda _: Sandbox.create(envs={"A=B": ""}), "envs: "),
        (lambda _: Sandbox.create(metadata={"a": "b" * 20000}), "metadata: .*16 KiB"),
        (lambda _: Sandbox.create(lifecycle={"on_timeout": "pause"}), "cannot pause"),
        (lambda _: Sandbox.create(network={"allow_out": ["127.0.0.1"]}), "no network.*files.write"),
        (lambda _: Sandbox.create(network={"rules": {"localhost": []}}), "no network"),
        (lambda _: Sandbox.create(network={"egress_proxy": {"address": "127.0.0.1:1"}}), "no network"),
        (lambda _: Sandbox.create(iam={"tokens": {"a": {"audience": "b", "token_type": "JWT-SVID"}}}), "iam: "),
        (lambda _: Sandbox.create(volume_mounts={"/mnt": "v"}), "no volumes"),
        (lambda _: Sandbox.create(idempotency_key="a"), "idempotency_key"),
        (lambda _: e2b.Template.exists("mine"), "cannot build templates"),
        (lambda box: box.pause(), "cannot pause.*set_timeout"),
        (lambda box: box.create_snapshot(), "cannot pause"),
        (lambda box: box.fork(), "cannot fork.*create another"),
        (lambda box: box.update_network({"allow_out": ["127.0.0.1"]}), "no network"),
        (lambda box: box.get_metrics(), "no metrics"),
        (lambda box: box.run_code("1", language="js"), "only Python"),
        (lambda box: box.create_code_context(language="bash"), "only Python.*commands.run"),
        (lambda box: box.pty.create(e2b.PtySize(24, 80)), "no terminals.*commands.run"),
        (lambda box: box.commands.run("cat", stdin=True), "takes no input"),
        (lambda box: box.commands.run("apt-get install a", user="root"), "not root"),
        (lambda box: box.commands.list(), "cannot list"),
        (lambda box: box.commands.kill(1), "signal.*a later command can kill"),
        (lambda box: box.commands.connect(1), "reconnect"),
        (lambda box: box.files.watch_dir("."), "cannot watch.*files.list"),
    ],
)
def test_what_cannot_work_says_so(small, call, words):
    with pytest.raises(Exception, match=words):
        call(small)


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/v2/sandboxes", b""),
        ("/v2/sandboxes", b'{"timeout": 1e30}'),
        ("/execute", b'{"code": 5}'),
        ("/execute", b'{"code": "1", "env_vars": {"": "a"}}'),
        ("/contexts", b'{"cwd": "a\\u0000"}'),
        ("/process.Process/Start", b"\0\0"),
        ("/process.Process/Start", b"\0\0\0\0\0"),
        ("/filesystem.Filesystem/Remove", b"{}"),
        ("/filesystem.Filesystem/Move", b'{"source": "a"}'),
        ("/files", b"no path"),
    ],
)
def test_a_malformed_request_is_a_400(small, route, body):
    headers = {**data_headers(small), "X-API-Key": KEY, "Content-Type": "application/connect+json"}
    answer = httpx.post(URL + route, content=body, headers=headers)
    assert answer.status_code == 400 and answer.json()["message"]
