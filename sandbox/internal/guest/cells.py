"""Runs cells in an image that has no IPython."""

from __future__ import annotations

import builtins
import sys

from .magics import Magics, rewrite
from .streams import open_sparing_streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    from .display import Forms, Screen
    from .libraries import Figures
    from .loop import Loop

# The compiler's flags. `ast`, `inspect` and `__future__` have names for them, and take long to import.
ONLY_AST, TOP_LEVEL_AWAIT, FUTURES, COROUTINE = 0x400, 0x2000, 0x1400000, 0x80

RESULTS = ("_", "__", "___")
REPRS = {
    "html": "text/html", "markdown": "text/markdown", "latex": "text/latex", "json": "application/json",
    "svg": "image/svg+xml", "png": "image/png", "jpeg": "image/jpeg", "pdf": "application/pdf",
}  # fmt: skip


class PlainShell:
    def __init__(self, screen: Screen, figures: Figures, loop: Loop) -> None:
        import _ast
        import linecache

        self.ast: Any = _ast
        self.sources = linecache.cache
        self.screen, self.figures, self.loop = screen, figures, loop
        self.globals = vars(sys.modules["__main__"])
        self.flags = TOP_LEVEL_AWAIT
        self.cells = 0
        self.results: dict[str, object] = dict.fromkeys(RESULTS, "")
        self.globals.update(self.results, open=open_sparing_streams)
        vars(builtins).update(display=self.display, _magic=Magics(self.globals, self.evaluate).call)

    def run(self, source: str) -> None:
        self.cells += 1
        value = self.evaluate(source, f"<cell {self.cells}>")
        if value is None:
            return
        untouched = all(self.globals.get(name, ours) is ours for name, ours in self.results.items())
        self.results = dict(zip(RESULTS, (value, *self.results.values())))
        if untouched:  # a cell's own `_` stays
            self.globals.update(self.results)
        text = self.screen.set_value(value)
        self.screen.show(self.forms(value, text), main=True)

    def evaluate(self, source: str, name: str) -> object:
        """Run a cell, or the code that a magic was given, and return the value of its last expression."""
        tree, source = self.parse(source, name)
        self.sources[name] = len(source), None, [line + "\n" for line in source.split("\n")], name
        last = tree.body.pop() if tree.body and is_shown(tree.body[-1], source) else None
        body = compile(tree, name, "exec", self.flags, dont_inherit=True)
        self.flags |= body.co_flags & FUTURES
        value = compile(
            self.ast.Expression(last.value) if last else "None", name, "eval", self.flags, dont_inherit=True
        )
        if (body.co_flags | value.co_flags) & COROUTINE:
            return self.loop.run(self.await_each(body, value))
        exec(body, self.globals)
        return eval(value, self.globals)

    async def await_each(self, *codes: CodeType) -> object:
        for code in codes:
            value = await eval(code, self.globals) if code.co_flags & COROUTINE else eval(code, self.globals)
        return value

    def parse(self, source: str, name: str) -> tuple[Any, str]:
        """Let Python find the lines that are magics: they are those at which it gives up."""
        while True:
            try:
                return compile(source, name, "exec", self.flags | ONLY_AST, dont_inherit=True), source
            except SyntaxError as error:
                rewritten = rewrite(source, error.lineno or 0)
                if rewritten == source:
                    raise
                source = rewritten

    def display(self, *objects: Any, raw: bool = False, **_options: object) -> None:
        """Show each object: its text is printed, a picture becomes a file, and all its forms go into the outputs."""
        for item in objects:
            self.screen.show(item if raw else self.forms(item, repr(item)))

    def forms(self, item: Any, text: str) -> Forms:
        if isinstance(item, self.figures.kinds):
            return self.figures.forms(item)
        if hasattr(type(item), "_ipython_display_"):
            item._ipython_display_()
            return {}
        forms = {"text/plain": text}
        for name, kind in REPRS.items():
            if (content := call_repr(item, name)) is not None:
                forms[kind] = content
        return {**forms, **(call_repr(item, "mimebundle", include=None, exclude=None) or {})}


def is_shown(statement: Any, source: str) -> bool:
    """Say whether this is an expression with no semicolon after it."""
    if type(statement).__name__ != "Expr":
        return False
    line = source.encode().splitlines()[statement.end_lineno - 1]
    return not line[statement.end_col_offset :].lstrip().startswith(b";")


def call_repr(item: object, name: str, **options: object) -> Any:
    """Call a method such as `_repr_html_`, if the object's class has it, and drop any metadata."""
    if not callable(getattr(type(item), f"_repr_{name}_", None)):
        return None
    try:
        content = getattr(item, f"_repr_{name}_")(**options)
    except NotImplementedError:
        return None
    return content[0] if isinstance(content, tuple) else content
