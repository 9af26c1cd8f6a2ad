"""With no URL, the client starts `brz serve`, which must end with it."""

import gc
import os
import signal
import socket
import subprocess
import sys
import time

import brz
import httpx
import pytest


@pytest.fixture(autouse=True)
def no_url(monkeypatch):
    monkeypatch.delenv("BRZ_URL")
    monkeypatch.setenv("BRZ_POOL", "0")


def listens(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", httpx.URL(url).port)) == 0


def processes(*selection):
    """The ids of the live processes that ps selects."""
    listed = subprocess.run(["ps", "-o", "pid=,stat=", *map(str, selection)], capture_output=True, text=True).stdout
    return [int(line.split()[0]) for line in listed.splitlines() if "Z" not in line]


def test_it_is_private_and_ends_with_the_block(connect, monkeypatch, caplog):
    monkeypatch.setenv("BRZ_LISTEN", "127.0.0.1:1")
    monkeypatch.setenv("BRZ_API_KEYS", "shared:" + os.environ["BRZ_API_KEY"])
    caplog.set_level("INFO", "brz.serve")
    with connect() as client:
        assert client.run("print(6 * 7)").stdout == "42\n"
        with brz.Client(client.url) as stranger, pytest.raises(brz.UnauthorizedError):
            stranger.info()
    assert not listens(client.url)
    assert "listening" in caplog.text and "key=" not in caplog.text
    with pytest.raises(brz.Error, match="closed"):
        client.info()


def test_it_ends_when_nothing_refers_to_it():
    client = brz.Client()
    url, session = client.url, client.session("none")
    del client
    gc.collect()
    assert listens(url)
    del session
    gc.collect()
    assert not listens(url)


OWNER = """
import os, signal, sys, threading, time, brz
made = []
thread = threading.Thread(target=lambda: made.append(brz.Client()))  # the server outlives the thread that made it
thread.start(); thread.join()
if not os.fork():
    sys.exit()  # a child's exit does not stop it
os.wait()
if not os.fork():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdin.read()  # and a child that lives on does not keep it
    os._exit(0)
try:
    os.killpg(0, signal.SIGINT)  # nor does Ctrl+C stop it
    time.sleep(60)
except KeyboardInterrupt:
    print(made[0].session().run("1").container, flush=True)
time.sleep(600)
"""


def test_it_ends_and_leaves_nothing_when_python_is_killed():
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n" + OWNER
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True, **pipes) as owner:
        try:
            container = owner.stdout.readline().strip()
            (server,) = set(processes("--ppid", owner.pid)) - set(processes("--sid", owner.pid))
            exists = ["docker", "ps", "--all", "--quiet", "--filter", f"name={container}"]
            assert container and subprocess.check_output(exists)
        finally:
            owner.send_signal(signal.SIGKILL)
        deadline = time.monotonic() + 60
        while processes("--sid", server):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert not subprocess.check_output(exists)


def test_a_failure_to_start_says_why(monkeypatch, tmp_path):
    monkeypatch.setenv("BRZ_POOL", "many")
    with pytest.raises(brz.UnavailableError, match="did not start: BRZ_POOL"):
        brz.Client()
    with pytest.raises(ValueError, match="a key but no URL"):
        brz.Client(key="some-key")

    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(brz.UnavailableError, match="no brz on PATH: set BRZ_URL"):
        brz.Client()
    (tmp_path / "brz").write_text("#!/bin/sh\necho 'Breezy (brz) 3.3.2'\n")
    (tmp_path / "brz").chmod(0o755)
    with pytest.raises(brz.UnavailableError, match="is not Blast Radius Zero"):
        brz.Client()
