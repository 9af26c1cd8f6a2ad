"""First uses that the supervisor makes itself, so that no fork pays for their imports and compiled patterns."""

from __future__ import annotations

import gc
import sys
from _io import BytesIO, StringIO


def rehearse(module: str) -> None:
    """Use a module that has just been imported for the runs of a shared container."""
    for _ in range(3):  # Python adapts code to its use only once it has run a few times
        if module == "traceback":
            format_traceback()
        elif module == "unittest":
            run_no_tests()


def format_traceback() -> None:
    import linecache
    import traceback

    try:
        linecache.getline([], 1)  # type: ignore[arg-type]  # fails in a short file whose source can be shown
    except TypeError:
        traceback.format_exc()
    linecache.clearcache()


def run_no_tests() -> None:
    import unittest

    runner = unittest.TextTestRunner(StringIO())
    unittest.main(type(sys)("empty"), argv=["main.py"], exit=False, testRunner=runner)


def draw_chart() -> None:
    """Draw once, outside pyplot, so that the imports and caches of a first chart are there already."""
    figure = sys.modules["matplotlib.figure"].Figure()
    axes = figure.add_subplot(title="Chart")
    axes.bar(["a", "b"], [1, 2])
    axes.plot([1, 2])
    figure.savefig(BytesIO(), format="png", bbox_inches="tight")
    del figure, axes
    gc.collect()
