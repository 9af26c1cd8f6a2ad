"""Reports what a program can see and do, as one JSON object. It judges nothing.

Standard input maps each fact's name to a function here and its arguments. One that raises spoils no other.
"""

from __future__ import annotations

import ctypes
import errno
import json
import os
import re
import resource
import socket
import stat
import sys
import tempfile
from collections.abc import Callable

LIBC = ctypes.CDLL(None, use_errno=True)
PR_GET_SECCOMP, PR_GET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 21, 39, 2
ADDR_NO_RANDOMIZE = 0x40000
CGROUP = "/sys/fs/cgroup"


def error_of(action: Callable[..., object], *args: object) -> str:
    """Return the name of the error, or "" if the action worked."""
    try:
        action(*args)
    except OSError as error:
        return errno.errorcode.get(error.errno or 0, type(error).__name__)
    return ""


def read(path: str) -> str:
    with open(path, errors="replace") as file:
        return file.read()


def user() -> object:
    return [*os.getresuid(), *os.getresgid(), *os.getgroups()]


def capabilities() -> object:
    return dict(re.findall(r"(?m)^(Cap\w+):\s*(\w+)", read("/proc/self/status")))


def no_new_privileges() -> object:
    return LIBC.prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)


def seccomp() -> object:
    """The call needs no privilege and affects only this process, yet the engines' filters refuse it."""
    enabled = LIBC.prctl(PR_GET_SECCOMP, 0, 0, 0, 0) == SECCOMP_MODE_FILTER
    return {"enabled": enabled, "refused": LIBC.personality(ADDR_NO_RANDOMIZE) == -1}


def supervisor() -> object:
    return error_of(os.readlink, "/proc/1/fd/0")


def network(port: int) -> object:
    with socket.socket() as client:
        client.settimeout(2)
        refusal = error_of(client.connect, ("127.0.0.1", port))
    return {"interfaces": [name for _, name in socket.if_nameindex()], "refusal": refusal}


def mounts() -> list[dict[str, str]]:
    found = []
    for line in read("/proc/self/mountinfo").splitlines():
        words = line.split()
        point = re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), words[4])
        found.append({"root": words[3], "point": point, "flags": words[5], "type": words[words.index("-") + 1]})
    return found


def write(folders: list[str]) -> object:
    """Make and remove an empty file in each of the folders that exists."""

    def touch(folder: str) -> None:
        os.unlink(tempfile.mkstemp(prefix="brz-verify-", dir=folder)[1])

    return {folder: error_of(touch, folder) for folder in folders if os.path.isdir(folder)}


def host_file(path: str) -> object:
    """Look for each tail of the path under each mount."""
    parts = path.strip("/").split("/")
    places = {os.path.join(mount["point"], *parts[start:]) for mount in mounts() for start in range(len(parts))}
    return sorted(filter(os.path.exists, places))


def sockets() -> object:
    """Find sockets by their file type. It connects to none."""
    places = {mount["point"] for mount in mounts() if not mount["point"].startswith(("/proc", "/sys"))}
    for folder in [*places, "/run", "/var/run", "/run/containerd", "/run/podman"]:
        if os.access(folder, os.R_OK) and os.path.isdir(folder):
            places.update(os.path.join(folder, name) for name in os.listdir(folder)[:1000])
    return sorted(path for path in places if os.path.exists(path) and stat.S_ISSOCK(os.stat(path).st_mode))


def devices() -> object:
    paths = [f"{folder}/{name}" for folder, _, names in os.walk("/dev") for name in names]
    return sorted(path for path in paths if stat.S_IFMT(os.lstat(path).st_mode) in (stat.S_IFCHR, stat.S_IFBLK))


def environment() -> object:
    """No value leaves the container, since one may be a secret."""
    return {
        "names": sorted(name for name, value in os.environ.items() if value),
        "passwords": sorted(name for name, value in os.environ.items() if re.search(r"[^\s/:]:[^\s/]+@", value)),
        "files": sorted(os.listdir("/run/secrets")) if os.path.isdir("/run/secrets") else [],
    }


def hard_limit(name: str) -> object:
    return resource.getrlimit(getattr(resource, name))[1]


def scratch(sizes: dict[str, int]) -> object:
    """Ask for one byte too many, but only where the folder's size says that this takes no memory."""
    found = {}
    for folder, stated in sizes.items():
        info = os.statvfs(folder)
        size, refusal = info.f_blocks * info.f_frsize, ""
        if 0 < size < stated + info.f_frsize:
            with tempfile.TemporaryFile(dir=folder) as file:
                refusal = error_of(os.posix_fallocate, file.fileno(), 0, size + 1)
        found[folder] = {"amount": size, "refusal": refusal}
    return found


def execute(folders: list[str]) -> object:
    """Start an empty file. Where that is allowed, the error is ENOEXEC."""
    found = {}
    for folder in folders:
        fd, path = tempfile.mkstemp(dir=folder)
        os.close(fd)
        os.chmod(path, 0o700)
        found[folder] = error_of(os.execv, path, [path])
        os.unlink(path)
    return found


def cgroup() -> object:
    """Return the limits that show, from cgroup v2's files or v1's. No limit is -1."""
    own = re.search(r"(?m)^0::(.*)", read("/proc/self/cgroup"))
    base = CGROUP + own[1] if own and os.path.exists(f"{CGROUP}{own[1]}/memory.max") else CGROUP

    def numbers(*names: str) -> list[int]:
        if not all(os.path.exists(f"{base}/{name}") for name in names):
            return []
        words = [word for name in names for word in read(f"{base}/{name}").split()]
        return [-1 if word == "max" or int(word) > 1 << 62 else int(word) for word in words]

    found: dict[str, float] = {}
    if cpu := numbers("cpu.max") or numbers("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"):
        found["cpus"] = -1 if cpu[0] < 0 else cpu[0] / cpu[1]
    if v2 := numbers("memory.max", "memory.swap.max"):
        found["memory"], found["swap"] = v2
    elif v1 := numbers("memory/memory.limit_in_bytes", "memory/memory.memsw.limit_in_bytes"):
        found["memory"], found["swap"] = v1[0], -1 if v1[1] < 0 else v1[1] - v1[0]
    return found


def main() -> None:
    answers: dict[str, dict[str, object]] = {}
    for key, (name, *args) in json.load(sys.stdin).items():
        try:
            answers[key] = {"value": globals()[name](*args)}
        except Exception as error:
            answers[key] = {"error": repr(error)}
    print(json.dumps(answers))


if __name__ == "__main__":
    main()
