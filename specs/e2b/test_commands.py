import asyncio
import json
import os
import pathlib
import re
import struct

import e2b
import httpx
import pytest
from e2b_code_interpreter import AsyncSandbox, Sandbox


def test_a_command_has_its_output_folder_exit_code_and_timeout(small):
    heard = []
    run = small.commands.run("pwd; echo ~; echo oh >&2", on_stdout=heard.append)
    assert (run.exit_code, run.stdout, run.stderr) == (0, "/home/user\n/home/user\n", "oh\n")
    assert "".join(heard) == run.stdout
    small.files.make_dir("it's $(here)")
    assert small.commands.run("pwd", cwd="it's $(here)").stdout == "/home/user/it's $(here)\n"
    assert small.commands.run("echo $0 'a'", shell=["/bin/sh", "-c"]).stdout == "/bin/sh a\n"
    assert small.commands.run("echo later", background=True).wait().stdout == "later\n"
    for command, options, code in ("exit 3", {}, 3), ("true", {"cwd": "/nowhere"}, 1), ("kill -9 $$", {}, -1):
        with pytest.raises(e2b.CommandExitException) as failure:
            small.commands.run(command, **options)
        assert failure.value.exit_code == code
    with pytest.raises(e2b.TimeoutException):
        small.commands.run("sleep 100", timeout=0.3)
    assert small.commands.run("cat /proc/*/comm").stdout.count("sleep") == 0


def test_a_command_in_the_background_outlives_its_handle(small):
    small.commands.run("sleep 0.5; echo dropped > /tmp/done", background=True)
    assert small.files.read("/tmp/done") == "dropped\n"

    async def disconnect():
        box = await AsyncSandbox.connect(small.sandbox_id)
        handle = await box.commands.run("sleep 0.5; echo disconnected > /tmp/done", background=True)
        await handle.disconnect()
        return await box.files.read("/tmp/done")

    assert asyncio.run(disconnect()) == "disconnected\n"


def test_its_timeout_stops_a_command_that_nobody_listens_to(small):
    small.commands.run("sleep 8; touch late", background=True, timeout=2).disconnect()
    assert not small.files.exists("late")
    lines = map(json.loads, pathlib.Path(os.environ["SPEC_FOLDER"], "audit.jsonl").read_text().splitlines())
    assert [line.get("error") for line in lines if line["route"].endswith("/Start")][-1] == "canceled"


def test_a_kill_ends_a_command_and_a_silent_cell_with_an_error():
    box = Sandbox.create("default")
    handle = box.commands.run("sleep 100", background=True)
    box.kill()
    with pytest.raises(e2b.SandboxNotRunningException):
        handle.wait()
    with pytest.raises(e2b.TimeoutException, match="sandbox was killed|was not found"):
        Sandbox.create("default", timeout=1).run_code("import time; time.sleep(100)")


def test_a_call_behind_a_command_is_told_why_and_is_not_announced(small):
    url = os.environ["E2B_SANDBOX_URL"]
    headers = {
        "E2b-Sandbox-Id": small.sandbox_id,
        "X-Access-Token": small.traffic_access_token,
        "Brz-Max-Wait-Ms": "50",
    }
    start = json.dumps({"process": {"cmd": "true"}}).encode()
    with httpx.Client(base_url=url, headers={**headers, "Content-Type": "application/connect+json"}) as client:
        handle = small.commands.run("sleep 3", background=True)
        cell = client.post("/execute", json={"code": "1"})
        command = client.post("/process.Process/Start", content=struct.pack(">BI", 0, len(start)) + start)
    assert cell.status_code == 429 and "background=True" in cell.json()["message"]
    only = json.loads(command.content[5:])["error"]
    assert only["code"] == "resource_exhausted" and "background=True" in only["message"]
    assert handle.wait().exit_code == 0


def test_a_server_runs_beside_later_calls_until_a_command_kills_it(small):
    serve = "python -m http.server --bind 127.0.0.1 --directory /etc 8000"
    pid = small.commands.run(f"{serve} >/tmp/log 2>&1 & echo $!").stdout.strip()
    small.commands.run("until : </dev/tcp/127.0.0.1/8000; do sleep 0.1; done 2>/dev/null")
    assert small.run_code("import urllib.request as u; u.urlopen('http://127.0.0.1:8000').status").text == "200"
    small.commands.run(f"kill {pid}; while : </dev/tcp/127.0.0.1/8000; do sleep 0.1; done")


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("apt-get install cowsay", "brz image build"),
        ("apt install cowsay", "brz image build"),
        ("sudo true", "nothing runs as root"),
        ("curl 127.0.0.1", "no internet.*files.write"),
        ("python -c 'raise OSError(101, \"Network is unreachable\")'", "no internet.*files.write"),
        ("node a.js", "only Python and Bash"),
        ("cd /tmp; echo : >a.sh; chmod +x a.sh; ./a.sh", "bash script.sh"),
    ],
)
def test_a_habit_from_e2b_gets_advice(box, command, advice):
    with pytest.raises(e2b.CommandExitException, match=f"brz: .*{advice}"):
        box.commands.run(command)
    assert re.match(f"brz: .*{advice}", "".join(box.run_code("!" + command).logs.stderr))


def test_the_same_words_in_a_success_get_none(small):
    assert small.commands.run("echo Network is unreachable >&2").stderr == "Network is unreachable\n"
    assert small.run_code("print('Network is unreachable')").logs.stderr == []


def test_the_exception_names_the_limit_that_ended_a_command(small):
    with pytest.raises(e2b.CommandExitException, match="profile's memory limit"):
        small.commands.run("python -c 'b\"x\" * (1 << 30)'")
