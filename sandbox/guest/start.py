"""What the one-line bootstrap runs: it unpacks the supervisor and starts the real interpreter.

That interpreter is `python3 -u main.py`, held in its start-up by the hook. This one is
thrown away, so it imports nothing that takes time.
"""

import posix

FOLDER = "/tmp/.brz"


def start(files: "dict[str, str]", env: "dict[str, str]") -> None:
    import sys

    posix.mkdir(FOLDER)
    posix.mkdir(FOLDER + "/guest")
    for name, text in files.items():
        with open(f"{FOLDER}/{name}", "wb") as file:
            file.write(text.encode())

    # The frames move to 3 and 4, and the standard streams become the kinds of file that a
    # program will get, since Python looks at them only once.
    posix.dup2(0, 3)
    posix.dup2(1, 4)
    posix.dup2(posix.memfd_create("stdin"), 0)
    posix.dup2(2, 1)

    environ = {**posix.environ, **{name.encode(): value.encode() for name, value in env.items()}}
    inherited = environ.get(b"PYTHONPATH")
    environ[b"PYTHONPATH"] = FOLDER.encode() + (b":" + inherited if inherited else b"")
    posix.execve(sys.executable, ["python3", "-u", "main.py"], environ)
