"""The guarded exit: skips the interpreter's teardown where nothing could tell the difference.

Teardown is half of a short program's time. The guard is the last `atexit` handler to run, so
threads are joined and the program's own handlers are done. In any doubt it returns, and the
real teardown follows. It holds its own references, since a program may patch any module.
"""

from __future__ import annotations

import atexit
import gc
import sys
from _thread import _count as thread_count
from _weakref import ReferenceType
from gc import get_objects, get_referrers, unfreeze
from os import _exit
from sys import _getframe, getallocatedblocks, getprofile, gettrace

# Listing a large heap takes memory that the program may not have.
MAX_NEW_BLOCKS = 100_000
# C modules whose objects leave nothing behind when they are not freed.
HARMLESS = {
    "_ast", "_bisect", "_blake2", "_datetime", "_decimal", "_hashlib", "_heapq", "_opcode", "_random", "_sha2",
    "_sha512", "_statistics", "_string", "_struct", "_tokenize", "_typing", "array", "cmath", "errno", "itertools",
    "math", "unicodedata",
}  # fmt: skip


class GuardedExit:
    def __init__(self, exits_differ: bool) -> None:
        """Make this before the preloads, which register handlers and load C modules too."""
        self.exits_differ = exits_differ  # see start.py
        self.harmless = HARMLESS | set(sys.modules)
        self.streams = sys.stdout, sys.stderr
        self.main = vars(sys.modules["__main__"])
        self.blocks = 0
        self.marker: list[object] = []
        atexit.register(self.leave)

    def freeze(self) -> None:
        """Set the supervisor's heap aside, so that the collector lists only a program's objects."""
        self.harmless |= {name for name in sys.modules if is_pure(name)}
        gc.freeze()
        self.blocks = getallocatedblocks()
        self.marker = [object()]

    def leave(self) -> None:
        if not self.marker or not get_referrers(self.marker[0]):
            return  # the program froze the heap itself, marker and all
        try:
            if _getframe().f_back is None and self.ended_well() and self.nothing_to_finalise():
                for stream in self.streams:
                    stream.flush()
                _exit(0)
        except Exception:
            pass
        unfreeze()  # teardown frees the modules by collecting them, __main__ too

    def ended_well(self) -> bool:
        """Say whether main.py ran to its last line, the one case in which the exit code is known."""
        return (
            self.exits_differ
            and "__file__" not in self.main
            and "__cached__" not in self.main
            and type(self.main["__loader__"]).__name__ == "SourceFileLoader"
            and not hasattr(sys, "last_value")
        )

    def nothing_to_finalise(self) -> bool:
        if thread_count() or gettrace() or getprofile() or gc.callbacks or gc.get_debug():
            return False
        if sys.stdout is not self.streams[0] or sys.stderr is not self.streams[1]:
            return False
        if getallocatedblocks() > self.blocks + MAX_NEW_BLOCKS:
            return False
        if not all(map(is_pure, sys.modules.keys() - self.harmless)):
            return False
        objects = get_objects()
        kinds = set(map(type, objects))
        if any(issubclass(kind, ReferenceType) for kind in kinds) and any(map(calls_back, objects)):
            return False
        if any(kind.__name__.endswith("ProxyType") for kind in kinds):
            return False  # a weak proxy hides its callback
        kinds.update([item for item in objects if issubclass(type(item), type)])
        return not any("__del__" in vars(base) for kind in kinds for base in kind.__mro__)


def is_pure(name: str) -> bool:
    """Say whether a module is written in Python, or is a stand-in that has no spec."""
    spec = getattr(sys.modules[name], "__spec__", None)
    return spec is None or spec.origin in (None, "frozen") or spec.origin.endswith(".py")


def calls_back(item: object) -> bool:
    """Say whether this is a weak reference with a callback, other than an abstract class's cache."""
    if not issubclass(type(item), ReferenceType):
        return False
    callback = item.__callback__  # type: ignore[attr-defined]
    return callback is not None and not (type(callback) is type(len) and callback.__name__ == "_destroy")
