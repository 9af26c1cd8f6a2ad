"""The guarded exit: skips the interpreter's teardown where nothing could tell the difference.

Teardown takes longer than a short program. The guard is the last `atexit` handler to run, so
threads are joined and the program's own handlers are done. In any doubt it returns, and the
real teardown follows. It holds its own references, since a program may patch any module.
"""

from __future__ import annotations

import atexit
import gc
import sys
from _io import BufferedRandom, BufferedReader, BufferedWriter, BytesIO, FileIO, StringIO, TextIOWrapper
from _thread import _count as thread_count
from _weakref import CallableProxyType, ProxyType, ReferenceType
from gc import freeze, get_objects, get_referrers, unfreeze
from os import _exit
from sys import _getframe, getallocatedblocks, getprofile, gettrace, modules
from types import BuiltinFunctionType, FunctionType, GeneratorType, MethodType

from . import arrow
from .ending import ended_main
from .exit_code import ExitCode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from functools import partial
    from typing import TextIO

    from .container import Container
else:
    from _functools import partial

# Listing a large heap takes memory that the program may not have.
MAX_NEW_BLOCKS = 200_000
TRACKED = 1 << 14  # Py_TPFLAGS_HAVE_GC
FILES = {BufferedRandom, BufferedReader, BufferedWriter, FileIO, TextIOWrapper}

# Packages whose C objects leave nothing behind when they are not freed, or else have a finaliser.
HARMLESS = set(
    """
    _ast _bisect _blake2 _bz2 _collections _contextvars _csv _cyutility _datetime _decimal _elementtree _hashlib
    _heapq _json _locale _lzma _opcode _operator _pickle _posixsubprocess _queue _random _sha2 _sha512 _socket _sre
    _statistics _string _struct _tokenize _typing _uuid _zoneinfo array binascii cmath errno fcntl grp itertools math
    mmap pwd pyexpat termios unicodedata zlib
    numpy pandas matplotlib PIL contourpy kiwisolver
    """.split()
)
# Those whose weak references only keep their own books.
BOOKKEEPERS = {"_weakrefset", "matplotlib", "weakref"}


class GuardedExit:
    def __init__(self, exits_differ: bool, container: Container) -> None:
        """Make this before the preloads, which register handlers and load C modules too."""
        self.flush_c_streams = container.flush_c_streams
        self.system_exit = ExitCode(container.type_modified) if exits_differ else None  # see start.py
        self.vetted = set(sys.modules)
        self.streams = sys.stdout, sys.stderr
        self.main = vars(sys.modules["__main__"])
        self.arrow_streams = arrow.Streams()
        self.blocks = 0
        self.marker: list[object] = []
        self.is_last = not atexit._ncallbacks()  # a handler from the image's own start-up hooks runs after it
        atexit.register(self.leave)

    def freeze(self) -> None:
        """Set the supervisor's heap aside, so that the collector lists only a program's objects."""
        self.vetted |= set(filter(is_harmless, list(sys.modules))) | self.arrow_streams.watch()
        if "numpy" in self.vetted:
            self.vetted.add("_ctypes")  # which numpy imports, so a program's own use of it cannot be seen
        gc.freeze()
        self.blocks = getallocatedblocks()
        self.marker = [object()]

    def leave(self) -> None:
        if not self.marker or not get_referrers(self.marker[0]):
            return  # the program froze the heap itself, marker and all
        try:
            if self.is_last and _getframe().f_back is None and self.nothing_to_finalise():
                if (code := self.exit_code()) is None or any(map(forgets_on_failure, self.streams)):
                    return hide_heap()
                for stream in self.streams:
                    stream.flush()
                if "_ctypes" in self.vetted:
                    self.flush_c_streams()
                _exit(code)
        except Exception:
            pass
        unfreeze()  # teardown frees the modules by collecting them, __main__ too

    def exit_code(self) -> int | None:
        """Return the code that Python is about to exit with, if it is certain."""
        if not self.system_exit:
            return None
        if "__file__" in self.main or "__cached__" in self.main:
            return self.system_exit.status()
        if self.system_exit.given or type(self.main["__loader__"]).__name__ != "SourceFileLoader":
            return None
        if not hasattr(sys, "last_value"):
            return 0
        return 1 if isinstance(sys.last_value, Exception) and ended_main(sys.last_traceback) else None

    def nothing_to_finalise(self) -> bool:
        if thread_count() or gettrace() or getprofile() or gc.callbacks or gc.get_debug():
            return False
        if sys.stdout is not self.streams[0] or sys.stderr is not self.streams[1] or self.arrow_streams.asked_for:
            return False
        if getallocatedblocks() > self.blocks + MAX_NEW_BLOCKS:
            return False
        if not self.vetted.issuperset(sys.modules) and not all(map(is_harmless, sys.modules.keys() - self.vetted)):
            return False
        objects = get_objects()
        suspects = set(filter(may_act, set(map(type, objects))))
        out, err = (stream.buffer for stream in self.streams)  # new if the run is buffered, and flushed with them
        return not any(acts(item) for item in objects if type(item) in suspects and item is not out and item is not err)


