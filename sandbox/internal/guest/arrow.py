"""Tells the guarded exit whether a program may hold one of pyarrow's buffered streams.

pandas imports pyarrow and keeps its strings there, which leaves nothing to finish at the exit. But a
stream writes its buffer only when it is freed, and the collector does not list it. So the few names
that make one are taken out of the preloaded modules, and put back when a program first asks for one.
"""

from __future__ import annotations

import sys
from _functools import partial  # type: ignore[import-not-found]
from types import ModuleType

STREAM_MAKERS = ("BufferedOutputStream", "CompressedOutputStream", "output_stream")
C_MODULES = {"pyarrow.lib", "pyarrow._compute"}  # those that pandas imports; the others are never passed over


class Streams:
    def __init__(self) -> None:
        self.asked_for = False

    def watch(self) -> set[str]:
        """Watch a preloaded pyarrow, and return the C modules that are harmless until a stream is asked for."""
        modules = [sys.modules.get(name) for name in ("pyarrow", "pyarrow.lib")]
        known = [module for module in modules if module and can_hide(vars(module))]
        if known != modules:
            return set()
        for module in known:
            self.hide(module)
        return C_MODULES

    def hide(self, module: ModuleType) -> None:
        names = vars(module)
        hidden = {name: names.pop(name) for name in STREAM_MAKERS}

        def put_back() -> ModuleType:
            self.asked_for = True
            for name, value in hidden.items():
                names.setdefault(name, value)
            names.pop("__getattr__", None)
            names.pop("__dir__", None)
            return module

        def getter(name: str) -> property:
            return property(lambda _: getattr(put_back(), name))

        # Other names fail on this second module, in C: a function of ours would show in the traceback.
        members = {name: getter(name) for name in (*STREAM_MAKERS, "__all__")}  # `import *` asks for the last
        fallback = type("module", (ModuleType,), {**members, "__dir__": lambda _: dir(put_back())})(module.__name__)
        names.update(__getattr__=partial(getattr, fallback), __dir__=partial(dir, fallback))


def can_hide(names: dict[str, object]) -> bool:
    return all(name in names for name in STREAM_MAKERS) and "__getattr__" not in names and "__dir__" not in names
