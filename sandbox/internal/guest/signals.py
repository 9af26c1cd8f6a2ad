"""`signal` without its enums, whose conversions would cost each fork dozens of copied pages."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

__all__ = ["signal"]