def forgets_on_failure(stream: TextIO) -> bool:
    """Say whether a failed flush would drop the stream's text, and so leave Python no failure to report."""
    return type(stream.buffer) is FileIO and not stream.write_through  # type: ignore[attr-defined]


def hide_heap() -> None:
    """Leave the teardown no module to clear and no object to collect. It then ends with Python's own exit code."""
    kept: list[object] = [modules.copy()]
    kept.append(kept)  # a cycle, so it is never freed
    modules.clear()
    freeze()


def is_harmless(name: str) -> bool:
    """Say whether a module is known to be, is written in Python, or is a stand-in that has no spec."""
    if name.partition(".")[0] in HARMLESS:
        return True
    spec = getattr(sys.modules[name], "__spec__", None)
    return spec is None or spec.origin in (None, "frozen") or spec.origin.endswith(".py")


def has_finaliser(kind: type) -> bool:
    return any("__del__" in vars(base) for base in kind.__mro__)


def may_act(kind: type) -> bool:
    return issubclass(kind, (type, ReferenceType, ProxyType, CallableProxyType)) or has_finaliser(kind)


def acts(item: object) -> bool:
    """Say whether teardown could run code for an object of a kind that `may_act`."""
    kind = type(item)
    if kind in FILES:
        return not (item.closed or is_font(item))  # type: ignore[attr-defined]
    if kind is GeneratorType:
        return item.gi_frame is not None  # type: ignore[attr-defined]
    if kind in (BytesIO, StringIO):
        return False
    if has_finaliser(kind) or issubclass(kind, (ProxyType, CallableProxyType)):  # a proxy hides its callback
        return True
    if isinstance(item, type):  # the collector may not list its instances
        return not item.__flags__ & TRACKED and has_finaliser(item)
    return calls_back(item.__callback__)  # type: ignore[attr-defined]


def is_font(file: object) -> bool:
    """Say whether this is one of the files that matplotlib keeps open."""
    return getattr(file, "mode", "") == "rb" and str(getattr(file, "name", "")).endswith((".ttf", ".ttc", ".otf"))


def calls_back(callback: object) -> bool:
    """Say whether a weak reference's callback may do more than forget an entry."""
    if isinstance(callback, BuiltinFunctionType):
        return callback.__name__ != "_destroy"  # an abstract class's cache
    if isinstance(callback, partial):
        return calls_back(callback.func)
    if not isinstance(callback, (FunctionType, MethodType)):
        return callback is not None
    if callback.__qualname__.startswith("WeakMethod."):  # it passes the call on
        cells = dict(zip(callback.__code__.co_freevars, callback.__closure__ or ()))
        return calls_back(cells["callback"].cell_contents)
    return callback.__module__.partition(".")[0] not in BOOKKEEPERS
