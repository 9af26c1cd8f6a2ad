"""The supervisor: PID 1 of every container. It runs on CPython 3.9 and later.

Its modules arrive in one file, and `load` runs them. That takes half as long as Python's import system would,
and keeps them out of `sys.modules`. They import each other only at their top level.
"""

from __future__ import annotations

import builtins
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.path.dirname(__file__)
PYC_HEADER = 16
package, real_import = sys.modules[__name__], builtins.__import__

with open(FOLDER + "/bytecode", "rb") as file:
    FILES: dict[str, bytes] = marshal.loads(file.read())  # by name: see start.py


def load(name: str) -> Any:
    """Return one of the package's modules, which the first call runs."""
    if name not in vars(package):
        module = type(sys)(f"guest.{name}")
        outer, builtins.__import__ = builtins.__import__, import_for_guest
        try:
            exec(marshal.loads(FILES[f"guest/{name}.pyc"][PYC_HEADER:]), vars(module))
        finally:
            builtins.__import__ = outer
        setattr(package, name, module)
    return vars(package)[name]


def import_for_guest(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    """Stands in for `__import__`, and takes over the package's own relative imports."""
    if not level or not globals["__name__"].startswith("guest."):
        return real_import(name, globals, locals, fromlist, level)
    for module in [name] if name else fromlist:
        load(module)
    return load(name) if name else package
