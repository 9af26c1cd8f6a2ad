"""Showing a figure saves it as /work/figure-N.png."""

import functools
import io
import itertools
from typing import Any


def save(figure: Any) -> None:
    """Take the first free number, so that forks and later calls need no shared state."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", bbox_inches="tight")
    for number in itertools.count(1):
        try:
            with open(f"/work/figure-{number}.png", "xb") as file:
                file.write(picture.getbuffer())
        except FileExistsError:
            continue
        return


def adapt_figure(module: Any) -> None:
    @functools.wraps(module.Figure.show)
    def show(self: Any, *_args: object, **_kwargs: object) -> None:
        save(self)

    module.Figure.show = show


def adapt_pyplot(pyplot: Any) -> None:
    @functools.wraps(pyplot.show)
    def show(*_args: object, **_kwargs: object) -> None:
        for number in pyplot.get_fignums():
            figure = pyplot.figure(number)
            if figure.get_children() != [figure.patch]:  # as a notebook does, skip a blank one
                save(figure)
        pyplot.close("all")

    pyplot.show = show
