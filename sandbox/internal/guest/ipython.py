"""Runs cells with the image's own IPython, which only a session imports."""

from __future__ import annotations

import sys

from . import commands, tracebacks
from .streams import open_sparing_streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .display import Forms, Screen
    from .libraries import Figures
    from .loop import Loop


def start(screen: Screen, figures: Figures, loop: Loop) -> Callable[[str], None] | None:
    """Return the function that runs a cell, or None if the image has no IPython that works."""
    try:
        import IPython  # noqa: F401

        return new_shell(screen, figures, loop).run  # type: ignore[no-any-return]
    except Exception as error:
        if not isinstance(error, ModuleNotFoundError) or error.name != "IPython":
            print(f"IPython did not start, so this session has only a few magics: {error!r}", file=sys.stderr)
        return None


def new_shell(screen: Screen, figures: Figures, loop: Loop) -> Any:
    """The classes are made here because their bases cannot be imported any sooner."""
    import contextlib
    import warnings

    from IPython.core.compilerop import CachingCompiler
    from IPython.core.displayhook import DisplayHook
    from IPython.core.displaypub import DisplayPublisher
    from IPython.core.formatters import DisplayFormatter
    from IPython.core.interactiveshell import InteractiveShell
    from IPython.utils.text import LSString, SList
    from traitlets.config import Config

    class Compiler(CachingCompiler):
        def get_code_name(self, _raw: str, _transformed: str, number: int) -> str:
            return f"<cell {number}>"

    class Formatter(DisplayFormatter):
        def format(self, item: object, *args: Any, **options: Any) -> Any:
            if isinstance(item, figures.kinds):
                return figures.forms(item), {}
            return super().format(item, *args, **options)

    class Hook(DisplayHook):
        def write_output_prompt(self) -> None:
            pass

        def compute_format_data(self, result: object) -> Any:
            shell.mend_namespace()
            screen.set_value(result)
            return super().compute_format_data(result)

        def write_format_data(self, format_dict: Forms, _metadata: object = None) -> None:
            screen.show(format_dict, main=True)

        def log_output(self, _forms: Forms) -> None:
            pass  # it would keep every picture

    class Publisher(DisplayPublisher):
        def publish(self, data: Forms, *_args: object, **_options: object) -> None:
            screen.show(data)

        def clear_output(self, wait: bool = False) -> None:
            pass  # what was printed has been sent

    class Shell(InteractiveShell):
        errors: list[BaseException] = []  # those that IPython would have printed during this cell

        def run(self, source: str) -> None:
            """Raise the cell's exception, or else the last that a magic or a formatter has swallowed."""
            self.errors = []
            self.mend_namespace()
            try:
                result = self.run_cell(source, store_history=True)
                error = result.error_before_exec or result.error_in_exec or next(reversed(self.errors), None)
            finally:
                errors, self.errors = self.errors, []
            for other in errors:
                if type(other).__name__ == "CancelledError" and isinstance(error, KeyboardInterrupt):
                    error.with_traceback(other.__traceback__)  # where the cell was waiting
                elif other is not error:
                    sys.stderr.write(tracebacks.render(other))
            if error is not None:
                raise error

        def mend_namespace(self) -> None:
            """Put back what IPython cannot do without, if a cell has cleared its globals."""
            self.user_ns.setdefault("_oh", self.history_manager.output_hist)
            self.user_ns.setdefault("get_ipython", self.get_ipython)

        def showtraceback(self, exc_tuple: Any = None, *_args: object, **_options: object) -> None:
            if (error := (exc_tuple or sys.exc_info())[1]) is not None:
                self.errors.append(error)

        def showsyntaxerror(self, *_args: object, **_options: object) -> None:
            self.showtraceback()

        showindentationerror = showsyntaxerror

        def _format_exception_for_storage(self, _error: BaseException) -> dict[str, object]:
            return {}  # nothing reads IPython's own tracebacks, which are slow to make

        def _tee(self, channel: str) -> Any:
            return contextlib.nullcontext()  # it would keep all that is ever printed

        def init_display_formatter(self) -> None:
            self.display_formatter = Formatter(parent=self)
            self.configurables.append(self.display_formatter)

        def init_user_ns(self) -> None:
            """Keep Python's `exit`, which ends the cell, and let `open(0)` read the call's input."""
            super().init_user_ns()
            del self.user_ns["exit"], self.user_ns["quit"]
            self.user_ns["open"] = self.user_ns_hidden["open"] = open_sparing_streams

        def system(self, cmd: str) -> None:
            self.user_ns["_exit_code"] = commands.run(self.var_expand(cmd, depth=1))

        def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
            output = commands.output_of(self.var_expand(cmd, depth=depth + 1))
            return SList(output.splitlines()) if split else LSString(output)

        def enable_gui(self, gui: object = None) -> None:
            pass

        def enable_matplotlib(self, gui: object = None) -> tuple[str, str]:
            return "inline", "inline"  # whatever is asked for

    config = Config()
    config.HistoryManager.enabled = False  # its database needs a thread
    config.InteractiveShell.colors = "nocolor"
    shell = Shell.instance(
        config=config,
        ipython_dir="/tmp/.ipython",
        user_module=sys.modules["__main__"],
        compiler_class=Compiler,
        displayhook_class=Hook,
        display_pub_class=Publisher,
        loop_runner=loop.run,
        display_page=True,
    )
    shell.register_magic_function(lambda line: shell.system(f"pip {line}"), "line", "pip")
    figures.more_forms = lambda figure: shell.display_formatter.mimebundle_formatter(figure)[0] or {}
    for name in "exit", "quit":
        shell.builtin_trap.auto_builtins.pop(name, None)  # which would hide Python's own
    warnings.filterwarnings("ignore", "To exit: use")
    return shell
