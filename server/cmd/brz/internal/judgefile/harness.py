"""Runs a solution and its tests under the conditions of OpenAI's human-eval harness, so that the verdicts agree.

The judged program only names the solution's text. A test is this file and one call of `run`.
"""

import builtins
import io
import sys

# What that harness sets to None, so that a solution which uses one fails. The container needs none of this.
DISABLED = {
    "builtins": "exit help quit",
    "os": """chdir chmod chown chroot fchdir fchmod fchown fork forkpty getcwd kill killpg lchflags lchmod lchown
        putenv remove removedirs rename renames replace rmdir setuid system truncate unlink""",
    "shutil": "chown move rmtree",
    "subprocess": "Popen",
}
UNIMPORTABLE = ("ipdb", "joblib", "psutil", "resource", "tkinter")
# The harness loads these before it disables anything. Two are in DISABLED, and the others would not work afterwards.
LOADED_FIRST = ("multiprocessing", "numpy", "shutil", "subprocess", "tempfile")


class Unreadable(io.StringIO):
    """All three standard streams. It has no buffer and no descriptor, and input() fails."""

    def read(self, *_: object) -> str:
        raise OSError("a solution that is judged by test code has no standard input")

    readline = readlines = read  # type: ignore[assignment]

    def readable(self) -> bool:
        return False


def disable() -> dict[tuple[str, str], object]:
    """Return what was there."""
    before = {}
    if "tempfile" in sys.modules:
        vars(sys.modules["tempfile"])["tempdir"] = "/tmp"  # to find it takes os.getcwd
    for module, names in DISABLED.items():
        for name in names.split() if module in sys.modules else ():
            before[module, name] = getattr(sys.modules[module], name, None)
            setattr(sys.modules[module], name, None)
    return before


def run(source: str) -> None:
    """Run the text with empty globals, where __name__ is not "__main__"."""
    plain_import, before = builtins.__import__, disable()

    def load(name: str, *rest: object, **named: object) -> object:
        """Importing them all ahead would cost more than most tests, so each is loaded when it is first asked for."""
        if name.partition(".")[0] in LOADED_FIRST and name.partition(".")[0] not in sys.modules:
            builtins.__import__ = plain_import
            for (module, attribute), value in before.items():
                setattr(sys.modules[module], attribute, value)
            try:
                plain_import(name.partition(".")[0])
            finally:
                before.update(disable())
                builtins.__import__ = load  # type: ignore[assignment]
        return plain_import(name, *rest, **named)  # type: ignore[arg-type]

    builtins.__import__ = load  # type: ignore[assignment]
    sys.modules.update(dict.fromkeys(UNIMPORTABLE))  # type: ignore[arg-type]
    streams = sys.stdin, sys.stdout, sys.stderr
    sys.stdin = sys.stdout = sys.stderr = Unreadable()
    try:
        exec(compile(source, "sample.py", "exec"), {})
    except Exception:
        with open("sample.py", "w") as file:  # so that the traceback shows its lines
            file.write(source)
        raise
    finally:
        sys.stdin, sys.stdout, sys.stderr = streams
        if "threading" in sys.modules:
            vars(sys.modules["threading"])["_shutdown"] = int  # the verdict does not wait for the solution's threads
