"""A cell's traceback, as plain Python would print it."""

from __future__ import annotations

import io
import sys
from types import TracebackType

# The notebook's own frames, and IPython's. The supervisor's files are compiled under names like the first.
MACHINERY = ("<guest/", "/IPython/core/")


def render(error: BaseException) -> str:
    """Leave out the frames before the cell's, and those of the machinery between a magic and its code."""
    if type(error).__name__ == "UsageError" and type(error).__module__ in ("IPython.core.error", "guest.magics"):
        return f"UsageError: {error}\n"
    kept: list[TracebackType] = []
    trace, outside = error.__traceback__, True
    while trace:
        name = trace.tb_frame.f_code.co_filename
        outside = outside and not name.startswith(("<cell ", "/work/"))
        if not outside and not any(part in name for part in MACHINERY):
            kept.append(trace)
        trace = trace.tb_next
    for entry in reversed(kept):
        trace = TracebackType(trace, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    BaseException.with_traceback(error, trace)
    try:
        import traceback

        return "".join(traceback.format_exception(type(error), error, trace))
    except Exception:  # a file in /work shadows a module that it needs
        stderr, text = sys.stderr, io.StringIO()
        sys.stderr = text
        sys.__excepthook__(type(error), error, trace)
        sys.stderr = stderr
        return text.getvalue()
