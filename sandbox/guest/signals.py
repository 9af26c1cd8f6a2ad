"""`signal` without its enums, whose conversions would cost each fork dozens of copied pages."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

__all__ = ["signal"]
