"""Finds the files that a program left in /tmp, since only those under /work go back to the caller."""

from __future__ import annotations

import os
import stat

MAX_NAMES = 4  # one more than a hint shows
MAX_LOOKED_AT = 200
# Caches and settings, since HOME is /tmp, and what tempfile, multiprocessing, joblib and pytest name by themselves.
SCRATCH = (".", "tmp", "pymp-", "joblib_", "pytest-of-", "__pycache__")


class Strays:
    def __init__(self) -> None:
        self.seen: set[str] = set()

    def find(self, *, lasting: bool) -> list[str]:
        """Name a few. Where /tmp outlasts the call, as in a session, each file is named once."""
        found: list[str] = []
        paths = ["/tmp"]
        for path in paths:
            try:
                info = os.lstat(path)
                if stat.S_ISDIR(info.st_mode):
                    names = sorted(name for name in os.listdir(path) if not name.startswith(SCRATCH))
                    paths += [f"{path}/{name}" for name in names[: MAX_LOOKED_AT - len(paths)]]
                elif stat.S_ISREG(info.st_mode) and info.st_size:
                    found.append(path)
            except OSError:
                pass
        new = [path for path in found if path not in self.seen]
        self.seen = set(found) if lasting else set()
        return [path[:255] for path in new[:MAX_NAMES]]
