"""Makes a new interpreter behave as E2B's does. `describe_figure` comes from charts.py."""

from __future__ import annotations

import builtins
import functools
import math
import os
import sys
from collections.abc import Callable
from typing import Any

HOME, WORK = "/home/user", "/work"
MAX_VALUES = 500_000  # in one table, list or chart; more would not fit in a call's outputs

describe_figure: Callable[[Any], dict[str, Any]] = globals()["describe_figure"]


def enter_folder() -> None:
    """Start in the context's folder, and call /work by the name that E2B's programs know."""
    has_home, folder = os.path.realpath(HOME) == WORK, os.environ.get("PWD", HOME)
    if folder != HOME:
        os.chdir(folder)
        sys.path.insert(0, folder)
    real_getcwd = os.getcwd

    @functools.wraps(real_getcwd)
    def getcwd() -> str:
        path = real_getcwd()
        return HOME + path[len(WORK) :] if (path + "/").startswith(WORK + "/") else path

    if has_home:
        os.getcwd = getcwd
    if has_home and os.environ.get("HOME") == "/tmp":
        os.environ["HOME"] = HOME


def plain(value: Any, other: Callable[[Any], object], room: list[int]) -> Any:
    """Return what JSON can hold. `other` takes the values that it has no form for."""
    room[0] -= 1
    if room[0] < 0:
        raise ValueError("too many values")
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        value = str(value) if value.dtype.kind in "mM" and not value.shape else value.tolist()
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(plain(key, str, room)): plain(item, other, room) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item, other, room) for item in value]
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    return value.isoformat() if hasattr(value, "isoformat") else other(value)


def refuse(value: object) -> None:
    raise TypeError(type(value))


def form(make: Callable[[Any], object], other: Callable[[Any], object], kind: str = "") -> Callable[[Any], object]:
    """Return a formatter for IPython. A form that cannot be made is left out, and the cell goes on."""

    def formatter(item: object) -> object:
        try:
            content = plain(make(item), other, [MAX_VALUES])
        except Exception:
            return None
        return {kind: content} if kind else content

    return formatter


def columns(table: Any) -> object:
    if table.size > MAX_VALUES or not table.columns.is_unique:
        raise ValueError("a dictionary of lists cannot hold it")
    return table.to_dict(orient="list")


def add_forms(formatter: Any) -> None:
    """Name the classes, so that no library is imported before a cell asks for it."""
    bundles = formatter.mimebundle_formatter
    for module in "pandas", "pandas.core.frame":
        bundles.for_type_by_name(module, "DataFrame", form(columns, str, "e2b/data"))
    bundles.for_type_by_name("matplotlib.figure", "Figure", form(describe_figure, str, "e2b/chart"))
    for container in dict, list:
        formatter.formatters["application/json"].for_type(container, form(lambda item: item, refuse))
    formatter.formatters["text/plain"].max_seq_length = 0


def show_pictures(display: Callable[[object], object]) -> None:
    """Make a Pillow image a result when the cell shows it, or saves it under a name."""
    try:
        from PIL import Image
    except ImportError:
        return
    real_save = Image.Image.save

    @functools.wraps(real_save)
    def save(image: Any, fp: Any, *args: Any, **options: Any) -> None:
        real_save(image, fp, *args, **options)
        if isinstance(fp, str) and sys._getframe(1).f_globals.get("__name__") == "__main__":
            display(image)

    Image.Image.save = save
    Image.Image.show = lambda image, title=None: display(image) and None


def accept_box_labels(cell: Any) -> None:
    """Take boxplot's `labels`, as E2B's older matplotlib does. It is `tick_labels` now."""
    if "boxplot" not in cell.raw_cell:
        return
    try:
        from matplotlib import axes, pyplot
    except ImportError:
        return

    def accepting(real: Any) -> Any:
        @functools.wraps(real)
        def boxplot(*args: Any, **options: Any) -> Any:
            if "labels" in options:
                options["tick_labels"] = options.pop("labels")
            return real(*args, **options)

        return boxplot if "tick_labels" in (real.__doc__ or "") else real

    axes.Axes.boxplot, pyplot.boxplot = accepting(axes.Axes.boxplot), accepting(pyplot.boxplot)
    sys.modules["IPython"].get_ipython().events.unregister("pre_run_cell", accept_box_labels)


enter_folder()
if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()):
    add_forms(shell.display_formatter)
    shell.events.register("pre_run_cell", accept_box_labels)
show_pictures(vars(builtins)["display"])
