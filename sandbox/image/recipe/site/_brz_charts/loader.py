"""Adapts a few of matplotlib's and plotly's modules as they are imported."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from _brz_charts import figures, fonts


@contextmanager
def own_settings(matplotlib: Any) -> Iterator[None]:
    """Keep matplotlib from making folders in HOME, unless the program chose its settings."""
    if "MPLCONFIGDIR" in os.environ or "MATPLOTLIBRC" in os.environ:
        yield
        return
    os.environ["MATPLOTLIBRC"] = fonts.FOLDER
    try:
        yield
    finally:
        del os.environ["MATPLOTLIBRC"]
    matplotlib.get_configdir = lambda: fonts.FOLDER
    matplotlib.get_cachedir = lambda: "/tmp/.cache/matplotlib"  # its users make it


@contextmanager
def prebuilt_cache(font_manager: Any) -> Iterator[None]:
    """Read the image's font cache, which matplotlib would pass over for being read-only."""
    matplotlib: Any = sys.modules["matplotlib"]
    usual, matplotlib.get_cachedir = matplotlib.get_cachedir, lambda: fonts.FOLDER
    try:
        yield
    finally:
        matplotlib.get_cachedir = usual
    fonts.adapt_lookup(font_manager)


def afterwards(adapt: Callable[[Any], None]) -> Callable[[Any], Any]:
    @contextmanager
    def around(module: Any) -> Iterator[None]:
        yield
        adapt(module)

    return around


AROUND_IMPORT: dict[str, Callable[[Any], Any]] = {
    "matplotlib": own_settings,
    "matplotlib.font_manager": prebuilt_cache,
    "matplotlib._mathtext": afterwards(fonts.adapt_formulas),
    "matplotlib.text": afterwards(fonts.adapt_text),
    "matplotlib.figure": afterwards(figures.adapt_figure),
    "matplotlib.pyplot": afterwards(figures.adapt_pyplot),
    "plotly.io._renderers": afterwards(figures.adapt_plotly),
}


class Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        with AROUND_IMPORT[self.name](module):
            super().exec_module(module)


def find_spec(name: str, path: list[str] | None) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, path) if name in AROUND_IMPORT else None
    installed = os.path.join(os.path.dirname(fonts.FOLDER), name.partition(".")[0], "")
    if not (spec and spec.origin and spec.origin.startswith(installed)):
        return None  # a program's own matplotlib.py is not ours to change
    spec.loader = Loader(name, spec.origin)
    return spec
