"""A cell's `!` lines, and the `pip` that they find."""

from __future__ import annotations

import os
import sys

from . import FILES

PIP_FOLDER = "/tmp/.brz-pip"


def run(line: str) -> int:
    """Run a line with both its streams going to `sys.stdout`, as in a notebook, and return its exit code."""
    import codecs
    import subprocess

    stdout = sys.stdout
    direct = stdout is sys.__stdout__
    stdout.flush()
    with subprocess.Popen(
        line, shell=True, executable=shell(), stdout=None if direct else subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        try:
            stdout.writelines(codecs.iterdecode(process.stdout or (), "utf-8", "replace"))
            return process.wait()
        finally:
            process.kill()  # if an interrupt has not ended it


def output_of(line: str) -> str:
    import contextlib
    import io

    with contextlib.redirect_stdout(io.StringIO()) as output:
        run(line)
    return output.getvalue()


def shell() -> str:
    return "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"


def offer_pip(source: str) -> None:
    """If the code names pip and the image has none, give its child processes offline_pip.py under that name.

    Nothing writable may be executed, so the command is a function that Bash takes from the environment.
    """
    if "pip" not in source:
        return
    import re
    import shlex
    from importlib.machinery import PathFinder

    if not re.search(r"\bpip3?\b", source):
        return
    for name in "pip", "pip3":
        os.environ[f"BASH_FUNC_{name}%%"] = f'() {{ {shlex.quote(sys.executable)} -m pip "$@"; }}'
    if PathFinder.find_spec("pip"):
        os.environ.setdefault("PIP_NO_INDEX", "1")  # or it would try the network for a long time
        return
    try:
        os.makedirs(PIP_FOLDER, exist_ok=True)
        with open(PIP_FOLDER + "/pip.pyc", "wb") as module:
            module.write(FILES["guest/offline_pip.pyc"])
    except OSError:
        return  # /tmp is full, and the cell may have other things to do
    path = os.environ.get("PYTHONPATH", "")
    if PIP_FOLDER not in path.split(":"):
        os.environ["PYTHONPATH"] = f"{path}:{PIP_FOLDER}" if path else PIP_FOLDER
