"""Makes matplotlib, pandas and asyncio behave as they do in a notebook, whenever they come to be imported."""

from __future__ import annotations

import io
import os
import sys
from _weakref import ref

from . import scratch
from .display import Screen, read_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .display import Forms
    from .loop import Loop

SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg"}


def adapt(figures: Figures, loop: Loop) -> None:
    adapters: dict[str, Callable[[Any], object]] = {
        "asyncio": loop.adapt,
        "pandas": lambda pandas: pandas.set_option("display.max_columns", None),
        "matplotlib.figure": figures.adapt_figure,
        "matplotlib.pyplot": figures.adapt_pyplot,
        "_brz_charts.figures": figures.adapt_charts,
    }
    for name in adapters.keys() & sys.modules.keys():
        adapters.pop(name)(sys.modules[name])
    sys.meta_path.insert(0, AfterImport(adapters))


class AfterImport:
    """A finder that lets the others find a module, and adapts it once it has run."""

    def __init__(self, adapters: dict[str, Callable[[Any], object]]) -> None:
        self.adapters = adapters

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.adapters:
            return None
        others = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if not spec or not str(spec.origin).endswith(".py") or spec.origin.startswith(scratch.WORK):
            return spec  # a cell's own pandas.py is not ours to change
        run = spec.loader.exec_module

        def exec_module(module: Any) -> None:
            del spec.loader.exec_module
            run(module)
            self.adapters[name](module)

        spec.loader.exec_module = exec_module
        return spec


class Figures:
    """Shows each of matplotlib's figures once in a call, or again if it has changed.

    matplotlib sets a figure's `stale` at any change, and this clears it whenever the figure is saved.
    """

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self.pyplot: Any = None
        self.kinds: tuple[type, ...] = ()  # Figure, once it is imported
        self.show_all: Callable[[], None] = self.show_each
        self.more_forms: Callable[[Any], Forms] = lambda _figure: {}
        self.shown: dict[object, int] = {}  # a hash of its picture, by a weak reference to the figure

    def forget(self) -> None:
        self.shown.clear()

    def are_open(self) -> bool:
        return bool(self.pyplot and self.pyplot.get_fignums())

    def close_all(self) -> None:
        self.pyplot.close("all")

    def show_each(self) -> None:
        for figure in map(self.pyplot.figure, self.pyplot.get_fignums()):
            if figure.get_children() != [figure.patch]:
                self.show(figure)
        self.close_all()

    def show(self, figure: Any) -> None:
        self.screen.show(self.forms(figure))

    def forms(self, figure: Any) -> Forms:
        """Return the figure's picture and its text, or nothing if the call has shown it as it is."""
        if ref(figure) in self.shown and not figure.stale:
            return {}
        kind, picture = self.saved_picture(figure) or ("image/png", draw(figure))
        if self.shown.get(ref(figure)) == hash(picture):
            return {}
        self.shown[ref(figure)] = hash(picture)
        return {"text/plain": repr(figure), kind: picture, **self.more_forms(figure)}

    def saved_picture(self, figure: Any) -> tuple[str, bytes] | None:
        for path in [path for path, owner in self.screen.saved.items() if owner == ref(figure) and not figure.stale]:
            content = read_file(path)
            for signature, kind in SIGNATURES.items():
                if content.startswith(signature):
                    return kind, content
        return None

    def adapt_figure(self, module: Any) -> None:
        import functools

        self.kinds, unbound = (module.Figure,), vars(module.Figure)["savefig"]

        @functools.wraps(module.Figure.savefig)
        def savefig(figure: Any, fname: Any, *args: object, **options: object) -> None:
            real = unbound.__get__(figure)
            figure = real.__self__  # in brz's own images, a blank one may stand for the last that was shown
            if figure.stale:  # so what was saved or shown of it is out of date
                self.screen.saved.update({path: None for path, who in self.screen.saved.items() if who == ref(figure)})
                if ref(figure) in self.shown and not isinstance(fname, Canvas):
                    del self.shown[ref(figure)]
            real(fname, *args, **options)
            figure.stale = False
            if isinstance(fname, (str, os.PathLike)):
                path = os.path.realpath(fname)
                if path.startswith(scratch.WORK + "/"):
                    self.screen.saved[path if os.path.isfile(path) else path + ".png"] = ref(figure)

        module.Figure.savefig = savefig

    def adapt_pyplot(self, pyplot: Any) -> None:
        self.pyplot = pyplot
        if "_brz_charts.figures" in sys.modules:
            self.show_all = pyplot.show  # which also keeps the chart for a savefig that follows
        else:
            pyplot.show = lambda *_args, **_options: (
                self.show_each()
            )  # not a method, since pyplot sets attributes on it

    def adapt_charts(self, charts: Any) -> None:
        """Take over from the hooks of brz's own images, which would write a file for every show."""
        charts.save = self.show
        getattr(charts, "listeners", []).append(self.record_page)

    def record_page(self, figure: Any, name: str, _content: bytes) -> None:
        """Add a plotly figure, which the image has written as a page, to the outputs. A repeat's page is removed."""
        forms = {"text/plain": f"<{type(figure).__name__} saved as {name}>"}
        if hasattr(figure, "to_json"):
            forms["application/vnd.plotly.v1+json"] = content = figure.to_json()
            if self.shown.get(id(figure)) == hash(content):
                os.unlink(f"{scratch.WORK}/{name}")
                return
            self.shown[id(figure)] = hash(content)
        self.screen.record(forms)


class Canvas(io.BytesIO):
    """What the notebook itself saves a figure to."""


def draw(figure: Any) -> bytes:
    picture = Canvas()
    figure.savefig(picture, format="png", bbox_inches="tight")
    return picture.getvalue()
