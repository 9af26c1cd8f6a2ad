"""What the one-line bootstrap runs: it unpacks the supervisor and starts the real interpreter.

That interpreter is `python3 -u main.py`, held in its start-up by the hook. This one is
thrown away, so it imports nothing that takes time.
"""

import marshal
import posix
import sys
from _frozen_importlib_external import MAGIC_NUMBER

FOLDER = "/tmp/.brz"
PROBE = b"""
import atexit, posix
atexit.register(lambda: posix._exit(0 if {"__file__", "__cached__"} <= set(globals()) else 1))
raise SystemExit(1)
"""


def exits_differ() -> bool:
    """Say whether `atexit` can tell SystemExit from a script's end, as the guarded exit must.

    Up to 3.13 it can, by an accident of the C code, so each image's Python is asked.
    """
    with open("/tmp/probe.py", "wb") as file:
        file.write(PROBE)
    pid = posix.posix_spawn(sys.executable, [sys.executable, "-IS", "/tmp/probe.py"], posix.environ)
    return posix.waitpid(pid, 0)[1] == 0


def compile_all(sources: "dict[str, str]") -> bytes:
    """Compile the supervisor, and give the host the result for the image's later containers."""
    header = MAGIC_NUMBER + bytes(12)
    files = {
        name + "c": header + marshal.dumps(compile(text, f"<{name}>", "exec", optimize=2))
        for name, text in sources.items()
    }
    if exits_differ():
        files["exits-differ"] = b""
    bytecode = marshal.dumps(files)
    sys.stdout.buffer.write(b"C" + bytes(4) + len(bytecode).to_bytes(4, "big") + bytecode)  # a compiled frame
    sys.stdout.buffer.flush()
    return bytecode


def set_stack(size: int) -> None:
    """The kernel leaves room for the stack when it starts a program, so this must come before the real interpreter."""
    import resource

    most = resource.getrlimit(resource.RLIMIT_STACK)[1]
    resource.setrlimit(resource.RLIMIT_STACK, (size if most == resource.RLIM_INFINITY else min(size, most), most))


def start(bytecode: bytes, setup: str, env: "dict[str, str]", stack: int) -> None:
    if stack:
        set_stack(stack)
    posix.mkdir(FOLDER)
    files = marshal.loads(bytecode)
    for name, content in {
        "sitecustomize.pyc": files["sitecustomize.pyc"],
        "guest.pyc": files["guest/__init__.pyc"],  # which takes the rest from the next
        "bytecode": bytecode,
        "setup.json": setup.encode(),
    }.items():
        with open(f"{FOLDER}/{name}", "wb") as file:
            file.write(content)

    # The frames move to 3 and 4, and the standard streams become the kinds of file that a
    # program will get, since Python looks at them only once.
    posix.dup2(0, 3)
    posix.dup2(1, 4)
    posix.dup2(posix.open(FOLDER + "/setup.json", posix.O_RDONLY), 0)
    posix.dup2(2, 1)

    environ = {**posix.environ, **{name.encode(): value.encode() for name, value in env.items()}}
    inherited = environ.get(b"PYTHONPATH")
    environ[b"PYTHONPATH"] = FOLDER.encode() + (b":" + inherited if inherited else b"")
    posix.execve(sys.executable, ["python3", "-u", "main.py"], environ)
