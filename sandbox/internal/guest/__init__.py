"""The supervisor: PID 1 of every container. It runs on CPython 3.9 and later."""
