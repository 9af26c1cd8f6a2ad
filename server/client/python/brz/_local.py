"""A `brz serve` of the client's own, on loopback."""

from __future__ import annotations

import json
import logging
import os
import re
import shutil
import subprocess
import sys
import threading
import weakref
from concurrent.futures import Future
from typing import IO

from ._errors import UnavailableError

# The shell becomes the server, and leaves a watcher that stops it when our end of standard input closes. The kernel
# closes that however Python ends. `kill 0` names the process group, whose id cannot be reused as a process's can.
WATCHED = 'exec 3<&0; (read -r _ <&3; kill 0) >/dev/null 2>&1 & exec "$0" serve </dev/null 3<&-'

# A private server takes no keys, certificates or jobs from the environment. An empty setting counts as unset.
UNSET = "API_KEYS API_KEYS_FILE NATS_URL NATS_URL_FILE TLS_CERT TLS_KEY TLS_CLIENT_CA".split()
SETTINGS = {"LISTEN": "127.0.0.1:0", "DRAIN_DELAY": "0", "DRAIN_TIMEOUT": "1s", **dict.fromkeys(UNSET, "")}
STOP_SECONDS = 60

log = logging.getLogger("brz.serve")
_lifelines: weakref.WeakSet[IO[bytes]] = weakref.WeakSet()


class LocalServer:
    """It stops on `stop()`, when nothing refers to it, or when Python ends."""

    def __init__(self) -> None:
        process = subprocess.Popen(
            ["/bin/sh", "-c", WATCHED, _find_program()],
            env={**os.environ, **{f"BRZ_{name}": value for name, value in SETTINGS.items()}},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,  # Ctrl+C, and a notebook's interrupt, are for Python alone
        )
        assert process.stdin and process.stdout
        _lifelines.add(process.stdin)
        self.stop = weakref.finalize(self, _stop, process, process.stdin)
        link: Future[tuple[str, str]] = Future()
        threading.Thread(target=_read_log, args=(process.stdout, link), daemon=True).start()
        try:
            self.url, self.key = link.result()
        except BaseException:
            self.stop()
            raise


def _find_program() -> str:
    advice = "set BRZ_URL to a server, or put the program on PATH with `go install ./server/cmd/brz` in a clone"
    program = shutil.which("brz")
    if not program:
        raise UnavailableError(f"there is no URL, and no brz on PATH: {advice}")
    # Breezy's command is brz too, and its `serve` offers the current folder to the network.
    if not subprocess.run([program, "version"], capture_output=True).stdout.startswith(b"brz "):
        raise UnavailableError(f"{program} is not Blast Radius Zero: {advice}")
    return program


def _read_log(output: IO[bytes], link: Future[tuple[str, str]]) -> None:
    """Find the server's link, show an image's build, and pass its log on, until it ends."""
    last = "it printed nothing"
    with output, open(output.fileno(), encoding="utf-8", errors="replace", closefd=False) as lines:
        for line in map(str.rstrip, lines):
            if not link.done() and (found := re.fullmatch(r"Open (http://127\.0\.0\.1:\d+)/#key=(\S+)", line)):
                link.set_result((found[1], found[2]))
                continue
            try:
                last = json.loads(line)["msg"]
                log.info("%s", line)
            except (ValueError, LookupError, TypeError):
                last = line
                print(line, file=sys.stderr)
    if not link.done():
        link.set_exception(UnavailableError(f"brz serve did not start: {last}"))


def _stop(process: subprocess.Popen[bytes], lifeline: IO[bytes]) -> None:
    if lifeline.closed:  # in a forked child
        return
    lifeline.close()
    try:
        process.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _let_go() -> None:
    """A forked child may use its parent's server, but neither stops it nor keeps it alive."""
    for lifeline in _lifelines:
        lifeline.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go)
