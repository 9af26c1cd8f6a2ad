"""Tells the guarded exit which code a SystemExit gave.

Python frees that exception before any `atexit` handler runs, and keeps the code in a C variable. But it gets
the code as an attribute, and is the only one to ask with no frame beneath. So `SystemExit.code` becomes
a property, which works as the member did and notes that one answer.
"""

from __future__ import annotations

import gc
from builtins import bool, int, len, str, type  # noqa: UP029  # a program may patch these
from sys import _getframe, getprofile, gettrace
from types import MemberDescriptorType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from functools import partial
else:
    from _functools import partial


class Member(property):
    """A property that passes for the member. A dataclass would take any other for the default of its field `code`."""

    __class__ = MemberDescriptorType  # type: ignore[assignment]
    __name__, __objclass__ = "code", SystemExit


class ExitCode:
    def __init__(self, type_modified: Callable[[type], object]) -> None:
        self.given: list[int | None] = []
        (members,) = gc.get_referents(vars(SystemExit))
        self.member = members["code"]
        getter = unless_traced(self.read, self.member.__get__)
        members["code"] = Member(getter, self.member.__set__, self.member.__delete__)
        members["code"].__doc__ = self.member.__doc__
        type_modified(SystemExit)

    def read(self, error: SystemExit) -> object:
        code = self.member.__get__(error)
        try:
            if _getframe().f_back is None:
                self.given.append(status_for(code))
        except BaseException:
            pass  # the program has broken its interpreter, and gets the real teardown
        return code

    def status(self) -> int | None:
        """Return what Python is about to exit with, or None if that is in doubt or there was no SystemExit."""
        return self.given[0] if len(self.given) == 1 else None


def unless_traced(usual: Callable[[SystemExit], object], traced: object) -> Callable[[SystemExit], object]:
    """Return `lambda error: (traced if gettrace() or getprofile() else usual)(error)`, but made of C callables.

    So it has no frame that a tracer could fail in, which would make Python exit with 1.
    """
    is_traced = map(any, zip(iter(gettrace, 0), iter(getprofile, 0)))
    getters = map((usual, traced).__getitem__, is_traced)
    return type("Getter", (), {"__call__": property(partial(next, getters))})()  # type: ignore[no-any-return]


def status_for(code: object) -> int | None:
    if code is None:
        return 0
    if type(code) is str:  # which Python prints
        return 1
    return code & 0xFF if (type(code) is int or type(code) is bool) and -(1 << 31) <= code < 1 << 31 else None
