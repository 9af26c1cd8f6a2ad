"""Showing a figure saves it as /work/figure-N.png, or for plotly as /work/figure-N.html."""

from __future__ import annotations

import functools
import importlib
import io
import itertools
from collections.abc import Callable
from typing import Any

# Each is told of every figure that is shown, with its file's name and content. A session's notebook listens.
listeners: list[Callable[[Any, str, bytes], object]] = []


class Shown:
    """Lets a savefig that follows plt.show() save the chart that was shown, and not a blank.

    With no figure open, pyplot makes one for any call. That one stands for the shown chart while
    nothing is drawn on it. A figure that the program asks for never does, since it begins another chart.
    """

    figure: Any = None
    stand_in: Any = None


def write(content: bytes, suffix: str) -> str:
    """Take the first free number, so that forks and later calls need no shared state."""
    numbers = itertools.count(1)
    while True:
        name = f"figure-{next(numbers)}.{suffix.lstrip('.')}"
        try:
            with open(f"/work/{name}", "xb") as file:
                file.write(content)
        except FileExistsError:
            continue
        return name


def publish(figure: Any, content: bytes, suffix: str) -> None:
    name = write(content, suffix)
    for listener in listeners:
        listener(figure, name, content)


def save(figure: Any) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", bbox_inches="tight")
    publish(figure, picture.getvalue(), "png")


def is_blank(figure: Any) -> bool:
    return bool(figure.get_children() == [figure.patch])


class Savefig:
    """Figure.savefig, which for a stand-in saves the shown chart. A wrapper would show in warnings and tracebacks."""

    def __init__(self, real: Any) -> None:
        self.real = real

    def __get__(self, figure: Any, owner: type | None = None) -> Any:
        if figure is not None and figure is Shown.stand_in:
            if is_blank(figure):
                figure = Shown.figure
            else:
                Shown.figure = Shown.stand_in = None
        return self.real.__get__(figure, owner)


def adapt_figure(module: Any) -> None:
    @functools.wraps(module.Figure.show)
    def show(self: Any, *_args: object, **_kwargs: object) -> None:
        save(self)

    module.Figure.show, module.Figure.savefig = show, Savefig(module.Figure.savefig)


def adapt_pyplot(pyplot: Any) -> None:
    real_gcf, real_new_manager = pyplot.gcf, pyplot.new_figure_manager

    @functools.wraps(pyplot.show)
    def show(*_args: object, **_kwargs: object) -> None:
        current = real_gcf() if pyplot.get_fignums() else None
        figures = [pyplot.figure(number) for number in pyplot.get_fignums()]
        drawn = [figure for figure in figures if not is_blank(figure)]  # a notebook skips a blank one too
        for figure in drawn:
            save(figure)
        pyplot.close("all")
        if drawn:
            Shown.figure = current if current in drawn else drawn[-1]
        Shown.stand_in = None

    @functools.wraps(real_new_manager)
    def new_figure_manager(*args: object, **kwargs: object) -> Any:
        Shown.figure = Shown.stand_in = None
        return real_new_manager(*args, **kwargs)

    @functools.wraps(real_gcf)
    def gcf() -> Any:
        shown = Shown.figure if Shown.stand_in is None else None
        figure = real_gcf()
        if shown is not None and Shown.figure is None:  # pyplot has just made this one
            Shown.figure, Shown.stand_in = shown, figure
        return figure

    pyplot.show, pyplot.new_figure_manager, pyplot.gcf = show, new_figure_manager, gcf


def adapt_plotly(renderers: Any) -> None:
    """Whatever renderer the program chose, there is no browser, and a page can load no script from elsewhere."""

    @functools.wraps(renderers.show)
    def show(fig: Any, renderer: object = None, validate: bool = True, **kwargs: Any) -> None:
        size = {f"default_{side}": kwargs[side] for side in ("width", "height") if kwargs.get(side)}
        page = importlib.import_module("plotly.io").to_html(
            fig, config=kwargs.get("config"), include_plotlyjs=True, validate=validate, **size
        )
        publish(fig, page.encode(), "html")

    renderers.show = show
