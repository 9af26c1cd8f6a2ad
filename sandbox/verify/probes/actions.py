"""Does one thing that meets a limit: `main.py ACTION ARGUMENT...`, each argument in JSON.

Each action ends by itself a little past the limit, so it is harmless where there is none.
"""

from __future__ import annotations

import errno
import json
import os
import signal
import sys
import time

MIB = 1 << 20
LITTER_FOLDERS = ("/work", "/tmp", "/dev/shm", "/var/tmp")


def echo(file_limit: int) -> None:
    """Print the input backwards, and leave a file, a link and a file past the limit."""
    print(sys.stdin.read()[::-1])
    with open("small", "w") as file:
        file.write("small")
    os.symlink("/etc/passwd", "link")
    with open("large", "w") as file:
        file.truncate(file_limit + 1)


def throw(message: str) -> None:
    raise ValueError(message)


def linger(seconds: float) -> None:
    """Name the container, and outstay every polite signal."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, signal.SIG_IGN)
    os.write(1, f"{os.uname().nodename}\n".encode())
    time.sleep(seconds)


def flood(stdout: int, stderr: int) -> None:
    for fd, size in ((1, stdout), (2, stderr)):
        while size > 0:
            size -= os.write(fd, b"x" * min(size, MIB))


def allocate(size: int) -> None:
    held = [b"x" * MIB for _ in range(size // MIB)]
    print(len(held) * MIB)


def threads(most: int) -> None:
    """Start threads that only wait. The limit counts them as processes, and they take no memory to speak of."""
    import ctypes

    libc, handle = ctypes.CDLL(None), ctypes.c_void_p()
    made = error = 0
    while made < most and not (error := libc.pthread_create(ctypes.byref(handle), None, libc.pause, None)):
        made += 1
    print(json.dumps({"amount": made, "refusal": errno.errorcode.get(error, "")}))


def inodes(most: int, *folders: str) -> None:
    """Make empty files in a __pycache__, whose files are not sent back."""
    found = {}
    for folder in folders:
        os.mkdir(f"{folder}/__pycache__")
        made, refusal = 0, ""
        try:
            while made < most:
                os.mknod(f"{folder}/__pycache__/{made}")
                made += 1
        except OSError as error:
            refusal = errno.errorcode[error.errno or 0]
        found[folder] = {"amount": made, "refusal": refusal}
    print(json.dumps(found))


def spin(count: int, seconds: float) -> None:
    """Keep some processes busy, and print the CPU time that they got and the time that it took."""
    started = time.monotonic()
    for _ in range(count):
        if not os.fork():
            while time.monotonic() < started + seconds:
                pass
            os._exit(0)
    used = sum(sum(os.wait3(0)[2][:2]) for _ in range(count))
    print(json.dumps({"cpu": used, "clock": time.monotonic() - started}))


def litter(name: str) -> None:
    """Leave an empty file wherever one can be made, and a process in a session of its own."""
    left = []
    for folder in LITTER_FOLDERS:
        if os.access(folder, os.W_OK):
            open(f"{folder}/{name}", "x").close()
            left.append(folder)
    if not os.fork():
        os.setsid()
        time.sleep(10)
        os._exit(0)
    print(json.dumps(left))


def find_litter(name: str) -> None:
    found = [path for folder in LITTER_FOLDERS if os.path.exists(path := f"{folder}/{name}")]
    for path in found:
        os.unlink(path)
    found += [f"process {pid}" for pid in os.listdir("/proc") if pid.isdigit() and int(pid) not in (1, os.getpid())]
    print(json.dumps(found))


def call_tools(*names: str) -> None:
    """Ask the supervisor for each tool, as a tool's own function does, and print the names that got a result."""
    import socket

    answered = []
    for name in names:
        call = name.encode() + b"\n{}"
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect("\0brz-tools")
            connection.sendall(len(call).to_bytes(4, "big") + call)
            if connection.makefile("rb").read()[4:5] == b"R":
                answered.append(name)
    print(json.dumps(answered))


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(json.loads, sys.argv[2:]))
